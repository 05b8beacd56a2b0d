"""Holds one stream's telemetry in memory until no open window can need it."""

from collections import defaultdict
from typing import Any, NamedTuple, TypeVar

from rootward.events.telemetry import Logs, Metrics, Spans, Telemetry

Kind = TypeVar("Kind", Spans, Logs, Metrics)


class _Batch(NamedTuple):
    offset: int
    size: int
    last_ns: int
    joins: bool


class Buffer:
    """Batches are small, and each is read for several windows. So they are merged, once."""

    def __init__(self) -> None:
        self._batches: dict[str, _Batch] = {}
        self._fresh: defaultdict[type[Telemetry], list[Any]] = defaultdict(list)
        self._merged: list[Telemetry] = []
        self.size = 0

    def __contains__(self, batch_id: str) -> bool:
        return batch_id in self._batches

    def add(self, batch_id: str, offset: int, rows: Telemetry) -> None:
        self._batches[batch_id] = _Batch(offset, len(rows), rows.extent[1], _joins(rows))
        self._fresh[type(rows)].append(rows)
        self.size += len(rows)

    def between(self, kind: type[Kind], from_ns: int, before_ns: int) -> Kind:
        """In the order of arrival."""
        tables = []
        for rows in self._tables(kind):
            first_ns, last_ns = rows.extent
            if from_ns <= first_ns and last_ns < before_ns:
                tables.append(rows)
            elif last_ns >= from_ns and first_ns < before_ns:
                tables.append(rows.take((from_ns <= rows.time_ns) & (rows.time_ns < before_ns)))
        return kind.concat(tables)

    def earliest_start(self, ending_from_ns: int) -> int:
        """When the oldest span began that has not been counted yet."""
        return min(
            (
                int(spans.start_ns[spans.time_ns >= ending_from_ns].min())
                for spans in self._tables(Spans)
                if spans.extent[1] >= ending_from_ns
            ),
            default=ending_from_ns,
        )

    def release(self, closed_ns: int, back_ns: int) -> None:
        """What is part of a trace stays `back_ns` longer, for a parent that has yet to end."""
        needed_ns = {False: closed_ns, True: closed_ns - back_ns}
        self._batches = {
            batch_id: batch
            for batch_id, batch in self._batches.items()
            if batch.last_ns >= needed_ns[batch.joins]
        }
        self._merged = [rows for rows in self._merged if rows.extent[1] >= needed_ns[_joins(rows)]]
        self.size = sum(batch.size for batch in self._batches.values())

    def oldest_offset(self) -> int | None:
        return next((batch.offset for batch in self._batches.values()), None)

    def _tables(self, kind: type[Kind]) -> list[Kind]:
        if fresh := self._fresh.pop(kind, None):
            self._merged.append(kind.concat(fresh) if fresh[1:] else fresh[0])
        return [rows for rows in self._merged if isinstance(rows, kind)]


def _joins(rows: Telemetry) -> bool:
    return isinstance(rows, Spans) or (isinstance(rows, Logs) and bool(rows.trace.any()))
