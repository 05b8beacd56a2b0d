# A pod has one identity, so here the collector, the probe and the executor share it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: single
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rootward-single
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rootward-collector}
subjects:
  - {kind: ServiceAccount, name: single}
