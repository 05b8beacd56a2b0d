# All that the executor may change. Bind it with a RoleBinding in each namespace that it is to
# repair, as docs/safety.md shows. It can read no Secret, run no command in a pod, and list nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rootward-executor
  labels:
    app.kubernetes.io/part-of: rootward
# `create` makes a deleted object again, and `delete` undoes only that. Remove both, or neither.
rules:
  - apiGroups: [""]
    resources: [configmaps, services]
    verbs: [get, patch, create, delete]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [get, patch, create, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, patch, create, delete]
