"""OTLP as protobuf. This is the hot path: each field read costs, so few are read."""

from collections.abc import Container, Hashable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import Metric as MetricMessage
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import Span as SpanMessage
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from rootward.errors import BadInput
from rootward.events.telemetry import Log, Logs, Metric, Metrics, Span, SpanKind, Spans, SpanStatus
from rootward.formats.conventions import (
    CALL_KEYS,
    CALLING_KINDS,
    EXCEPTION_KEYS,
    STATUS_KEYS,
    URL_KEYS,
    Entity,
    entity_of,
    exception_line,
    named_peer,
    span_of,
)
from rootward.formats.decoded import Decoded, Malformed
from rootward.formats.otlp.rows import (
    NO_RECORDED_VALUE,
    STATUS_ERROR,
    Instrument,
    PointReader,
    Signal,
    bytes_text,
    kind_of,
    log_of,
    value_text,
)
from rootward.formats.otlp.span_outlines import outlines_in, own_columns, shapes_of

_LAST_KIND = max(SpanKind).value


def read(signal: Signal, body: bytes, now_ns: int | None) -> Decoded:
    # These messages are the export requests by another name, and need no gRPC modules.
    try:
        if signal == "traces":
            return _spans(body)
        if signal == "logs":
            return _logs(LogsData.FromString(body), now_ns)
        return _metrics(MetricsData.FromString(body), now_ns)
    except DecodeError as error:
        raise BadInput(
            f"not OTLP {signal} in protobuf: it is damaged, in another encoding or of another "
            "signal; check the exporter's endpoint and protocol"
        ) from error


def _scopes(
    data: Message, signal: str, items: str
) -> Iterator[tuple[str, dict[str, str], Sequence[Any]]]:
    """Where each scope is, its resource's attributes, and its spans, records or metrics."""
    resources = getattr(data, f"resource_{signal}")
    if not resources and len(UnknownFieldSet(data)):
        raise DecodeError
    for r, group in enumerate(resources):
        resource = _attributes(group.resource.attributes)
        for s, scope in enumerate(getattr(group, f"scope_{signal}")):
            if found := getattr(scope, items):
                _check_signal(found[0])
                yield f"resource_{signal}[{r}].scope_{signal}[{s}].{items}", resource, found


def _check_signal(item: Message) -> None:
    """The signals share their outer layout, so one can parse as another without an error.

    A field of a known number but the wrong wire type, kept as unknown, gives it away.
    """
    known, unknown = item.DESCRIPTOR.fields_by_number, UnknownFieldSet(item)
    if any(unknown[at].field_number in known for at in range(len(unknown))):
        raise DecodeError


def _plain(value: AnyValue) -> object:
    """The parser's own limit on nesting bounds the recursion."""
    which = value.WhichOneof("value")
    if which == "array_value":
        return [_plain(item) for item in value.array_value.values]
    if which == "kvlist_value":
        return {pair.key: _plain(pair.value) for pair in value.kvlist_value.values}
    if which == "bytes_value":
        return bytes_text(value.bytes_value)
    return getattr(value, which) if which else None


def _text(value: AnyValue) -> str:
    return value.string_value or str(value.int_value or value_text(_plain(value)))


def _attributes(pairs: Sequence[KeyValue]) -> dict[str, str]:
    # Here and below: a loop over protobuf's own container ends on an exception, which is slow.
    return {pair.key: _text(pair.value) for pair in pairs[:]}


def _some_attributes(pairs: Sequence[KeyValue], wanted: Container[str]) -> dict[str, str]:
    found = {}
    for pair in pairs[:]:
        if (key := pair.key) in wanted:
            value = pair.value
            found[key] = value.string_value or str(value.int_value or _text(value))
    return found


def _spans(body: bytes) -> Decoded:
    """Of spans that are alike only one is read whole. The rows are those of `_spans_one_by_one`."""
    data, outlines = TracesData.FromString(body), outlines_in(body)
    own = own_columns(list(chain.from_iterable(outlines)))
    if own is None:
        return _spans_one_by_one(data)
    examples: list[Span] = []
    example_of: list[int] = []
    for (_, resource, spans), scope in zip(_scopes(data, "spans", "spans"), outlines, strict=True):
        entity, known = entity_of(resource), dict[Hashable, int]()
        for at, shape in enumerate(shapes_of(scope)):
            if (example := known.get(shape)) is None:
                example = len(examples)
                examples.append(_span(spans[at], entity))
                if _speaks_for_its_shape(spans[at], examples[example]):
                    known[shape] = example
            example_of.append(example)
    return Decoded([Spans.of(examples).pick(np.array(example_of)).with_columns(**own)])


