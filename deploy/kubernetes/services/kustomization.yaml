# One Deployment for each service, on your own Kafka and search server. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rootward
resources:
  - ../common
  - identities.yaml
  - gateway.yaml
  - console.yaml
  - pipeline.yaml
  - agents.yaml
components:
  - ../pod
