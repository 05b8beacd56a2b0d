# All of Rootward in one pod with one volume. It needs no other server. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rootward
resources:
  - ../common
  - identity.yaml
  - rootward.yaml
components:
  - ../pod
