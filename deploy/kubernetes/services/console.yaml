apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: console}
  template:
    metadata:
      labels: {app.kubernetes.io/component: console}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: rootward
          args: [run, console, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: console, optional: true}
          env:
            - name: ROOTWARD_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: ROOTWARD_TOKEN}}
            - name: ROOTWARD_REPAIR_APPROVAL_KEY
              valueFrom: {secretKeyRef: {name: rootward, key: ROOTWARD_REPAIR_APPROVAL_KEY}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: console
spec:
  selector: {app.kubernetes.io/component: console}
  ports:
    - {name: http, port: 8080, targetPort: http}
