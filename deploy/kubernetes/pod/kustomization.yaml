# What every pod of Rootward has in common.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: pod.yaml
    target: {kind: Deployment}
labels:
  # The collector reads no logs of pods with this label.
  - pairs: {app.kubernetes.io/part-of: rootward}
    includeTemplates: true
configMapGenerator:
  # An overlay adds to it with `behavior: merge`. Pods are replaced when it changes.
  - name: settings
    literals:
      - ROOTWARD_HOST=0.0.0.0
      - ROOTWARD_KUBERNETES_WATCH=true
      # Which allows nothing until ../repairs is applied in a namespace.
      - ROOTWARD_REPAIR_POD_IDENTITY=true
