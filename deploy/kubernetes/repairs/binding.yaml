apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rootward-executor
  labels:
    app.kubernetes.io/part-of: rootward
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rootward-executor}
# Of ../services and of ../single.
subjects:
  - {kind: ServiceAccount, name: executor, namespace: rootward}
  - {kind: ServiceAccount, name: single, namespace: rootward}
