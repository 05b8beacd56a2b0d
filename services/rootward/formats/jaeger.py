"""Reads Jaeger JSON: an answer of its query API, one trace, or a list of traces."""

from typing import Any

from rootward.errors import BadInput
from rootward.events.telemetry import Span, Spans
from rootward.formats.conventions import (
    MAX_NAME,
    Entity,
    entity_of,
    error_tag,
    exception_line,
    first,
    kind_named,
    span_of,
)
from rootward.formats.decoded import Decoded, Malformed, as_integer, as_list, as_object, as_text
from rootward.formats.names import span_number, trace_text


def recognises(document: object) -> bool:
    if isinstance(document, dict) and "data" in document:
        if not document["data"]:  # a search that found nothing
            return {"total", "limit", "errors"} <= document.keys()
        document = document["data"]
    trace = document[0] if isinstance(document, list) and document else document
    return (
        isinstance(trace, dict)
        and "spans" in trace
        and ("traceID" in trace or "processes" in trace or _has_jaeger_spans(trace["spans"]))
    )


def _has_jaeger_spans(spans: object) -> bool:
    head = spans[0] if isinstance(spans, list) and spans else None
    return isinstance(head, dict) and "spanID" in head


def read(document: object) -> Decoded:
    decoded = Decoded()
    rows = []
    for where, trace in _traces(document):
        try:
            fields = as_object(trace, "a trace")
            spans = as_list(fields.get("spans"), "spans")
            processes = as_object(fields.get("processes"), "processes")
        except Malformed as problem:
            decoded.reject(where.rstrip(".") or "the trace", problem)
            continue
        entities: dict[str, Entity] = {}
        for at, span in enumerate(spans):
            try:
                known = as_object(span, "a span")
                rows.append(_span(known, _entity(known, processes, entities), fields))
            except Malformed as problem:
                decoded.reject(f"{where}spans[{at}]", problem)
    decoded.add(Spans, rows)
    return decoded


def _traces(document: object) -> list[tuple[str, Any]]:
    if isinstance(document, list):
        return [(f"[{at}].", trace) for at, trace in enumerate(document)]
    if isinstance(document, dict) and "data" in document:
        traces = as_list(document["data"], "data")
        if not traces and document.get("errors"):
            raise BadInput("this is an error from Jaeger and holds no trace; export it again")
        return [(f"data[{at}].", trace) for at, trace in enumerate(traces)]
    if isinstance(document, dict) and "spans" in document:
        return [("", document)]
    raise BadInput('not Jaeger JSON: expected {"data": [traces]} or a trace with "spans"')


def _tags(pairs: object) -> dict[str, str]:
    tags = (as_object(pair, "a tag") for pair in as_list(pairs, "tags"))
    return {as_text(tag.get("key")): as_text(tag.get("value")) for tag in tags}


def _entity(span: dict[str, Any], processes: dict[str, Any], known: dict[str, Entity]) -> Entity:
    if span.get("process"):
        return _process(span["process"])
    key = as_text(span.get("processID"))
    if key not in known:
        known[key] = _process(processes.get(key))
    return known[key]


def _process(process: object) -> Entity:
    fields = as_object(process, "its process")
    name = as_text(fields.get("serviceName"))
    return entity_of(_tags(fields.get("tags")) | ({"service.name": name} if name else {}))


def _span(span: dict[str, Any], entity: Entity, trace: dict[str, Any]) -> Span:
    trace_id = trace_text(as_text(span.get("traceID") or trace.get("traceID"))[:MAX_NAME])
    start_ns = as_integer(span.get("startTime"), "startTime") * 1000
    tags = _tags(span.get("tags"))
    return span_of(
        entity,
        trace_id,
        span_number(as_text(span.get("spanID"))),
        _parent_id(span, trace_id),
        start_ns,
        start_ns + as_integer(span.get("duration"), "duration") * 1000,
        as_text(span.get("operationName")),
        kind_named(tags.get("span.kind", "")),
        tags,
        *error_tag(tags),
        _exception(span),
    )


def _parent_id(span: dict[str, Any], trace_id: str) -> int:
    """The first CHILD_OF within the trace, else the first reference of any other type."""
    references = [
        as_object(one, "a reference") for one in as_list(span.get("references"), "references")
    ]
    for reference in sorted(references, key=lambda one: one.get("refType") != "CHILD_OF"):
        other = trace_text(as_text(reference.get("traceID"))) or trace_id
        if other.lstrip("0") == trace_id.lstrip("0"):
            return span_number(as_text(reference.get("spanID")))
    return span_number(as_text(span.get("parentSpanID")))


def _exception(span: dict[str, Any]) -> str:
    """From the last log that OpenTelemetry's or OpenTracing's conventions mark as an error."""
    for log in reversed(as_list(span.get("logs"), "logs")):
        fields = _tags(as_object(log, "a log").get("fields"))
        if line := exception_line(fields):
            return line
        if "error" in (fields.get("event"), fields.get("level")):
            return first(fields, ["error.object", "error", "message", "error.kind"])
    return ""
