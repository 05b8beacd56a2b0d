"""Turns the spans and logs of closed windows into tallies."""

from dataclasses import dataclass

import numpy as np

from rootward.analysis.histogram import bucket_of
from rootward.analysis.masking import log_pattern, operation_name
from rootward.analysis.traces import Join, Reach
from rootward.events.telemetry import Logs, Spans, SpanStatus
from rootward.events.windows import Measure, Tallies
from rootward.summarizer.sheet import Ledger, Sheet, Words
from rootward.summarizer.steps import count_log_steps, count_span_steps


@dataclass(frozen=True)
class Closing:
    """The windows from `from_ns` up to `through_ns`."""

    from_ns: int
    through_ns: int
    length_ns: int


def tally(spans: Spans, logs: Logs, closing: Closing, reach: Reach) -> Tallies:
    """The tables also hold what lies within reach of the windows, to be joined but not counted."""
    sheet, join = Sheet(), Join(spans, reach)
    spans = join.spans
    for trace in sorted({*spans.distinct(spans.trace), *logs.distinct(logs.trace)}):
        sheet.word(trace)  # so that the least word is the least trace id
    span_ledger, log_ledger = _ledger(sheet, spans, closing), _ledger(sheet, logs, closing)
    if len(spans):
        operation = sheet.words(spans, spans.operation, operation_name)
        message = sheet.words(spans, spans.message, log_pattern)
        _count_requests(sheet, span_ledger, join)
        _count_operations(sheet, span_ledger, join, operation, message)
        _count_calls(sheet, span_ledger, join, message)
        count_span_steps(sheet, span_ledger, join, operation)
        _count_placements(sheet, span_ledger, spans)
    if len(logs):
        pattern = sheet.words(logs, logs.body, log_pattern)
        rows = np.arange(len(logs))
        sheet.count(Measure.LOG, log_ledger, rows, subject=pattern, bucket=logs.level)
        _count_placements(sheet, log_ledger, logs)
        if len(spans):
            count_log_steps(sheet, span_ledger, join, operation, logs, pattern)
    return sheet.tallies()


def _ledger(sheet: Sheet, table: Spans | Logs, closing: Closing) -> Ledger:
    time_ns = table.time_ns
    return Ledger(
        due=(closing.from_ns <= time_ns) & (time_ns < closing.through_ns),
        window_ns=time_ns - time_ns % closing.length_ns,
        service=sheet.words(table, table.service),
        trace=sheet.words(table, table.trace),
    )


def _count_requests(sheet: Sheet, ledger: Ledger, join: Join) -> None:
    spans = join.spans
    instance = sheet.words(spans, spans.instance)
    rows = np.flatnonzero(join.is_request)
    duration = bucket_of(join.duration[rows])
    sheet.count(Measure.REQUEST, ledger, rows, subject=instance[rows], bucket=duration)
    failed = rows[join.failed[rows]]
    sheet.count(Measure.FAILED_REQUEST, ledger, failed, subject=instance[failed])
    sheet.count(Measure.UNKNOWN_REQUEST, ledger, rows[spans.status[rows] == SpanStatus.UNKNOWN])


def _count_operations(
    sheet: Sheet, ledger: Ledger, join: Join, operation: Words, message: Words
) -> None:
    rows = np.flatnonzero(~join.is_answered_call & ~join.is_unanswered_call)
    sheet.count(Measure.OPERATION, ledger, rows, subject=operation[rows])
    own = rows[(join.failed & (join.count_children(join.failed[join.child]) == 0))[rows]]
    sheet.count(Measure.OWN_ERROR, ledger, own, subject=operation[own], detail=message[own])
    timed = np.flatnonzero(join.has_self_time)
    self_time = bucket_of(join.self_time()[timed])
    sheet.count(Measure.SELF_TIME, ledger, timed, subject=operation[timed], bucket=self_time)


def _count_calls(sheet: Sheet, ledger: Ledger, join: Join, message: Words) -> None:
    spans = join.spans
    peer = sheet.words(spans, spans.peer)
    caller, callee = join.parent[join.remote], join.child[join.remote]
    name = ledger.service[callee]
    duration = bucket_of(join.duration[callee])
    sheet.count(Measure.CALL, ledger, caller, subject=name, detail=peer[caller], bucket=duration)

    paired = join.is_answered_call[caller]
    client, server, name = caller[paired], callee[paired], name[paired]
    gap = bucket_of(join.duration[client] - join.duration[server])
    instance = sheet.words(spans, spans.instance[server])
    sheet.count(Measure.GAP, ledger, client, subject=name, detail=instance, bucket=gap)
    lost = join.failed[client] & ~join.failed[server]
    rows = client[lost]
    sheet.count(
        Measure.LOST_CALL, ledger, rows, subject=name[lost], detail=peer[rows], then=message[rows]
    )

    rows = np.flatnonzero(join.is_unanswered_call)
    duration = bucket_of(join.duration[rows])
    sheet.count(Measure.CALL, ledger, rows, detail=peer[rows], bucket=duration)
    rows = rows[join.failed[rows]]
    sheet.count(Measure.LOST_CALL, ledger, rows, detail=peer[rows], then=message[rows])


def _count_placements(sheet: Sheet, ledger: Ledger, table: Spans | Logs) -> None:
    rows = np.flatnonzero((table.node != 0) | (table.namespace != 0))
    sheet.count(
        Measure.PLACEMENT,
        ledger,
        rows,
        subject=sheet.words(table, table.instance[rows]),
        detail=sheet.words(table, table.node[rows]),
        then=sheet.words(table, table.namespace[rows]),
    )