def _speaks_for_its_shape(span: SpanMessage, row: Span) -> bool:
    """A shape leaves out the events, which may say why a span failed, and the URL."""
    if row.status == SpanStatus.ERROR:
        return False
    attributes = _some_attributes(span.attributes, CALL_KEYS) if row.kind in CALLING_KINDS else {}
    return URL_KEYS.isdisjoint(attributes) or bool(named_peer(attributes))


def _spans_one_by_one(data: TracesData) -> Decoded:
    decoded = Decoded()
    rows: list[Span] = []
    for where, resource, spans in _scopes(data, "spans", "spans"):
        entity = entity_of(resource)
        for at, span in enumerate(spans):
            try:
                rows.append(_span(span, entity))
            except Malformed as problem:
                decoded.reject(f"{where}[{at}]", problem)
    decoded.add(Spans, rows)
    return decoded


def _span(span: SpanMessage, entity: Entity) -> Span:
    trace, span_id, parent_id = span.trace_id, span.span_id, span.parent_span_id
    if len(trace) > 16 or len(span_id) > 8 or len(parent_id) > 8:
        raise Malformed("a trace id has 16 bytes and a span id 8; was hex read as base64?")
    kind, status = span.kind, span.status
    failed = status.code == STATUS_ERROR
    exception = ""
    for event in span.events[:]:
        if event.name == "exception":
            exception = exception_line(_some_attributes(event.attributes, EXCEPTION_KEYS))
    return span_of(
        entity,
        trace.hex() if any(trace) else "",
        int.from_bytes(span_id),
        int.from_bytes(parent_id),
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        span.name,
        kind if 0 <= kind <= _LAST_KIND else 0,
        _some_attributes(span.attributes, CALL_KEYS if kind in CALLING_KINDS else STATUS_KEYS),
        failed,
        status.message if failed else "",
        exception,
    )


def _logs(data: LogsData, now_ns: int | None) -> Decoded:
    decoded = Decoded()
    rows: list[Log] = []
    for where, resource, records in _scopes(data, "logs", "log_records"):
        entity = entity_of(resource)
        for at, record in enumerate(records):
            trace, span_id = record.trace_id, record.span_id
            try:
                row = log_of(
                    entity,
                    record.time_unix_nano or record.observed_time_unix_nano or now_ns,
                    _text(record.body) or record.event_name,
                    record.severity_number,
                    record.severity_text,
                    trace.hex() if len(trace) <= 16 and any(trace) else "",
                    int.from_bytes(span_id) if len(span_id) <= 8 else 0,
                    _some_attributes(record.attributes, EXCEPTION_KEYS),
                )
                rows.append(row)
            except Malformed as problem:
                decoded.reject(f"{where}[{at}]", problem)
    decoded.add(Logs, rows)
    return decoded


def _metrics(data: MetricsData, now_ns: int | None) -> Decoded:
    decoded = Decoded()
    rows: list[Metric] = []
    for where, resource, metrics in _scopes(data, "metrics", "metrics"):
        reader = PointReader(resource)
        for m, metric in enumerate(metrics):
            for at, instrument, point in _points(metric):
                if instrument.is_histogram:
                    value, count = point.sum, point.count
                else:
                    which = point.WhichOneof("value")
                    value, count = getattr(point, which) if which else None, 0
                attributes, time_ns = _attributes(point.attributes), point.time_unix_nano or now_ns
                try:
                    rows.append(reader.row(instrument, attributes, time_ns, value, count))
                except Malformed as problem:
                    decoded.reject(f"{where}[{m}].data_points[{at}]", problem)
    decoded.add(Metrics, rows)
    return decoded


def _points(metric: MetricMessage) -> Iterator[tuple[int, Instrument, Any]]:
    if shape := metric.WhichOneof("data"):
        data = getattr(metric, shape)
        temporality = getattr(data, "aggregation_temporality", 0)
        kind = kind_of(shape, temporality, getattr(data, "is_monotonic", False))
        instrument = Instrument(metric.name, metric.unit, kind)
        for at, point in enumerate(data.data_points):
            if not point.flags & NO_RECORDED_VALUE:
                yield at, instrument, point
