"""The OpenTelemetry SDK, exporting over OTLP/HTTP as the OTEL_* variables say."""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from opentelemetry import metrics, trace
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

log = logging.getLogger("shop")
tracer = trace.get_tracer("shop")
meter = metrics.get_meter("shop")

_FLUSH_S = 3
_SEVERITIES = {
    logging.INFO: SeverityNumber.INFO,
    logging.WARNING: SeverityNumber.WARN,
    logging.ERROR: SeverityNumber.ERROR,
}


@contextmanager
def exporting(service: str) -> Iterator[None]:
    """Exports until the block ends, then flushes. Once for a process."""
    defaults = Resource.create({"service.name": service, "service.namespace": "shop"})
    resource = defaults.merge(OTELResourceDetector().detect())

    spans = TracerProvider(resource=resource, shutdown_on_exit=False)
    spans.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(spans)

    logs = LoggerProvider(resource=resource, shutdown_on_exit=False)
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    logging.basicConfig(stream=sys.stderr, format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    log.addHandler(_Bridge(logs))

    reader = PeriodicExportingMetricReader(OTLPMetricExporter())
    meters = MeterProvider([reader], resource=resource, shutdown_on_exit=False)
    metrics.set_meter_provider(meters)
    meter.create_observable_counter("process.cpu.time", [_cpu_time], unit="s")
    meter.create_observable_up_down_counter("process.memory.usage", [_memory], unit="By")

    try:
        yield
    finally:
        # Exporters retry when the receiver is down, which must not hold up a SIGTERM.
        flushes = [
            threading.Thread(target=provider.shutdown, daemon=True)
            for provider in (spans, logs, meters)
        ]
        deadline = time.monotonic() + _FLUSH_S
        for flush in flushes:
            flush.start()
        for flush in flushes:
            flush.join(max(0, deadline - time.monotonic()))


class _Bridge(logging.Handler):
    """Hands log records to the SDK, which adds the current trace and span ids."""

    def __init__(self, provider: LoggerProvider) -> None:
        super().__init__()
        self._logger = provider.get_logger("shop")

    def emit(self, record: logging.LogRecord) -> None:
        self._logger.emit(
            timestamp=int(record.created * 1e9),
            severity_number=_SEVERITIES.get(record.levelno),
            severity_text=record.levelname,
            body=record.getMessage(),
            exception=record.exc_info[1] if record.exc_info else None,
        )


def _cpu_time(_: CallbackOptions) -> Iterator[Observation]:
    times = os.times()
    yield Observation(times.user, {"cpu.mode": "user"})
    yield Observation(times.system, {"cpu.mode": "system"})


def _memory(_: CallbackOptions) -> Iterator[Observation]:
    # Only Linux has this file; elsewhere the metric is absent.
    with suppress(OSError):
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        yield Observation(resident_pages * os.sysconf("SC_PAGE_SIZE"))
