"""OTLP as JSON. A stock protobuf JSON parser would read its hex ids as base64."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rootward.errors import BadInput
from rootward.events.telemetry import Log, Logs, Metric, Metrics, Span, Spans
from rootward.formats.conventions import (
    CALL_KEYS,
    EXCEPTION_KEYS,
    SPAN_KINDS,
    Entity,
    entity_of,
    exception_line,
    span_of,
)
from rootward.formats.decoded import Decoded, Malformed, as_float, as_list, as_object, as_text
from rootward.formats.otlp.json_fields import (
    attributes,
    enum,
    get,
    hex_id,
    integer,
    snake_case,
    text_of,
)
from rootward.formats.otlp.rows import (
    DELTA_TEMPORALITY,
    NO_RECORDED_VALUE,
    STATUS_ERROR,
    Instrument,
    PointReader,
    Signal,
    kind_of,
    log_of,
)


class _Layout(NamedTuple):
    """The keys of a signal's three levels, each with its other names."""

    resources: tuple[str, ...]
    scopes: tuple[str, ...]
    items: tuple[str, ...]


_LAYOUTS: dict[Signal, _Layout] = {
    "traces": _Layout(
        ("resourceSpans", "batches"), ("scopeSpans", "instrumentationLibrarySpans"), ("spans",)
    ),
    "logs": _Layout(
        ("resourceLogs",), ("scopeLogs", "instrumentationLibraryLogs"), ("logRecords", "logs")
    ),
    "metrics": _Layout(
        ("resourceMetrics",), ("scopeMetrics", "instrumentationLibraryMetrics"), ("metrics",)
    ),
}
_SHAPES = ("gauge", "sum", "histogram", "exponentialHistogram", "summary")
_SEVERITIES = {
    f"{name}{suffix}": 4 * group + step + 1
    for group, name in enumerate(["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"])
    for step, suffix in enumerate(["", "2", "3", "4"])
}


def recognises(document: object) -> bool:
    return bool(_signals_in(document))


def read_json(
    document: object, now_ns: int | None = None, *, signal: Signal | None = None
) -> Decoded:
    """A record or point without a time gets `now_ns`. With `signal`, any other is BadInput."""
    present = _signals_in(document)
    if not isinstance(document, dict) or (document and not present):
        raise BadInput(
            "not OTLP JSON: expected an object with resourceSpans, resourceLogs or resourceMetrics"
        )
    if signal and (others := [other for other in present if other != signal]):
        raise BadInput(f"this is OTLP {others[0]}, not {signal}; send it to /v1/{others[0]}")
    decoded = Decoded()
    decoded.add(Spans, list(_spans(document, decoded)))
    decoded.add(Logs, list(_logs(document, decoded, now_ns)))
    decoded.add(Metrics, list(_metrics(document, decoded, now_ns)))
    return decoded


def _signals_in(document: object) -> list[Signal]:
    if not isinstance(document, dict):
        return []
    return [
        signal
        for signal, layout in _LAYOUTS.items()
        if any(key in document or snake_case(key) in document for key in layout.resources)
    ]


def _children(parent: object, where: str, keys: tuple[str, ...]) -> list[tuple[str, Any]]:
    """The items under the first of `keys` that has any, each with where it is."""
    fields = as_object(parent, where)
    for key in keys:
        path = f"{where}.{key}".lstrip(".")
        if items := as_list(get(fields, key), path):
            return [(f"{path}[{at}]", item) for at, item in enumerate(items)]
    # Data one level off, or under another signal's key, must not pass for an empty request.
    if where and any(isinstance(value, list) and value for value in fields.values()):
        raise Malformed(f"{where} has no {keys[0]}, but a list of another name")
    return []


def _resources(
    document: dict[str, Any], signal: Signal, decoded: Decoded
) -> Iterator[tuple[dict[str, str], list[tuple[str, Any]]]]:
    """Each resource's attributes, with the spans, records or metrics of all its scopes."""
    layout = _LAYOUTS[signal]
    for where, group in _children(document, "", layout.resources):
        scopes = _children(group, where, layout.scopes)
        items = [item for path, scope in scopes for item in _children(scope, path, layout.items)]
        try:
            resource = attributes(as_object(as_object(group, where).get("resource"), "it"))
        except Malformed as problem:
            for path, _ in items:
                decoded.reject(path, Malformed(f"its resource cannot be read: {problem}"))
        else:
            yield resource, items


