# Rootward as separate services, with Kafka, Elasticsearch, Prometheus and Grafana:
#
#   deploy/make-secrets.sh             # writes .env
#   docker compose up --build --wait
#
# Telemetry goes to 127.0.0.1:4318, the console is at 127.0.0.1:8080 and Grafana at 127.0.0.1:3000.
# docs/deploying.md has the variables, and the demo shop (--profile shop).
name: rootward

x-image: &image
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  read_only: true
  tmpfs: [/tmp]

x-service: &service
  <<: *image
  networks: [default, servers]
  extra_hosts: ["host.docker.internal:host-gateway"]
  stop_grace_period: 60s
  env_file:
    - deploy/compose.env
    # Your own ROOTWARD_* settings, for all services alike.
    - path: ${SETTINGS_FILE:-rootward.env}
      required: false
  environment: &settings
    ROOTWARD_HOST: 0.0.0.0
    ROOTWARD_TOKEN: ${ROOTWARD_TOKEN:?run deploy/make-secrets.sh}
    ROOTWARD_KAFKA_BOOTSTRAP_SERVERS: kafka:19092
    ROOTWARD_SEARCH_URL: http://elasticsearch:9200
  depends_on:
    kafka: &healthy
      condition: service_healthy
  healthcheck: &health
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8081/healthz')"]
    interval: 10s
    timeout: 10s
    retries: 6
    start_period: 60s

x-shop: &shop
  <<: *image
  profiles: [shop]
  entrypoint: [python, -m, rootward.demo.shop]
  environment: &shop-settings
    SHOP_LISTEN: 0.0.0.0:8080
    OTEL_EXPORTER_OTLP_ENDPOINT: http://gateway:4318
    OTEL_EXPORTER_OTLP_HEADERS: Authorization=Bearer%20${ROOTWARD_INGEST_TOKEN:?run deploy/make-secrets.sh}
    OTEL_METRIC_EXPORT_INTERVAL: 10000
  healthcheck:
    <<: *health
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/healthz')"]

