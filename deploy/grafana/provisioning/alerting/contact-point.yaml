apiVersion: 1
contactPoints:
  - orgId: 1
    name: rootward
    receivers:
      - uid: rootward
        type: webhook
        disableResolveMessage: false
        settings:
          url: http://gateway:4318/webhooks/grafana
          httpMethod: POST
          authorization_scheme: Bearer
          # Grafana takes it from its own environment.
          authorization_credentials: $ROOTWARD_INGEST_TOKEN
