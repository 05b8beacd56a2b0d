"""Where traces first fail and where they spend their time; and one trace as a tree."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rootward.analysis.groups import Mask, Rows, run_starts
from rootward.analysis.masking import operation_name
from rootward.analysis.traces import Join, Reach
from rootward.events.probes import Culprit, FindTraces
from rootward.events.telemetry import Span, Spans, SpanStatus
from rootward.probe.reading import Reading, cut
from rootward.settings.model import Settings
from rootward.times import LATEST, MILLISECOND, SECOND, nanoseconds

_MAX_CULPRITS = 5  # of each sort
_MAX_DEPTH = 64
_MAX_TREE_SPANS = 1000
_MAX_NAME = 253
_MAX_MESSAGE = 2000


def one_trace(spans: Spans, settings: Settings) -> Reading:
    if not len(spans):
        return Reading(summary=["No such trace is stored."])
    join = _joined(spans, settings)
    culprits = _culprits(join, np.ones(len(join.spans), bool), settings)
    more = f"Shows {_MAX_TREE_SPANS} of {len(spans)} spans."
    return Reading(
        summary=list(map(_sentence, culprits)),
        lines=list(_tree(join.spans))[:_MAX_TREE_SPANS],
        gaps=[more] if len(spans) > _MAX_TREE_SPANS else [],
        culprits=culprits,
    )


def many_traces(spans: Spans, from_ns: int, step: FindTraces, settings: Settings) -> Reading:
    """`spans` are all that ended from `from_ns` on."""
    is_asked = (step.since_ns <= spans.time_ns) & (spans.time_ns < step.until_ns)
    if step.service:
        # A service that is down, or writes no spans, is known only as its callers' peer.
        is_asked &= (spans.map_text(spans.service, step.service.__eq__) == 1) | (
            spans.map_text(spans.peer, lambda peer: peer.partition(":")[0] == step.service) == 1
        )
    # One that began earlier may have lost its first spans, whose parents would take the blame.
    traces = np.setdiff1d(spans.trace[is_asked], spans.trace[spans.start_ns < from_ns])
    if not len(traces):
        return Reading(summary=["No stored trace matches."])
    join = _joined(spans, settings)
    chosen = np.isin(join.spans.trace, traces)
    culprits = _culprits(join, chosen, settings)
    failed = len(np.unique(join.spans.trace[chosen & join.failed]))
    summary = [f"Of {len(traces)} traces, {failed} hold a failure.", *map(_sentence, culprits)]
    example = join.spans.strings.index(culprits[0].example) if culprits else traces[-1]
    tree = list(_tree(join.spans.pick(join.spans.trace == example)))[:_MAX_TREE_SPANS]
    lines = [f"trace {join.spans.strings[example][:_MAX_NAME]}", *tree]
    return Reading(summary=summary, lines=lines, culprits=culprits)


def _joined(spans: Spans, settings: Settings) -> Join:
    windows = settings.windows
    return Join(spans, Reach(nanoseconds(windows.skew_s), nanoseconds(windows.trace_s)))


def _culprits(join: Join, chosen: Mask, settings: Settings) -> list[Culprit]:
    total = len(np.unique(join.spans.trace[chosen]))
    slow_ns = round(min(settings.probe.slow_trace_ms * MILLISECOND, LATEST))
    return [
        *_grouped(join, _first_failures(join, chosen), None, total),
        *_grouped(join, *_time_holders(join, chosen, slow_ns), total),
    ]


def _first_failures(join: Join, chosen: Mask) -> Rows:
    """In each trace the deepest failing span, and of several the first to end."""
    depth = np.zeros(len(join.spans), np.int64)
    for _ in range(_MAX_DEPTH):
        below = depth[join.parent] + 1
        if np.array_equal(depth[join.child], below):
            break
        depth[join.child] = below
    rows = np.flatnonzero(chosen & join.failed)
    return _first_of_each_trace(join, rows[np.argsort(-depth[rows], kind="stable")])


def _time_holders(join: Join, chosen: Mask, slow_ns: int) -> tuple[Rows, Rows]:
    """In each slow trace, a span of the operation with the most time of its own, and that time."""
    spans = join.spans
    rows = np.flatnonzero(np.isin(spans.trace, spans.trace[chosen & (join.duration > slow_ns)]))
    operation = spans.map_text(spans.operation, lambda name: hash(operation_name(name)))
    # Added up, so that a hundred quick queries outweigh one middling step.
    alike = np.stack([spans.trace, spans.service, spans.peer, operation], axis=1)[rows]
    _, first, group = np.unique(alike, axis=0, return_index=True, return_inverse=True)
    held = np.zeros(len(spans), np.int64)
    held[rows[first]] = np.bincount(group.ravel(), join.self_time()[rows], len(first))
    return _first_of_each_trace(join, rows[np.argsort(-held[rows], kind="stable")]), held


def _first_of_each_trace(join: Join, rows: Rows) -> Rows:
    """In order of their ends."""
    rows = rows[np.argsort(join.spans.trace[rows], kind="stable")]
    return np.sort(rows[run_starts(join.spans.trace[rows])])


def _grouped(join: Join, rows: Rows, held_ns: Rows | None, total: int) -> list[Culprit]:
    groups: defaultdict[tuple[str, ...], list[tuple[int, Span]]] = defaultdict(list)
    for row, span in zip(rows.tolist(), join.spans.pick(rows).rows(), strict=True):
        peer = span.peer if join.is_unanswered_call[row] else ""
        names = span.service, operation_name(span.operation), peer
        groups[tuple(name[:_MAX_NAME] for name in names)].append((row, span))

    def culprit(names: tuple[str, ...], members: list[tuple[int, Span]]) -> Culprit:
        service, operation, peer = names
        first, message, seconds = members[0][1], "", 0.0
        if held_ns is None:
            first = next((span for _, span in members if span.message), first)
            message = cut(first.message, _MAX_MESSAGE)
        else:
            seconds = float(np.median(held_ns[[row for row, _ in members]])) / SECOND
        began_ns = members[0][1].time_ns
        return Culprit(
            service, operation, len(members), total, peer, message, seconds, first.trace, began_ns
        )

    culprits = [culprit(names, members) for names, members in groups.items()]
    return sorted(culprits, key=lambda one: -one.traces * (one.seconds or 1))[:_MAX_CULPRITS]


def _sentence(culprit: Culprit) -> str:
    where = f"{culprit.service} {culprit.operation}"
    where += f", calling {culprit.peer}" if culprit.peer else ""
    if culprit.seconds:
        return f"{culprit.traces} slow, with {culprit.seconds:.3f} s in {where}"
    return f"{culprit.traces} first failed in {where}: {culprit.message}".removesuffix(": ")


def _tree(spans: Spans) -> Iterator[str]:
    """Indented with dots, which compression keeps. A span whose parent is missing is a root."""
    rows: list[Span] = sorted(spans.rows(), key=lambda span: span.start_ns)
    ids, seen = {span.span_id for span in rows}, set[int]()
    children: defaultdict[int, list[Span]] = defaultdict(list)
    for span in rows:
        children[span.parent_id].append(span)
    # The others come last, for the sake of spans that are their own ancestors.
    waiting = [(0, span) for span in sorted(rows, key=lambda span: span.parent_id in ids)][::-1]
    while waiting:
        depth, span = waiting.pop()
        if span.span_id not in seen:
            seen.add(span.span_id)
            yield ". " * min(depth, _MAX_DEPTH) + _span_line(span)
            waiting += ((depth + 1, child) for child in reversed(children[span.span_id]))


def _span_line(span: Span) -> str:
    line = f"{span.service} {span.operation}" + (f" -> {span.peer}" if span.peer else "")
    line += f" {(span.time_ns - span.start_ns) / MILLISECOND:.0f} ms"
    line += f" failed: {span.message}" if span.status == SpanStatus.ERROR else ""
    return cut(" ".join(line.split()).removesuffix(":"), _MAX_MESSAGE)
