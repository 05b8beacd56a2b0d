# An alert about an application. Rootward takes the service from its labels.
groups:
  - name: shop
    interval: 5s
    rules:
      - alert: RequestsFailing
        expr: >-
          sum by (namespace, service) (rate(http_server_request_duration_seconds_count{job="shop", http_response_status_code=~"5.."}[30s]))
          / sum by (namespace, service) (rate(http_server_request_duration_seconds_count{job="shop"}[30s]))
          > 0.1
        for: 10s
        labels:
          severity: high
        annotations:
          summary: Over a tenth of the requests to {{ $labels.service }} fail
