"""Tables as OTLP requests in protobuf, with the attributes of HTTP and SQL instrumentation."""

from collections.abc import Mapping
from typing import Any

from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import Status, TracesData

from rootward.events.telemetry import Level, Logs, Metrics, Span, SpanKind, Spans, Telemetry

HEADERS = {"Content-Type": "application/x-protobuf"}
_SEVERITY = {Level.INFO: 9, Level.ERROR: 17}


def request_of(table: Telemetry) -> tuple[str, bytes]:
    """The route and the body, for the rows of one pod."""
    if isinstance(table, Spans):
        return "/v1/traces", _traces(table).SerializeToString()
    if isinstance(table, Logs):
        return "/v1/logs", _logs(table).SerializeToString()
    return "/v1/metrics", _metrics(table).SerializeToString()


def _traces(spans: Spans) -> TracesData:
    data = TracesData()
    add = _with_resource(data.resource_spans.add(), spans).scope_spans.add().spans.add
    for row in spans.rows():
        span = add(
            trace_id=bytes.fromhex(row.trace),
            span_id=row.span_id.to_bytes(8),
            parent_span_id=row.parent_id.to_bytes(8) if row.parent_id else b"",
            name=row.operation,
            kind=row.kind,
            start_time_unix_nano=row.start_ns,
            end_time_unix_nano=row.time_ns,
        )
        _set(span, _attributes_of(row))
        if row.message:
            span.status.code = Status.STATUS_CODE_ERROR
    return data


def _attributes_of(span: Span) -> dict[str, str | int]:
    method, _, path = span.operation.partition(" ")
    if span.kind == SpanKind.INTERNAL:
        return {"code.function.name": span.operation, "thread.id": span.span_id % 64}
    if span.peer.startswith("postgresql/"):
        return {
            "db.system.name": "postgresql",
            "db.namespace": span.peer.partition("/")[2],
            "db.query.text": f"SELECT * FROM {path} WHERE id = $1",
            "server.address": "postgres",
            "server.port": 5432,
        }
    http: dict[str, str | int] = {
        "http.request.method": method,
        "http.response.status_code": 500 if span.message else 200,
        "network.protocol.version": "1.1",
    }
    if span.kind == SpanKind.CLIENT:
        host, url = span.peer.partition(":")[0], f"http://{span.peer}/api/{span.span_id % 10**6}"
        return http | {"server.address": host, "server.port": 8080, "url.full": url}
    client = f"10.0.{span.span_id % 251}.{span.span_id % 241}"
    return http | {"url.path": path, "url.scheme": "http", "client.address": client}


def _logs(logs: Logs) -> LogsData:
    data = LogsData()
    add = _with_resource(data.resource_logs.add(), logs).scope_logs.add().log_records.add
    for row in logs.rows():
        record = add(
            time_unix_nano=row.time_ns,
            severity_number=_SEVERITY[row.level],
            trace_id=bytes.fromhex(row.trace),
            span_id=row.span_id.to_bytes(8),
        )
        record.body.string_value = row.body
    return data


def _metrics(metrics: Metrics) -> MetricsData:
    data = MetricsData()
    add = _with_resource(data.resource_metrics.add(), metrics).scope_metrics.add().metrics.add
    for row in metrics.rows():
        point = add(name=row.name).gauge.data_points.add(
            time_unix_nano=row.time_ns, as_double=row.value
        )
        _set(point, dict(label.split("=") for label in row.labels.split(",") if label))
    return data


def _with_resource(group: Any, table: Telemetry) -> Any:
    first = next(table.pick(slice(1)).rows())
    resource = {
        "service.name": first.service,
        "k8s.namespace.name": first.namespace,
        "k8s.pod.name": first.instance,
        "k8s.node.name": first.node,
        "telemetry.sdk.name": "opentelemetry",
        "telemetry.sdk.language": "python",
    }
    _set(group.resource, resource)
    return group


def _set(message: Any, attributes: Mapping[str, str | int]) -> None:
    add = message.attributes.add
    for key, value in attributes.items():
        if isinstance(value, str):
            add(key=key).value.string_value = value
        else:
            add(key=key).value.int_value = value