services:
  gateway:
    <<: *service
    command: [run, gateway, --port, "4318"]
    environment:
      <<: *settings
      ROOTWARD_INGEST_TOKEN: &ingest-token ${ROOTWARD_INGEST_TOKEN:?run deploy/make-secrets.sh}
    ports: ["127.0.0.1:${GATEWAY_PORT:-4318}:4318"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:4318/healthz')"]

  # It polls Prometheus, and watches Kubernetes if COLLECTOR_KUBECONFIG names a file that holds
  # its certificates and token, and that user 10001 can read.
  collector:
    <<: *service
    command: [run, collector, --port, "8081"]
    environment:
      <<: *settings
      ROOTWARD_KUBERNETES_WATCH: ${COLLECTOR_KUBECONFIG:+true}
      ROOTWARD_KUBERNETES_KUBECONFIG: /etc/rootward/kubeconfig
    volumes:
      - {type: bind, source: "${COLLECTOR_KUBECONFIG:-/dev/null}", target: /etc/rootward/kubeconfig, read_only: true}

  summarizer:
    <<: *service
    command: [run, summarizer, --port, "8081"]

  detector:
    <<: *service
    command: [run, detector, --port, "8081"]

  compressor:
    <<: *service
    command: [run, compressor, --port, "8081"]

  observer:
    <<: *service
    command: [run, observer, --port, "8081"]

  # It changes no cluster without EXECUTOR_KUBECONFIG, an identity of its own (docs/safety.md).
  executor:
    <<: *service
    command: [run, executor, --port, "8081"]
    environment:
      <<: *settings
      ROOTWARD_REPAIR_KUBECONFIG: ${EXECUTOR_KUBECONFIG:+/etc/rootward/kubeconfig}
      ROOTWARD_REPAIR_ACTIONS: ${ACTIONS_FOLDER:+/etc/rootward/actions}
      ROOTWARD_REPAIR_APPROVAL_KEY: &key ${ROOTWARD_REPAIR_APPROVAL_KEY:?run deploy/make-secrets.sh}
    volumes:
      - {type: bind, source: "${EXECUTOR_KUBECONFIG:-/dev/null}", target: /etc/rootward/kubeconfig, read_only: true}
      - {type: bind, source: "${ACTIONS_FOLDER:-/dev/null}", target: /etc/rootward/actions, read_only: true}

  indexer:
    <<: *service
    command: [run, indexer, --port, "8081"]
    depends_on: &both-servers
      kafka: *healthy
      elasticsearch: *healthy

  # It reads Kubernetes with the collector's kubeconfig, if there is one. See docs/probes.md.
  probe:
    <<: *service
    command: [run, probe, --port, "8081"]
    depends_on: *both-servers
    environment:
      <<: *settings
      ROOTWARD_PROBE_KUBECONFIG: ${COLLECTOR_KUBECONFIG:+/etc/rootward/kubeconfig}
    volumes:
      - {type: bind, source: "${COLLECTOR_KUBECONFIG:-/dev/null}", target: /etc/rootward/kubeconfig, read_only: true}

  console:
    <<: *service
    command: [run, console, --port, "8080"]
    environment:
      <<: *settings
      ROOTWARD_REPAIR_APPROVAL_KEY: *key
    ports: ["127.0.0.1:${CONSOLE_PORT:-8080}:8080"]
    depends_on: *both-servers
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/healthz')"]

  # It tells nobody until rootward.env names a receiver. See docs/notifications.md.
  notifier:
    <<: *service
    command: [run, notifier, --port, "8081"]

  # Kafka, Elasticsearch and Prometheus are not published: they have no authentication, and would
  # be ways around the token.
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    networks: [servers]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      timeout: 30s

  elasticsearch:
    image: elasticsearch:8.17.0
    restart: unless-stopped
    networks: [servers]
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=5s"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [rootward-token]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *health
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/make-secrets.sh}
      GF_SERVER_ROOT_URL: http://127.0.0.1:${GRAFANA_PORT:-3000}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/rootward.json
      ROOTWARD_INGEST_TOKEN: *ingest-token
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *health
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:3000/api/health"]

  shop-ledger:
    <<: *shop
    command: [ledger]
    depends_on:
      gateway: *healthy
    ports: ["127.0.0.1:8091:8080"]

  shop-inventory:
    <<: *shop
    command: [inventory]
    depends_on:
      gateway: *healthy

  shop-cart:
    <<: *shop
    command: [cart]
    depends_on:
      gateway: *healthy

  shop-payments:
    <<: *shop
    command: [payments]
    environment:
      <<: *shop-settings
      SHOP_LEDGER_URL: http://shop-ledger:8080
    depends_on:
      shop-ledger: *healthy
    ports: ["127.0.0.1:8092:8080"]

  shop-catalog:
    <<: *shop
    command: [catalog]
    environment:
      <<: *shop-settings
      SHOP_INVENTORY_URL: http://shop-inventory:8080
    depends_on:
      shop-inventory: *healthy

  shop-checkout:
    <<: *shop
    command: [checkout]
    environment:
      <<: *shop-settings
      SHOP_CART_URL: http://shop-cart:8080
      SHOP_CATALOG_URL: http://shop-catalog:8080
      SHOP_INVENTORY_URL: http://shop-inventory:8080
      SHOP_PAYMENTS_URL: http://shop-payments:8080
    depends_on:
      shop-cart: *healthy
      shop-catalog: *healthy
      shop-inventory: *healthy
      shop-payments: *healthy

  shop-frontend:
    <<: *shop
    command: [frontend]
    environment:
      <<: *shop-settings
      SHOP_CATALOG_URL: http://shop-catalog:8080
      SHOP_CART_URL: http://shop-cart:8080
      SHOP_CHECKOUT_URL: http://shop-checkout:8080
    depends_on:
      shop-catalog: *healthy
      shop-cart: *healthy
      shop-checkout: *healthy

  shop-load:
    <<: *shop
    command: [load]
    environment:
      <<: *shop-settings
      SHOP_FRONTEND_URL: http://shop-frontend:8080
    depends_on:
      shop-frontend: *healthy
    ports: ["127.0.0.1:8090:8080"]

networks:
  # Rootward's own services alone can reach Kafka and Elasticsearch.
  servers:
    internal: true

secrets:
  rootward-token:
    environment: ROOTWARD_TOKEN

volumes:
  kafka:
  elasticsearch:
  prometheus:
  grafana:
