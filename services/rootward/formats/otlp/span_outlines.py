"""A cheaper look at the spans of a protobuf request: what is their own, and which are alike.

Most of the cost of reading protobuf in Python is one object for each attribute and value. So the
request is parsed a second time, under a schema of our own that calls a span's attributes a single
message. The parser then merges them into one list of keys and one of values, still encoded.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from rootward.formats.conventions import CALL_KEYS, MAX_NAME, URL_KEYS
from rootward.times import LATEST

Outline = Any  # its class is made at run time

_BYTES, _ONE, _MANY = Field.TYPE_BYTES, Field.LABEL_OPTIONAL, Field.LABEL_REPEATED
# The numbers are those of OTLP's trace.proto and common.proto.
_SCHEMA: dict[str, list[tuple[str, int, Any, Any]]] = {
    "Request": [("resources", 1, _MANY, "Resource")],
    "Resource": [("scopes", 2, _MANY, "Scope")],
    "Scope": [("spans", 2, _MANY, "Span")],
    "Span": [
        ("trace", 1, _ONE, _BYTES),
        ("span_id", 2, _ONE, _BYTES),
        ("parent_id", 4, _ONE, _BYTES),
        ("name", 5, _ONE, Field.TYPE_STRING),
        ("kind", 6, _ONE, Field.TYPE_INT32),
        ("start_ns", 7, _ONE, Field.TYPE_FIXED64),
        ("end_ns", 8, _ONE, Field.TYPE_FIXED64),
        ("attributes", 9, _ONE, "Attributes"),
        ("status", 15, _ONE, _BYTES),
    ],
    "Attributes": [("keys", 1, _MANY, _BYTES), ("values", 2, _MANY, _BYTES)],
}
# A URL is another in each span, and seldom needed.
_TELLING_KEYS = frozenset(key.encode() for key in CALL_KEYS - URL_KEYS)
_NO_TRACE, _NO_SPAN = bytes(16), bytes(8)


def _request_class() -> Any:
    file = FileDescriptorProto(name="span_outlines.proto")
    for message, fields in _SCHEMA.items():
        add = file.message_type.add(name=message).field.add
        for name, number, label, kind in fields:
            typed: Any = {"type_name": f".{kind}"} if isinstance(kind, str) else {"type": kind}
            add(name=name, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Request"))


_Request = _request_class()


def outlines_in(body: bytes) -> list[list[Outline]]:
    """Of each scope that has spans. This checks little: parse the body as OTLP first."""
    resources = _Request.FromString(body).resources
    return [spans for one in resources for scope in one.scopes if (spans := scope.spans[:])]


def shapes_of(outlines: Sequence[Outline]) -> Iterator[Hashable]:
    """Spans of one shape have one kind and status, and attributes that mean the same."""
    pickers: dict[tuple[bytes, ...], Callable[[Any], Hashable]] = {}
    for outline in outlines:
        attributes = outline.attributes
        keys, values = tuple(attributes.keys[:]), attributes.values
        if len(keys) != len(values):  # one lacks its key or its value, so the lists are askew
            yield object()
            continue
        if not (pick := pickers.get(keys)):
            pick = pickers[keys] = _picker_of(keys)
        yield outline.kind, outline.status, pick, pick(values)


def _picker_of(keys: tuple[bytes, ...]) -> Callable[[Any], Hashable]:
    places = [at for at, key in enumerate(keys) if key in _TELLING_KEYS]
    return itemgetter(*places) if places else lambda _: None


def own_columns(outlines: Sequence[Outline]) -> dict[str, Any] | None:
    """The ids, times and names, as columns of Spans. None if any of them is out of the ordinary."""
    traces = list(map(attrgetter("trace"), outlines))
    spans = list(map(attrgetter("span_id"), outlines))
    parents = [outline.parent_id or _NO_SPAN for outline in outlines]
    if {*map(len, traces)} != {16} or {*map(len, spans), *map(len, parents)} != {8}:
        return None
    span_id, parent_id = (np.frombuffer(b"".join(ids), ">u8") for ids in (spans, parents))
    start_ns, end_ns = (
        np.fromiter(map(attrgetter(name), outlines), np.uint64, len(outlines))
        for name in ("start_ns", "end_ns")
    )
    in_order = (start_ns > 0) & (start_ns <= end_ns) & (end_ns <= LATEST)
    if _NO_TRACE in traces or not (in_order & (span_id != 0) & (span_id != parent_id)).all():
        return None
    return {
        "trace": b"".join(traces).hex(" ", 16).split(),
        "span_id": span_id,
        "parent_id": parent_id,
        "start_ns": start_ns,
        "time_ns": end_ns,
        "operation": [outline.name[:MAX_NAME] for outline in outlines],
    }
