apiVersion: v1
kind: ServiceAccount
metadata:
  name: collector
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rootward-collector
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rootward-collector}
subjects:
  - {kind: ServiceAccount, name: collector}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: probe
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rootward-probe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rootward-probe}
subjects:
  - {kind: ServiceAccount, name: probe}
---
# Bound to nothing here: ../repairs binds it in one namespace at a time.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: executor
