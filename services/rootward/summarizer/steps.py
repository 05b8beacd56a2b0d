"""Counts, for each operation, the spans that hold a step, and those that end or fail after it.

A span's steps are its child spans and, as a separate sequence, the patterns that it logged.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from itertools import count

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.groups import Groups, Mask, Rows, mix, run_starts
from rootward.analysis.traces import Join
from rootward.events.telemetry import Level, Logs, Spans, SpanStatus
from rootward.events.windows import (
    END,
    ERROR_HANDLER,
    FAILED_END,
    FAILED_STEP,
    START,
    Measure,
    Sequence,
)
from rootward.summarizer.sheet import Ledger, Sheet, Words


def endings(sheet: Sheet, join: Join, logs: Logs) -> Words:
    """A span ends badly if it failed, or its service dealt with an error in its trace just then."""
    spans, errors = join.spans, logs.pick((logs.level >= Level.ERROR) & (logs.trace != 0))
    times: defaultdict[int, list[int]] = defaultdict(list)
    for table in (errors, spans.pick(_handles_error(spans))):
        for key, time_ns in zip(_whose(sheet, table).tolist(), table.time_ns.tolist(), strict=True):
            insort(times[key], time_ns)
    troubled = join.failed.copy()
    if times:
        own = _whose(sheet, spans)
        earliest, latest = join.reach_of(np.arange(len(spans)))
        for row in np.flatnonzero(np.isin(own, np.array(list(times), np.uint64))).tolist():
            nearby = times[int(own[row])]
            at = bisect_left(nearby, earliest[row])
            troubled[row] |= at < len(nearby) and nearby[at] <= latest[row]
    return np.where(troubled, sheet.word(FAILED_END), sheet.word(END)).astype(np.uint32)


def _whose(sheet: Sheet, table: Spans | Logs) -> NDArray[np.uint64]:
    return mix(sheet.words(table, table.trace), sheet.words(table, table.service))


def _handles_error(spans: Spans) -> Mask:
    """Where spans have no status, an error handler's span is the only sign of a failure."""
    handles: Mask = spans.status == SpanStatus.UNKNOWN
    names = spans.operation[handles]
    handles[handles] = spans.map_text(names, lambda name: bool(ERROR_HANDLER.search(name)))
    return handles


def count_span_steps(
    sheet: Sheet, ledger: Ledger, join: Join, operation: Words, end: Words
) -> None:
    spans = join.spans
    # A client span is named after what it called: "HTTP GET" alone says nothing.
    named_after = np.arange(len(spans))
    parent_of = np.full(len(spans), -1)
    parent_of[join.child] = join.parent
    client, server = join.parent[join.remote], join.child[join.remote]
    seen = (parent_of[client] >= 0) & join.reaches(parent_of[client], spans.time_ns[server])
    seen &= spans.service[client] == spans.service[parent_of[client]]
    named_after[client[seen]] = server[seen]

    source = named_after[join.child]
    step = sheet.joined(ledger.service[source], operation[source])
    step = _mark_failed(sheet, step, (join.failed | _handles_error(spans))[join.child])
    steps = join.parent, spans.start_ns[join.child], step
    _count(sheet, ledger, operation, Sequence.CHILD_SPANS, join, end, *steps)


def count_log_steps(
    sheet: Sheet,
    ledger: Ledger,
    join: Join,
    operation: Words,
    end: Words,
    logs: Logs,
    pattern: Words,
) -> None:
    position = dict(zip(join.spans.strings, count()))
    trace = logs.map_text(logs.trace, lambda text: position.get(text, 0)).astype(np.uint32)
    owner = join.find(trace, logs.span_id)
    rows = np.flatnonzero((owner >= 0) & join.reaches(owner, logs.time_ns))
    step = _mark_failed(sheet, pattern[rows], logs.level[rows] >= Level.ERROR)
    steps = owner[rows], logs.time_ns[rows], step
    _count(sheet, ledger, operation, Sequence.LOGS, join, end, *steps)


def _mark_failed(sheet: Sheet, step: Words, failed: Mask) -> Words:
    marked = step.copy()
    mark = np.full(np.count_nonzero(failed), sheet.word(FAILED_STEP.strip()), np.uint32)
    marked[failed] = sheet.joined(mark, step[failed])
    return marked


def _count(
    sheet: Sheet,
    ledger: Ledger,
    operation: Words,
    sequence: Sequence,
    join: Join,
    end: Words,
    owner: Rows,
    time_ns: NDArray[np.int64],
    step: Words,
) -> None:
    """Each step belongs to the span `owner`. Spans without steps go from start to end."""
    counted = ~join.is_answered_call & ~join.is_unanswered_call
    order = np.lexsort((time_ns, owner))
    order = order[counted[owner[order]]]
    owner, step = owner[order], step[order]
    is_first = run_starts(owner)
    following = np.where(np.roll(is_first, -1), end[owner], np.roll(step, -1))
    opening = end.copy()
    opening[owner[is_first]] = step[is_first]

    everyone = np.flatnonzero(counted)
    owner = np.concatenate((everyone, owner))
    step = np.concatenate((np.full(len(everyone), sheet.word(START)), step))
    following = np.concatenate((opening[everyone], following))
    stops = sheet.where(following, lambda text: text == END or text.startswith(FAILED_STEP))
    for measure, rows, columns in (
        (Measure.STEP, np.arange(len(step)), {"detail": step}),
        (Measure.TRANSITION, stops, {"detail": step, "then": following}),
    ):
        once = rows[Groups(owner[rows], *(one[rows] for one in columns.values())).one_of_each]
        sheet.count(
            measure,
            ledger,
            owner[once],
            subject=operation[owner[once]],
            bucket=np.full(len(once), sequence),
            **{name: column[once] for name, column in columns.items()},
        )
