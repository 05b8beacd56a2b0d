# This replaces Grafana's whole tree of policies. Do not copy it to a Grafana that has its own.
apiVersion: 1
policies:
  - orgId: 1
    receiver: rootward
    group_by: [namespace]
    group_wait: 5s
    group_interval: 30s
