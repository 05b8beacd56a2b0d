apiVersion: apps/v1
kind: Deployment
metadata:
  name: single
spec:
  # One process at a time may use the volume.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: single}
  template:
    metadata:
      labels: {app.kubernetes.io/component: single}
    spec:
      serviceAccountName: single
      containers:
        - name: rootward
          args: [up, --port, "8080", --data, /data/rootward]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: settings, optional: true}
          env:
            - {name: ROOTWARD_LOG_FORMAT, value: json}
            - name: ROOTWARD_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: ROOTWARD_TOKEN}}
            - name: ROOTWARD_INGEST_TOKEN
              valueFrom: {secretKeyRef: {name: rootward, key: ROOTWARD_INGEST_TOKEN}}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    # Twice retention.max_disk_mb, which leaves room for the journal.
    requests: {storage: 10Gi}
---
# Named as in ../services, so that no sender changes when you move there.
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/component: single}
  ports:
    - {name: http, port: 4318, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: console
spec:
  selector: {app.kubernetes.io/component: single}
  ports:
    - {name: http, port: 8080, targetPort: http}