def _spans(document: dict[str, Any], decoded: Decoded) -> Iterator[Span]:
    for resource, spans in _resources(document, "traces", decoded):
        entity = entity_of(resource)
        for where, span in spans:
            try:
                yield _span(as_object(span, "a span"), entity)
            except Malformed as problem:
                decoded.reject(where, problem)


def _span(span: dict[str, Any], entity: Entity) -> Span:
    kind, status = enum(span.get("kind"), SPAN_KINDS), as_object(span.get("status"), "status")
    failed = enum(status.get("code"), {"ERROR": STATUS_ERROR}) == STATUS_ERROR
    exception = ""
    for event in as_list(span.get("events"), "events"):
        if as_object(event, "an event").get("name") == "exception":
            exception = exception_line(attributes(event, EXCEPTION_KEYS))
    return span_of(
        entity,
        hex_id(span, "traceId", 16),
        int(hex_id(span, "spanId", 8) or "0", 16),
        int(hex_id(span, "parentSpanId", 8) or "0", 16),
        integer(span, "startTimeUnixNano"),
        integer(span, "endTimeUnixNano"),
        as_text(span.get("name")),
        kind if kind in SPAN_KINDS.values() else 0,
        attributes(span, CALL_KEYS),
        failed,
        as_text(status.get("message")) if failed else "",
        exception,
    )


def _logs(document: dict[str, Any], decoded: Decoded, now_ns: int | None) -> Iterator[Log]:
    for resource, records in _resources(document, "logs", decoded):
        entity = entity_of(resource)
        for where, record in records:
            try:
                yield _log(record, entity, now_ns)
            except Malformed as problem:
                decoded.reject(where, problem)


def _log(record: object, entity: Entity, now_ns: int | None) -> Log:
    if not isinstance(record, dict):
        raise Malformed("a log record must be a JSON object")
    try:
        trace, span_id = hex_id(record, "traceId", 16), hex_id(record, "spanId", 8)
    except Malformed:  # the line is worth having without its link to a trace
        trace = span_id = ""
    return log_of(
        entity,
        integer(record, "timeUnixNano") or integer(record, "observedTimeUnixNano") or now_ns,
        text_of(record.get("body")) or as_text(get(record, "eventName")),
        enum(get(record, "severityNumber"), _SEVERITIES),
        as_text(get(record, "severityText")),
        trace,
        int(span_id or "0", 16),
        attributes(record, EXCEPTION_KEYS),
    )


def _metrics(document: dict[str, Any], decoded: Decoded, now_ns: int | None) -> Iterator[Metric]:
    for resource, metrics in _resources(document, "metrics", decoded):
        reader = PointReader(resource)
        for where, metric in metrics:
            try:
                instrument, points = _instrument(as_object(metric, "a metric"))
            except Malformed as problem:
                decoded.reject(where, problem)
                continue
            for at, point in enumerate(points):
                try:
                    if not integer(as_object(point, "a point"), "flags") & NO_RECORDED_VALUE:
                        yield _point(point or {}, instrument, reader, now_ns)
                except Malformed as problem:
                    decoded.reject(f"{where}.dataPoints[{at}]", problem)


def _instrument(metric: dict[str, Any]) -> tuple[Instrument, list[Any]]:
    shape = next((shape for shape in _SHAPES if get(metric, shape) is not None), None)
    if shape is None:
        raise Malformed(f"it has none of {', '.join(_SHAPES)}")
    data = as_object(get(metric, shape), shape)
    temporality = enum(get(data, "aggregationTemporality"), {"DELTA": DELTA_TEMPORALITY})
    kind = kind_of(shape, temporality, get(data, "isMonotonic") in (True, "true"))
    instrument = Instrument(as_text(metric.get("name")), as_text(metric.get("unit")), kind)
    return instrument, as_list(get(data, "dataPoints"), "dataPoints")


def _point(
    point: dict[str, Any], instrument: Instrument, reader: PointReader, now_ns: int | None
) -> Metric:
    if instrument.is_histogram:
        value, count = point.get("sum") or 0, integer(point, "count")
    else:
        value, count = get(point, "asDouble"), 0
        value = get(point, "asInt") if value is None else value
    return reader.row(
        instrument,
        attributes(point),
        integer(point, "timeUnixNano") or now_ns,
        None if value is None else as_float(value, "its value"),
        count,
    )
