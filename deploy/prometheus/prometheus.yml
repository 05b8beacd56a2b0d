# For docker-compose.yml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rootward.rules.yml, shop.rules.yml]

scrape_configs:
  - job_name: rootward
    authorization:
      credentials_file: /run/secrets/rootward-token
    static_configs:
      - targets:
          - gateway:4318
          - collector:8081
          - summarizer:8081
          - detector:8081
          - compressor:8081
          - indexer:8081
          - observer:8081
          - probe:8081
          - executor:8081
          - console:8080
          - notifier:8081

  # Down without --profile shop, which does no harm.
  - job_name: shop
    scrape_interval: 5s
    static_configs:
      - {targets: ["shop-ledger:8080"], labels: {namespace: shop, service: ledger}}
      - {targets: ["shop-inventory:8080"], labels: {namespace: shop, service: inventory}}
      - {targets: ["shop-cart:8080"], labels: {namespace: shop, service: cart}}
      - {targets: ["shop-payments:8080"], labels: {namespace: shop, service: payments}}
      - {targets: ["shop-catalog:8080"], labels: {namespace: shop, service: catalog}}
      - {targets: ["shop-checkout:8080"], labels: {namespace: shop, service: checkout}}
      - {targets: ["shop-frontend:8080"], labels: {namespace: shop, service: frontend}}
