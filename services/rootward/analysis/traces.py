"""Joins spans to their parents, without a loop over spans.

A span sees only relatives within a fixed reach of its own end. What is worked out for it is
therefore the same however the stream was cut into batches, partitions and watermarks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.groups import Mask, Rows, mix, run_starts
from rootward.events.telemetry import SpanKind, Spans, SpanStatus


@dataclass(frozen=True)
class Reach:
    skew_ns: int  # how far a relative may lie outside a span
    back_ns: int  # how long before a span's end its children are still known


class Join:
    """The spans, each once and in order of their ends, and how they are related."""

    def __init__(self, spans: Spans, reach: Reach) -> None:
        by_end = np.lexsort((spans.span_id, spans.time_ns))
        self._keys, first = np.unique(mix(spans.trace, spans.span_id)[by_end], return_index=True)
        kept = np.sort(first)
        self._row_of_key = np.searchsorted(kept, first)
        self.spans = spans = spans.pick(by_end[kept])
        self._reach = reach
        self.duration = np.maximum(spans.time_ns - spans.start_ns, 0)
        self.failed: Mask = spans.status == SpanStatus.ERROR

        found = self.find(spans.trace, spans.parent_id)
        linked = np.flatnonzero((found >= 0) & (spans.parent_id != spans.span_id))
        self._parent_is_near = np.zeros(len(spans), bool)
        self._parent_is_near[linked] = (
            np.abs(spans.time_ns[found[linked]] - spans.time_ns[linked]) <= reach.skew_ns
        )
        self._parent_is_local = spans.service[found] == spans.service
        # Each parent and child that are within reach: the same position in both arrays.
        self.child: Rows = linked[self.reaches(found[linked], spans.time_ns[linked])]
        self.parent: Rows = found[self.child]
        self.remote: Mask = ~self._parent_is_local[self.child]

    def find(self, trace: NDArray[np.uint32], span_id: NDArray[np.uint64]) -> Rows:
        """The row of each span, or -1."""
        if not len(self._keys):
            return np.full(len(trace), -1)
        wanted = mix(trace, span_id)
        at = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
        return np.where((self._keys[at] == wanted) & (span_id != 0), self._row_of_key[at], -1)

    def reach_of(self, rows: Rows) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The earliest and the latest time of what may be joined to each span."""
        start, end, reach = self.spans.start_ns[rows], self.spans.time_ns[rows], self._reach
        return np.maximum(start - reach.skew_ns, end - reach.back_ns), end + reach.skew_ns

    def reaches(self, rows: Rows, time_ns: NDArray[np.int64]) -> Mask:
        earliest, latest = self.reach_of(rows)
        return (earliest <= time_ns) & (time_ns <= latest)

    def count_children(self, which: Mask | None = None) -> Rows:
        parents = self.parent if which is None else self.parent[which]
        return np.bincount(parents, minlength=len(self.spans))

    @cached_property
    def is_request(self) -> Mask:
        """Spans by which a request enters its service."""
        kind = self.spans.kind
        inside = self._parent_is_near & self._parent_is_local
        said: Mask = (kind == SpanKind.SERVER) | (kind == SpanKind.CONSUMER)
        # SDKs mark a span internal unless told otherwise, also at the edge of a service.
        at_edge = (self.spans.parent_id == 0) | (self._parent_is_near & ~self._parent_is_local)
        guessed: Mask = (kind == SpanKind.UNSPECIFIED) & ~inside
        guessed |= (kind == SpanKind.INTERNAL) & at_edge
        return said | guessed

    @cached_property
    def _has_one_remote_child(self) -> Mask:
        only: Mask = (self.count_children() == 1) & (self.count_children(self.remote) == 1)
        return only

    @cached_property
    def is_answered_call(self) -> Mask:
        """Client spans, with their server's span as the only child.

        Without span kinds, a service's entry span does not count: where each service writes a
        single span, the time around the child is its own work and not the network's.
        """
        kind = self.spans.kind
        guessed = (kind == SpanKind.UNSPECIFIED) & ~self.is_request
        answered: Mask = self._has_one_remote_child & ((kind == SpanKind.CLIENT) | guessed)
        return answered

    @cached_property
    def is_unanswered_call(self) -> Mask:
        """Calls to a peer that wrote no span: a database, an outside API or a dead service."""
        unanswered: Mask = (self.spans.peer != 0) & (self.count_children() == 0)
        return unanswered

    @cached_property
    def has_self_time(self) -> Mask:
        """Not calls, spans that might be calls, or spans that outlasted their children's wait."""
        spans = self.spans
        unsure = (spans.kind == SpanKind.UNSPECIFIED) & (spans.parent_id != 0)
        unsure &= ~self._parent_is_near & self._has_one_remote_child
        calls: Mask = self.is_answered_call | self.is_unanswered_call | unsure
        return np.asarray(~calls & (self.duration < self._reach.back_ns))

    def call_sites(self) -> tuple[Rows, Rows, Rows]:
        """Spans near a local parent, that parent, and how many of its children began earlier."""
        spans, near = self.spans, self._parent_is_near & self._parent_is_local
        inside = ~self.remote & (spans.time_ns[self.child] <= spans.time_ns[self.parent])
        child, parent = self.child[inside], self.parent[inside]
        order = np.lexsort((spans.start_ns[child], parent))
        child, parent = child[order], parent[order]
        position = np.arange(len(child))
        earlier = position - np.maximum.accumulate(np.where(run_starts(parent), position, 0))
        return child[near[child]], parent[near[child]], earlier[near[child]]

    def self_time(self) -> Rows:
        """Duration minus the union of the children, which may overlap."""
        spans, parent, child = self.spans, self.parent, self.child
        length = np.minimum(self.duration, self._reach.back_ns)[parent]
        child_length = np.minimum(self.duration[child], length)
        start = spans.start_ns[child] - spans.start_ns[parent]
        # Another host's clock may be off, so its span is moved inside the parent, not cut.
        moved = np.clip(start, 0, length - child_length)
        end = np.where(
            self.remote, moved + child_length, np.clip(start + self.duration[child], 0, length)
        )
        start = np.where(self.remote, moved, np.clip(start, 0, length))
        # Giving each parent its own stretch of one long axis lets a single sweep do them all.
        stretch = parent * (self._reach.back_ns + 1)
        order = np.argsort(start + stretch)
        start, end = (start + stretch)[order], (end + stretch)[order]
        covered_to = np.concatenate(([0], np.maximum.accumulate(end)[:-1]))
        added = np.maximum(end - np.maximum(start, covered_to[: len(start)]), 0)
        busy = np.bincount(parent[order], added, len(spans)).astype(np.int64)
        return np.asarray(np.maximum(self.duration - busy, 0))
