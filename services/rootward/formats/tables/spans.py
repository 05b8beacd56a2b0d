"""A table with a row for each span."""

import re
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from rootward.errors import BadInput
from rootward.events.telemetry import SpanKind, Spans, SpanStatus
from rootward.formats.names import UNKNOWN_SERVICE, trace_text
from rootward.formats.tables.clocks import BAD, Clock, Times
from rootward.formats.tables.durations import Durations
from rootward.formats.tables.header import Role
from rootward.formats.tables.identity import NAMING_ROLES, each, origin, span_numbers, texts
from rootward.formats.tables.numbers import is_gap
from rootward.formats.tables.sheet import Chunk, Sheet
from rootward.times import LATEST

_NEEDED = {
    "trace_id": (Role.TRACE,),
    "span_id": (Role.SPAN,),
    "start_time": (Role.START, Role.TIME),
    "duration or end_time": (Role.DURATION, Role.END),
    "service or pod": NAMING_ROLES,
}
_KINDS = {spelling: kind for kind in SpanKind for spelling in (kind.name, str(kind.value))}
_FAILURE = re.compile(
    r"(?<!no[_ ])(?<!no)err|fail|(?<!de)fault|timeout|deadline|unavailable|internal|exhausted"
)
_NO_ERROR = frozenset({"false", "f", "no", "n", "0", "0.0", "0,0", "ok"})


def _kind(cell: str) -> int:
    return _KINDS.get(cell.strip().upper().removeprefix("SPAN_KIND_"), SpanKind.UNSPECIFIED)


def _status_failed(cell: str) -> bool:
    """OTLP's error is 2, gRPC's failures are 2 to 16, and HTTP's are 500 and up."""
    text = cell.strip().lower()
    code = text.replace(",", ".").partition(" ")[0].removesuffix(".0")
    if code.isascii() and code.isdigit() and len(code) <= 3:
        return 2 <= int(code) <= 16 or 500 <= int(code) <= 599
    return bool(_FAILURE.search(text))


def _flag_failed(cell: str) -> bool:
    return not is_gap(cell) and cell.strip().lower() not in _NO_ERROR


class SpanTable:
    read_as = "CSV spans"

    def __init__(self, sheet: Sheet, zone: tzinfo) -> None:
        self._header = header = sheet.header
        if missing := [name for name, roles in _NEEDED.items() if not header.has(*roles)]:
            raise BadInput(f"looks like spans, but has no column {', and no '.join(missing)}")
        self._start = Clock(sheet, header.all(Role.START) or header.all(Role.TIME), zone)
        self._end = Clock(sheet, header.all(Role.END), zone) if header.has(Role.END) else None
        self._durations = None
        if (column := header.first(Role.DURATION)) is not None:
            try:
                self._durations = Durations(sheet, column, self._start, self._end)
            except BadInput:
                if self._end is None:
                    raise
        self.notes = self._durations.notes if self._durations else ()
        if not header.has(Role.PARENT):
            self.notes += ("there is no parent_id column, so calls between services are unknown",)

    def read(self, chunk: Chunk) -> Spans:
        header = self._header
        starts, ends = self._interval(chunk)
        traces = each(trace_text, chunk.columns[header.all(Role.TRACE)[0]])
        ids = span_numbers(chunk.columns[header.all(Role.SPAN)[0]])
        if not all(traces) or not ids.all():
            for row, (trace, span) in enumerate(zip(traces, ids, strict=True)):
                if not trace or not span:
                    chunk.reject(row, f"has no {'span' if trace else 'trace'} id")
        parent, kind = header.first(Role.PARENT), header.first(Role.KIND)
        spans = Spans.from_columns(
            len(chunk),
            trace=traces,
            span_id=ids,
            parent_id=0 if parent is None else span_numbers(chunk.columns[parent]),
            start_ns=starts,
            time_ns=ends,
            operation=texts(chunk, header.first(Role.OPERATION, Role.NAME)),
            kind=0 if kind is None else each(_kind, chunk.columns[kind]),
            status=self._statuses(chunk),
            message=texts(chunk, header.first(Role.STATUS_MESSAGE)),
            peer=texts(chunk, header.first(Role.PEER)),
            **origin(header, chunk, UNKNOWN_SERVICE),
        )
        return spans.take(chunk.accepted()) if chunk.problems else spans

    def _interval(self, chunk: Chunk) -> tuple[Times, Times]:
        """Any two of start, end and duration will do."""
        starts = self._start.times(chunk.columns)
        ends = self._end.times(chunk.columns) if self._end else np.full(len(chunk), BAD)
        unsure = (starts == BAD) | (ends < starts)
        # Times in whole seconds say less about a span's length than its duration does.
        coarse = self._end is not None and self._end.finest.unit > 1000
        if self._durations and (coarse or unsure.any()):
            lengths = self._durations.lengths(chunk)
            known = lengths != BAD
            starts = np.where(known & (starts == BAD) & (ends >= lengths), ends - lengths, starts)
            usable = known & (starts != BAD) & (lengths <= LATEST - starts)
            ends = np.where(usable & (unsure | coarse), starts + lengths, ends)
        self._start.reject(chunk, starts == BAD)
        if self._end:
            self._end.reject(chunk, ends == BAD)
        for row in np.flatnonzero(ends < starts).tolist():
            if self._end or not self._durations:
                chunk.reject(row, "ends before it starts")
            elif lengths[row] == BAD:
                chunk.reject(row, self._durations.complaint(chunk, row))
            else:
                chunk.reject(row, "ends after the year 2200")
        return starts, ends

    def _statuses(self, chunk: Chunk) -> NDArray[np.int64] | int:
        verdicts = [
            each(failed, chunk.columns[column])
            for role, failed in ((Role.STATUS, _status_failed), (Role.ERROR, _flag_failed))
            for column in self._header.all(role)
        ]
        if not verdicts:
            return SpanStatus.UNKNOWN
        return np.where(np.any(verdicts, axis=0), SpanStatus.ERROR, SpanStatus.OK)
