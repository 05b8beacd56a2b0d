# The services that never talk to Kubernetes. More replicas share a service's partitions.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: summarizer
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: summarizer}
  template:
    metadata:
      labels: {app.kubernetes.io/component: summarizer}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: rootward
          args: [run, summarizer, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: summarizer, optional: true}
          env:
            - name: ROOTWARD_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: METRICS_TOKEN}}
          resources:
            requests: {cpu: 200m, memory: 256Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: detector
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: detector}
  template:
    metadata:
      labels: {app.kubernetes.io/component: detector}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: rootward
          args: [run, detector, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: detector, optional: true}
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
  name: compressor
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: compressor}
  template:
    metadata:
      labels: {app.kubernetes.io/component: compressor}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: rootward
          args: [run, compressor, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: compressor, optional: true}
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
  name: indexer
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: indexer}
  template:
    metadata:
      labels: {app.kubernetes.io/component: indexer}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: rootward
          args: [run, indexer, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: indexer, optional: true}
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
  name: observer
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: observer}
  template:
    metadata:
      labels: {app.kubernetes.io/component: observer}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: rootward
          args: [run, observer, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: observer, optional: true}
          env:
            - name: ROOTWARD_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: METRICS_TOKEN}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notifier
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: notifier}
  template:
    metadata:
      labels: {app.kubernetes.io/component: notifier}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: rootward
          args: [run, notifier, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: notifier, optional: true}
          env:
            - name: ROOTWARD_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: METRICS_TOKEN}}
          resources:
            requests: {cpu: 20m, memory: 192Mi}
            limits: {memory: 512Mi}
