# Only the console gets the token that approves repairs. In every other service ROOTWARD_TOKEN
# is METRICS_TOKEN, which the console does not accept.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: rootward
          args: [run, gateway, --port, "8080"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
            - secretRef: {name: gateway, optional: true}
          env:
            - name: ROOTWARD_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: METRICS_TOKEN}}
            - name: ROOTWARD_INGEST_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: ROOTWARD_INGEST_TOKEN}}
          resources:
            requests: {cpu: 200m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 4318, targetPort: http}
