# Rootward as separate services, on one machine:
#
#   export ROOTWARD_TOKEN=$(python3 -c 'import secrets; print(secrets.token_urlsafe())')
#   docker compose up --build --wait
#
# Send telemetry to 127.0.0.1:4318; the API is at 127.0.0.1:8080. Both need the token.
# Kafka, at 127.0.0.1:9092 for `rootward replay`, has no authentication.
name: rootward

x-service: &service
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &settings
    ROOTWARD_HOST: 0.0.0.0
    ROOTWARD_TOKEN: ${ROOTWARD_TOKEN:?set it to a long random secret}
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

services:
  gateway:
    <<: *service
    command: [run, gateway, --port, "4318"]
    ports: ["127.0.0.1:4318:4318"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:4318/healthz')"]

  # Only with --profile collector. COLLECTOR_KUBECONFIG names a file of its own (docs/kubernetes.md),
  # which holds its certificates and token, and which user 10001 can read.
  collector:
    <<: *service
    profiles: [collector]
    command: [run, collector, --port, "8081"]
    environment:
      <<: *settings
      ROOTWARD_KUBERNETES_WATCH: ${COLLECTOR_KUBECONFIG:+true}
      ROOTWARD_KUBERNETES_KUBECONFIG: /etc/rootward/kubeconfig
      ROOTWARD_PROMETHEUS_URL: ${ROOTWARD_PROMETHEUS_URL:-}
    volumes: ["${COLLECTOR_KUBECONFIG:-/dev/null}:/etc/rootward/kubeconfig:ro"]

  summarizer:
    <<: *service
    command: [run, summarizer, --port, "8081"]

  detector:
    <<: *service
    command: [run, detector, --port, "8081"]

  # Add ROOTWARD_LLM_URL and ROOTWARD_LLM_MODEL to its environment for summaries by a model.
  compressor:
    <<: *service
    command: [run, compressor, --port, "8081"]

  # And to this one's, for a model's advice on what the rules do not explain.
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
      ROOTWARD_REPAIR_APPROVAL_KEY: ${ROOTWARD_REPAIR_APPROVAL_KEY:-}
    volumes: ["${EXECUTOR_KUBECONFIG:-/dev/null}:/etc/rootward/kubeconfig:ro"]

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
      ROOTWARD_PROMETHEUS_URL: ${ROOTWARD_PROMETHEUS_URL:-}
    volumes: ["${COLLECTOR_KUBECONFIG:-/dev/null}:/etc/rootward/kubeconfig:ro"]

  console:
    <<: *service
    command: [run, console, --port, "8080"]
    environment:
      <<: *settings
      ROOTWARD_REPAIR_APPROVAL_KEY: ${ROOTWARD_REPAIR_APPROVAL_KEY:-}
    ports: ["127.0.0.1:8080:8080"]
    depends_on: *both-servers
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/healthz')"]

  # It tells nobody until one of these URLs is set. See docs/notifications.md.
  notifier:
    <<: *service
    command: [run, notifier, --port, "8081"]
    environment:
      <<: *settings
      ROOTWARD_NOTIFY_CONSOLE_URL: ${ROOTWARD_NOTIFY_CONSOLE_URL:-http://127.0.0.1:8080}
      ROOTWARD_NOTIFY_SLACK_URL: ${ROOTWARD_NOTIFY_SLACK_URL:-}
      ROOTWARD_NOTIFY_WEBHOOK_URL: ${ROOTWARD_NOTIFY_WEBHOOK_URL:-}
      ROOTWARD_NOTIFY_WEBHOOK_SECRET: ${ROOTWARD_NOTIFY_WEBHOOK_SECRET:-}
      ROOTWARD_NOTIFY_GRAFANA_URL: ${ROOTWARD_NOTIFY_GRAFANA_URL:-}
      ROOTWARD_NOTIFY_GRAFANA_TOKEN: ${ROOTWARD_NOTIFY_GRAFANA_TOKEN:-}
      ROOTWARD_NOTIFY_RECEIVERS: ${ROOTWARD_NOTIFY_RECEIVERS:-}
      ROOTWARD_NOTIFY_MIN_SEVERITY: ${ROOTWARD_NOTIFY_MIN_SEVERITY:-}
      ROOTWARD_NOTIFY_MOMENTS: ${ROOTWARD_NOTIFY_MOMENTS:-}

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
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

  # Not published: it has no authentication, and would be a way around the token.
  elasticsearch:
    image: elasticsearch:8.17.0
    restart: unless-stopped
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=5s"]

volumes:
  kafka:
  elasticsearch:
