"""What every store does alike: records to and from bytes, ranges, limits and cursors."""

import struct
from base64 import b64decode, urlsafe_b64encode
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

import numpy as np

from rootward.adapters.store import MAX_LIMIT, IncidentPage
from rootward.errors import BadInput, IncompatibleData
from rootward.events.cluster import Change
from rootward.events.codec import Decoder, Undecodable
from rootward.events.contexts import Context
from rootward.events.figures import ServiceGraph
from rootward.events.incidents import Incident
from rootward.events.memory import Feedback, LogSummary, ModelCall, Task
from rootward.events.plumbing import Searchable
from rootward.events.probes import ProbeResult
from rootward.events.repairs import AuditEntry
from rootward.events.silences import Silence
from rootward.events.table import columns_of
from rootward.events.telemetry import Batch, Log, Logs, Metrics, Spans
from rootward.settings.model import RetentionSettings
from rootward.times import DAY, HOUR, LATEST

Rows = TypeVar("Rows", Spans, Metrics)

KIND_NAMES = {Spans: "spans", Logs: "logs", Metrics: "metrics"}

_DECODER = Decoder(
    [
        *(AuditEntry, Batch, Change, Context, Feedback, Incident, LogSummary, ModelCall),
        *(ProbeResult, Searchable, ServiceGraph, Silence, Task),
    ]
)
_CURSOR_HEAD = struct.Struct(">Iq")  # a checksum of the rest, and opened_ns


def decode(payload: bytes) -> Any:
    try:
        return _DECODER.decode(payload)
    except Undecodable as error:
        raise IncompatibleData(f"A stored record cannot be read: {error}.") from error


def trace_key(trace_id: str) -> int:
    """Short, and one word however the id is spelled. Readers drop what collides."""
    return crc32(trace_id.encode(errors="replace"))


def trace_keys(spans: Spans) -> list[int]:
    """`trace_key` of each distinct trace, without a Python call for any."""
    traces = spans.texts(np.flatnonzero(np.bincount(spans.trace)).astype(np.uint32))
    return list(map(crc32, map(str.encode, traces)))


def spans_of_trace(payloads: Iterable[bytes], trace_id: str) -> Spans:
    tables = (decode(payload).rows for payload in payloads)
    found = [t.take(t.trace == t.strings.index(trace_id)) for t in tables if trace_id in t.strings]
    return _in_order_once(Spans.concat(found))


def rows_between(kind: type[Rows], payloads: Iterable[bytes], since_ns: int, until_ns: int) -> Rows:
    tables = (decode(payload).rows for payload in payloads)
    found = [t.take((since_ns <= t.time_ns) & (t.time_ns < until_ns)) for t in tables]
    return _in_order_once(kind.concat(found))


def _in_order_once(table: Rows) -> Rows:
    """Whole rows are compared, because Zipkin gives both halves of a call one span id."""
    columns: list[Any] = [getattr(table, name) for name in columns_of(type(table))]
    order = np.lexsort([*columns, table.time_ns])
    differs = np.arange(len(order)) == 0
    for column in columns:
        bits = column.view(f"u{column.itemsize}")[order]  # so that NaN equals NaN
        differs[1:] |= bits[1:] != bits[:-1]
    return table.take(order[differs])


def stored_logs(logs: Logs) -> Iterable[Log]:
    """With signed span ids: neither SQLite nor a search server's `long` is unsigned."""
    signed: Any = logs.span_id.view(np.int64)
    return replace(logs, span_id=signed).rows()


def searchable(log: Log) -> str:
    return f"{log.header} {log.body}"


def restored_log(values: Iterable[Any]) -> Log:
    log = Log._make(values)
    return log._replace(span_id=log.span_id % 2**64)


def time_range(since_ns: int | None, until_ns: int | None) -> tuple[int, int]:
    """Both ends, as numbers that fit in 64 bits."""
    since, until = since_ns or 0, LATEST + 1 if until_ns is None else until_ns
    return min(max(since, 0), LATEST + 1), min(max(until, 0), LATEST + 1)


class Cutoffs(NamedTuple):
    """What arrived before these times has expired."""

    telemetry_ns: int
    contexts_ns: int
    incidents_ns: int

    @staticmethod
    def at(now_ns: int, retention: RetentionSettings) -> "Cutoffs":
        return Cutoffs(
            now_ns - round(min(retention.raw_hours * HOUR, LATEST)),
            now_ns - round(min(retention.context_days * DAY, LATEST)),
            now_ns - round(min(retention.incident_days * DAY, LATEST)),
        )


def check_limit(limit: int) -> None:
    if not 1 <= limit <= MAX_LIMIT:
        raise BadInput(f"The limit must be from 1 to {MAX_LIMIT}, not {limit}.")


def page_of(payloads: list[bytes], limit: int) -> IncidentPage:
    """Pass one more than `limit`, if there is one: it shows that another page follows."""
    incidents = [decode(payload) for payload in payloads[:limit]]
    if len(payloads) <= limit:
        return IncidentPage(incidents, None)
    return IncidentPage(incidents, _cursor(incidents[-1].opened_ns, incidents[-1].id))


def _cursor(opened_ns: int, id: str) -> str:
    head = _CURSOR_HEAD.pack(crc32(f"{opened_ns} {id}".encode()), opened_ns)
    return urlsafe_b64encode(head + id.encode()).decode().rstrip("=")


def position_of(cursor: str) -> tuple[int, str]:
    """`opened_ns` and `id` of the incident that ended the page before."""
    try:
        packed = b64decode(cursor + "=" * (-len(cursor) % 4), altchars="-_", validate=True)
        opened_ns, id = _CURSOR_HEAD.unpack_from(packed)[1], packed[_CURSOR_HEAD.size :].decode()
        if _cursor(opened_ns, id) == cursor:
            return opened_ns, id
    except (ValueError, struct.error):
        pass
    raise BadInput("That cursor is not valid: pass the one that the last page gave, or none.")
