# For your own Alertmanager: Rootward gets a copy of each alert, and paging stays as it is.
route:
  receiver: people
  routes:
    # First among your routes, so that no other ends the search.
    - receiver: rootward
      matchers: ['alertname !~ "Rootward.*|Watchdog|InfoInhibitor"']
      continue: true
      group_by: [namespace]
      group_wait: 5s
      group_interval: 30s
    # An alert that matched a route no longer falls back on the receiver at the top.
    - receiver: people

receivers:
  - name: people
  - name: rootward
    webhook_configs:
      - url: http://gateway:4318/webhooks/alertmanager
        send_resolved: true
        http_config:
          authorization:
            credentials_file: /run/secrets/rootward-ingest-token
