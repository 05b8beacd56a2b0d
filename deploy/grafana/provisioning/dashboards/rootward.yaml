apiVersion: 1
providers:
  - name: rootward
    folder: Rootward
    type: file
    options:
      path: /etc/grafana/dashboards
