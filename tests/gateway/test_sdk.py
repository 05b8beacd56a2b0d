"""The real OpenTelemetry SDK exports to a real server."""

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.trace import SpanKind

from rootward.errors import Unavailable
from rootward.events.telemetry import Level, MetricKind, SpanStatus
from tests.support.serving import gateway
from tests.support.wire import START

RESOURCE = Resource.create({"service.name": "cart"})


def exporter(kind, client, signal, compression=Compression.Gzip):
    endpoint = str(client.base_url.join(f"/v1/{signal}"))
    return kind(endpoint, headers={"Authorization": "Bearer ingest"}, compression=compression)


def tracing(span_exporter):
    provider = TracerProvider(resource=RESOURCE, shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(span_exporter))
    return provider.get_tracer("test")


def rows(published):
    return [row for batch in published for row in batch.rows.rows()]


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_spans_and_their_logs(compression):
    with gateway(START, ingest_token="ingest") as (client, published):
        tracer = tracing(exporter(OTLPSpanExporter, client, "traces", compression))
        logs = LoggerProvider(resource=RESOURCE, shutdown_on_exit=False)
        logs.add_log_record_processor(
            SimpleLogRecordProcessor(exporter(OTLPLogExporter, client, "logs", compression))
        )
        with (
            tracer.start_as_current_span("GET /", kind=SpanKind.SERVER),
            pytest.raises(TimeoutError),
            tracer.start_as_current_span("SELECT", kind=SpanKind.CLIENT) as query,
        ):
            query.set_attributes({"db.system": "postgresql", "db.name": "carts"})
            logs.get_logger("test").emit(body="pool is empty", severity_number=SeverityNumber.ERROR)
            raise TimeoutError("no connection")
    log, child, root = rows(published)
    assert (root.service, root.status, root.parent_id) == ("cart", SpanStatus.OK, 0)
    assert (child.parent_id, child.peer) == (root.span_id, "postgresql/carts")
    assert (child.status, child.message) == (SpanStatus.ERROR, "TimeoutError: no connection")
    assert (log.body, log.level) == ("pool is empty", Level.ERROR)
    assert (log.trace, log.span_id) == (root.trace, child.span_id)


def test_metrics():
    with gateway(START, ingest_token="ingest") as (client, published):
        reader = PeriodicExportingMetricReader(exporter(OTLPMetricExporter, client, "metrics"))
        provider = MeterProvider([reader], RESOURCE)
        meter = provider.get_meter("test")
        meter.create_counter("orders").add(3)
        meter.create_up_down_counter("connections").add(-2)
        latency = meter.create_histogram("latency")
        latency.record(1.5)
        latency.record(2.5)
        provider.shutdown()
    assert {row.name: (row.kind, row.value, row.observations) for row in rows(published)} == {
        "orders": (MetricKind.COUNTER, 3, 0),
        "connections": (MetricKind.GAUGE, -2, 0),
        "latency": (MetricKind.HISTOGRAM, 4, 2),
    }


def test_a_batch_that_met_a_full_bus_is_sent_again_under_the_same_id():
    attempts = []

    def fail_once(events):
        attempts.append(events[0].id)
        if len(attempts) == 1:
            raise Unavailable("the bus is full")

    with gateway(START, fail_once) as (client, published):
        tracing(exporter(OTLPSpanExporter, client, "traces")).start_span("once").end()
    assert [row.operation for row in rows(published)] == ["once"]
    assert attempts == [published[0].id] * 2
