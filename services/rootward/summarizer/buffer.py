"""Holds one stream's telemetry in memory until no open window can need it."""

from typing import NamedTuple, TypeVar

from rootward.events.telemetry import Logs, Metrics, Spans, Telemetry

Kind = TypeVar("Kind", Spans, Logs, Metrics)


class _Held(NamedTuple):
    offset: int
    rows: Telemetry
    first_ns: int
    last_ns: int
    joins: bool


class Buffer:
    def __init__(self) -> None:
        self._held: dict[str, _Held] = {}
        self.size = 0

    def __contains__(self, batch_id: str) -> bool:
        return batch_id in self._held

    def add(self, batch_id: str, offset: int, rows: Telemetry) -> None:
        joins = not isinstance(rows, Metrics) and bool(rows.trace.any())
        first_ns, last_ns = int(rows.time_ns.min()), int(rows.time_ns.max())
        self._held[batch_id] = _Held(offset, rows, first_ns, last_ns, joins)
        self.size += len(rows)

    def between(self, kind: type[Kind], from_ns: int, before_ns: int) -> Kind:
        """In the order of arrival."""
        tables = []
        for held in self._held.values():
            rows = held.rows
            if isinstance(rows, kind) and held.last_ns >= from_ns and held.first_ns < before_ns:
                whole = from_ns <= held.first_ns and held.last_ns < before_ns
                inside = (from_ns <= rows.time_ns) & (rows.time_ns < before_ns)
                tables.append(rows if whole else rows.take(inside))
        return kind.concat(tables)

    def earliest_start(self, ending_from_ns: int) -> int:
        """When the oldest span began that has not been counted yet."""
        return min(
            (
                int(held.rows.start_ns[held.rows.time_ns >= ending_from_ns].min())
                for held in self._held.values()
                if isinstance(held.rows, Spans) and held.last_ns >= ending_from_ns
            ),
            default=ending_from_ns,
        )

    def release(self, closed_ns: int, back_ns: int) -> None:
        """What is part of a trace stays `back_ns` longer, for a parent that has yet to end."""
        self._held = {
            batch_id: held
            for batch_id, held in self._held.items()
            if held.last_ns >= closed_ns - (back_ns if held.joins else 0)
        }
        self.size = sum(len(held.rows) for held in self._held.values())

    def oldest_offset(self) -> int | None:
        return next((held.offset for held in self._held.values()), None)
