# Lets Rootward repair one namespace: kubectl apply -k deploy/kubernetes/repairs -n NAMESPACE
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - executor-role.yaml
  - binding.yaml
