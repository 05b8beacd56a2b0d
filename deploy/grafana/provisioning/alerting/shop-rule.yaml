apiVersion: 1
groups:
  - orgId: 1
    name: shop
    folder: Rootward
    interval: 10s
    rules:
      - uid: shop-requests-failing
        title: RequestsFailing
        condition: high
        for: 10s
        # There is no data while nothing fails, or the shop does not run.
        noDataState: OK
        execErrState: Error
        labels:
          severity: high
        annotations:
          summary: Over a tenth of the requests fail
        data:
          - refId: share
            datasourceUid: prometheus
            relativeTimeRange: {from: 60, to: 0}
            model:
              refId: share
              instant: true
              range: false
              expr: >-
                sum by (namespace, service) (rate(http_server_request_duration_seconds_count{job="shop", http_response_status_code=~"5.."}[30s]))
                / sum by (namespace, service) (rate(http_server_request_duration_seconds_count{job="shop"}[30s]))
          - refId: high
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: high
              type: threshold
              expression: share
              conditions:
                - evaluator: {type: gt, params: [0.1]}
