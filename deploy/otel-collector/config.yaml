# An OpenTelemetry Collector in front of Rootward, for senders that speak gRPC or should hold no
# token. To a Collector that you already run, add the exporter alone, beside your own.
receivers:
  otlp:
    protocols:
      # In a container, set LISTEN_HOST to its own address.
      grpc:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:GRPC_PORT:-4317}
      http:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:HTTP_PORT:-4319}

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 400

exporters:
  # Older Collectors know it as otlphttp.
  otlp_http/rootward:
    endpoint: ${env:GATEWAY_URL}
    headers:
      Authorization: Bearer ${env:ROOTWARD_INGEST_TOKEN}
    compression: gzip
    # Data that arrives more than windows.lateness_s (10) after it was made is stored, but not
    # analysed. SDKs use up to 5 s of that, so hold nothing for long.
    sending_queue:
      batch: {flush_timeout: 1s, sizer: items, min_size: 2048, max_size: 4096}
    retry_on_failure:
      initial_interval: 1s

service:
  pipelines:
    traces: &to-rootward
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/rootward]
    logs: *to-rootward
    metrics: *to-rootward
