"""What OTLP's log records and metric points mean, in either encoding."""

import base64
import json
import math
from typing import Literal, NamedTuple

from rootward.events.telemetry import Level, Log, Metric, MetricKind
from rootward.formats.conventions import (
    MAX_NAME,
    Attributes,
    Entity,
    entity_of,
    exception_line,
    subject_of,
)
from rootward.formats.decoded import Malformed, checked_time
from rootward.formats.logs.levels import level_of_field

Signal = Literal["traces", "logs", "metrics"]

STATUS_ERROR = 2
DELTA_TEMPORALITY = 1
# Marks the end of a series. It holds no value, so skipping it loses nothing.
NO_RECORDED_VALUE = 1

MAX_BODY = 65_536
MAX_LABELS = 4096

# Severity numbers come in fours: TRACE from 1, then DEBUG, INFO, WARN, ERROR and FATAL.
_FOURS = (Level.DEBUG, Level.DEBUG, Level.INFO, Level.WARNING, Level.ERROR, Level.FATAL)
_LEVEL_OF_NUMBER = {number: _FOURS[(number - 1) // 4] for number in range(1, 25)}

# Resource attributes without which the series of two senders would be taken for one.
_PART_OF_INSTANCE = ("k8s.container.name", "container.name", "k8s.volume.name")
_INSTEAD_OF_INSTANCE = ("host.name", "process.pid")


def bytes_text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return base64.b64encode(value).decode()


def value_text(value: object) -> str:
    """An AnyValue, given as plain Python, as text: JSON unless it is a string."""
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def log_of(
    entity: Entity,
    time_ns: int | None,
    body: str,
    severity_number: int,
    severity_text: str,
    trace: str,
    span_id: int,
    attributes: Attributes,
) -> Log:
    if time_ns is None:
        raise Malformed("it has neither timeUnixNano nor observedTimeUnixNano")
    if attributes:
        line, stack = exception_line(attributes), attributes.get("exception.stacktrace", "")
        parts = (body, "" if line in body else line, "" if stack in body else stack)
        body = "\n".join(part for part in parts if part)
    level = _LEVEL_OF_NUMBER.get(severity_number) or level_of_field(severity_text)
    service, namespace, instance, node = entity
    checked_time(time_ns)
    return Log(time_ns, service, body[:MAX_BODY], level, trace, span_id, namespace, instance, node)


class Instrument(NamedTuple):
    name: str
    unit: str
    kind: MetricKind

    @property
    def is_histogram(self) -> bool:
        return self.kind >= MetricKind.HISTOGRAM


def kind_of(shape: str, temporality: int, monotonic: bool) -> MetricKind:
    """`shape` is the name of the metric's data field."""
    delta = temporality == DELTA_TEMPORALITY
    if shape == "gauge":
        return MetricKind.GAUGE
    if shape == "sum":
        return MetricKind.DELTA if delta else MetricKind.COUNTER if monotonic else MetricKind.GAUGE
    return MetricKind.DELTA_HISTOGRAM if delta else MetricKind.HISTOGRAM


class PointReader:
    """Makes rows of one resource's points. Its metrics repeat the same few sets of attributes."""

    def __init__(self, resource: Attributes) -> None:
        self._sender = entity_of(resource)
        self._instrumented = "telemetry.sdk.language" in resource
        keys = _PART_OF_INSTANCE + (() if self._sender.instance else _INSTEAD_OF_INSTANCE)
        self._labels = {key: resource[key] for key in keys if key in resource}
        self._series: dict[tuple[tuple[str, str], ...], tuple[Entity, str]] = {}

    def row(
        self,
        instrument: Instrument,
        attributes: Attributes,
        time_ns: int | None,
        value: float | None,
        count: int,
    ) -> Metric:
        if not instrument.name:
            raise Malformed("its metric has no name")
        if time_ns is None:
            raise Malformed("it has no timeUnixNano")
        if value is None or not math.isfinite(value):
            raise Malformed("its value is missing, NaN or infinite")
        if not 0 <= count < 2**64:
            raise Malformed("its count is not an unsigned 64-bit integer")
        key = tuple(attributes.items())
        if key not in self._series:
            self._series[key] = self._identify(attributes)
        (service, namespace, instance, node), labels = self._series[key]
        return Metric(
            checked_time(time_ns),
            service,
            instrument.name[:MAX_NAME],
            float(value),
            instrument.kind,
            float(count),
            instrument.unit[:MAX_NAME],
            labels,
            namespace,
            instance,
            node,
        )

    def _identify(self, attributes: Attributes) -> tuple[Entity, str]:
        subject = subject_of(attributes, self._sender, self._instrumented)
        labels = {**self._labels, **attributes}
        if self._sender.instance and not subject.instance:
            labels.setdefault("service.instance.id", self._sender.instance)
        text = ",".join(f"{key}={value[:MAX_NAME]}" for key, value in sorted(labels.items()))
        return subject, text[:MAX_LABELS]
