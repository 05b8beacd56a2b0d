# The services that talk to Kubernetes, each as its own ServiceAccount.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: collector
spec:
  # Never two: the second would send every log line again.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: collector}
  template:
    metadata:
      labels: {app.kubernetes.io/component: collector}
    spec:
      serviceAccountName: collector
      containers:
        - name: rootward
          args: [run, collector, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: collector, optional: true}
          env:
            - name: ROOTWARD_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: METRICS_TOKEN}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: probe
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: probe}
  template:
    metadata:
      labels: {app.kubernetes.io/component: probe}
    spec:
      serviceAccountName: probe
      containers:
        - name: rootward
          args: [run, probe, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: probe, optional: true}
          env:
            - name: ROOTWARD_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: METRICS_TOKEN}}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: executor}
  template:
    metadata:
      labels: {app.kubernetes.io/component: executor}
    spec:
      serviceAccountName: executor
      containers:
        - name: rootward
          args: [run, executor, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: executor, optional: true}
          env:
            - name: ROOTWARD_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: METRICS_TOKEN}}
            - name: ROOTWARD_REPAIR_APPROVAL_KEY
              valueFrom: {secretKeyRef: {name: rootward, key: ROOTWARD_REPAIR_APPROVAL_KEY}}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 512Mi}
