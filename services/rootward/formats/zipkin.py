"""Reads Zipkin v2 JSON: a list of spans, or a list of such lists as its query API returns.

In Zipkin a call's client and server may share one span id, and the server's children name that
id as their parent. The three may arrive in different requests, and only the server knows that it
shares. So the server keeps the id, and every client span, shared or not, takes `client_id` of
its own: a server can then name its parent without having seen it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rootward.errors import BadInput
from rootward.events.telemetry import Span, SpanKind, Spans
from rootward.formats.conventions import (
    MAX_NAME,
    entity_of,
    error_tag,
    exception_line,
    kind_named,
    span_of,
)
from rootward.formats.decoded import (
    Decoded,
    Malformed,
    as_integer,
    as_list,
    as_object,
    as_text,
)
from rootward.formats.names import span_number, trace_text

_CLIENT_MASK = 0x9E37_79B9_7F4A_7C15


def client_id(span_id: int) -> int:
    """The id that a client span is given. Applied twice, it gives the id as sent."""
    return span_id ^ _CLIENT_MASK


@dataclass
class _Part:
    """A span, or a fragment of one. Times are microseconds; 0 is unknown."""

    where: str
    trace: str
    id: int
    parent: int
    kind: int
    shared: bool
    service: str
    name: str
    start: int
    duration: int
    tags: dict[str, str]
    annotated: list[int] = field(default_factory=list)

    @property
    def is_server(self) -> bool:
        return self.kind == SpanKind.SERVER or (self.shared and not self.kind)

    def continues(self, other: "_Part") -> bool:
        """Whether this is a fragment of `other`, which has the same id."""
        if self.service and other.service and self.service != other.service:
            return False
        return self.is_server == other.is_server or not (self.kind or self.shared)

    def absorb(self, fragment: "_Part") -> None:
        self.parent = self.parent or fragment.parent
        self.shared = self.shared or fragment.shared
        self.service = self.service or fragment.service
        self.name = self.name or fragment.name
        self.start = self.start or fragment.start
        self.duration = max(self.duration, fragment.duration)
        self.tags.update(fragment.tags)
        self.annotated += fragment.annotated


_Calls = dict[tuple[str, int], list[_Part]]
# A client and a server make two. The rest is slack for retries, and bounds the search.
_MAX_SHARING = 16


def recognises(document: object) -> bool:
    head = document
    for _ in range(2):
        if isinstance(head, list) and head:
            head = head[0]
    return head is not document and isinstance(head, dict) and "traceId" in head and "id" in head


def read(document: object) -> Decoded:
    if not isinstance(document, list):
        raise BadInput("not Zipkin v2 JSON: expected an array of spans")
    decoded = Decoded()
    parts = []
    for where, span in _entries(document):
        try:
            parts.append(_part(as_object(span, "a span"), where))
        except Malformed as problem:
            decoded.reject(where, problem)
    calls = _merged(parts, decoded)
    rows = []
    for halves in calls.values():
        for part in halves:
            try:
                rows.append(_span(part, calls))
            except Malformed as problem:
                decoded.reject(part.where, problem)
    decoded.add(Spans, rows)
    return decoded


def _entries(document: list[Any]) -> Iterator[tuple[str, Any]]:
    for at, entry in enumerate(document):
        if isinstance(entry, list):
            yield from ((f"[{at}][{inner}]", span) for inner, span in enumerate(entry))
        else:
            yield f"[{at}]", entry


def _part(span: dict[str, Any], where: str) -> _Part:
    if "binaryAnnotations" in span:
        raise Malformed("it is in Zipkin's v1 format; set the reporter to v2 JSON")
    trace = trace_text(as_text(span.get("traceId"))[:MAX_NAME])
    span_id = span_number(as_text(span.get("id")))
    if not (trace and span_id):
        raise Malformed("it needs a traceId and an id")
    tags = {key: as_text(value) for key, value in as_object(span.get("tags"), "tags").items()}
    remote = as_object(span.get("remoteEndpoint"), "remoteEndpoint")
    for key, value in [
        ("peer.service", remote.get("serviceName")),
        ("network.peer.address", remote.get("ipv4") or remote.get("ipv6")),
        ("network.peer.port", remote.get("port")),
    ]:
        if value:
            tags.setdefault(key, as_text(value))
    notes = (
        as_object(note, "an annotation") for note in as_list(span.get("annotations"), "annotations")
    )
    return _Part(
        where,
        trace,
        span_id,
        span_number(as_text(span.get("parentId"))),
        kind_named(as_text(span.get("kind"))),
        span.get("shared") is True,
        as_text(as_object(span.get("localEndpoint"), "localEndpoint").get("serviceName")),
        as_text(span.get("name")),
        as_integer(span.get("timestamp"), "timestamp"),
        as_integer(span.get("duration"), "duration"),
        tags,
        [time for note in notes if (time := as_integer(note.get("timestamp"), "timestamp"))],
    )


def _merged(parts: list[_Part], decoded: Decoded) -> _Calls:
    """The whole spans under each id. Fragments that say which side they are on go first."""
    calls: _Calls = {(part.trace, part.id): [] for part in parts}
    for part in sorted(parts, key=lambda part: (not part.kind, part.is_server)):
        halves = calls[part.trace, part.id]
        if whole := next(filter(part.continues, halves), None):
            whole.absorb(part)
        elif len(halves) < _MAX_SHARING:
            halves.append(part)
        else:
            decoded.reject(part.where, Malformed(f"{_MAX_SHARING} other services use its id"))
    return calls


def _span(part: _Part, calls: _Calls) -> Span:
    start = part.start or min(part.annotated, default=0)
    end = start + part.duration if part.duration else max(part.annotated, default=start)
    resource = {**part.tags, "service.name": part.service} if part.service else part.tags
    return span_of(
        entity_of(resource),
        part.trace,
        client_id(part.id) if part.kind == SpanKind.CLIENT else part.id,
        _parent_id(part, calls),
        start * 1000,
        end * 1000,
        part.name,
        SpanKind.SERVER if part.is_server else part.kind,
        part.tags,
        *error_tag(part.tags),
        exception_line(part.tags),
    )


def _parent_id(part: _Part, calls: _Calls) -> int:
    own_client = any(half.kind == SpanKind.CLIENT for half in calls[part.trace, part.id])
    if part.is_server and (part.shared or own_client):
        return client_id(part.id)
    if not part.parent:
        return 0
    parents = calls.get((part.trace, part.parent), [])
    client = next((half for half in parents if half.kind == SpanKind.CLIENT), None)
    if client is None:
        # Unseen, the parent of a server is taken for a client, and that of any other for none.
        of_client = part.is_server and not parents
    elif any(half.is_server and half.service == part.service for half in parents):
        of_client = False
    else:
        remote = part.is_server or part.kind == SpanKind.CONSUMER
        of_client = remote or part.service == client.service
    return client_id(part.parent) if of_client else part.parent
