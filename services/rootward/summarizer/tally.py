"""Turns the spans and logs of closed windows into tallies."""

from dataclasses import dataclass, replace

import numpy as np

from rootward.analysis.masking import operation_name
from rootward.analysis.traces import Join, Reach
from rootward.events.telemetry import Logs, Spans
from rootward.events.windows import Measure, Tallies
from rootward.summarizer.logs import count_logs
from rootward.summarizer.sheet import Ledger, Sheet
from rootward.summarizer.spans import count_spans
from rootward.summarizer.steps import count_log_steps, count_span_steps, endings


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
    pattern = logs.body
    if len(logs):
        pattern, level = count_logs(sheet, log_ledger, logs)
        logs = replace(logs, level=level)
        _count_placements(sheet, log_ledger, logs)
    if len(spans):
        operation = sheet.words(spans, spans.operation, operation_name)
        end = endings(sheet, join, logs)
        count_spans(sheet, span_ledger, join, operation)
        count_span_steps(sheet, span_ledger, join, operation, end)
        _count_placements(sheet, span_ledger, spans)
        if logs.span_id.any():
            count_log_steps(sheet, span_ledger, join, operation, end, logs, pattern)
    return sheet.tallies()


def _ledger(sheet: Sheet, table: Spans | Logs, closing: Closing) -> Ledger:
    time_ns = table.time_ns
    return Ledger(
        due=(closing.from_ns <= time_ns) & (time_ns < closing.through_ns),
        window_ns=time_ns - time_ns % closing.length_ns,
        service=sheet.words(table, table.service),
        trace=sheet.words(table, table.trace),
    )


def _count_placements(sheet: Sheet, ledger: Ledger, table: Spans | Logs) -> None:
    rows = np.flatnonzero((table.node != 0) | (table.namespace != 0))
    sheet.count(
        Measure.PLACEMENT,
        ledger,
        rows,
        subject=sheet.words(table, table.node[rows]),
        detail=sheet.words(table, table.namespace[rows]),
        instance=sheet.words(table, table.instance[rows]),
    )
