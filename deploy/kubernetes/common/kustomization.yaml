# What both ways of running need. Apply ../single or ../services, not this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - collector-role.yaml
  - probe-role.yaml
