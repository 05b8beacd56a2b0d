"""Turns the spans and logs of closed windows into tallies."""

from dataclasses import dataclass, replace

import numpy as np

from rootward.analysis.groups import Mask
from rootward.analysis.masking import operation_name
from rootward.analysis.masking_bulk import BulkMasker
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

    def holds(self, table: Spans | Logs) -> Mask:
        return (self.from_ns <= table.time_ns) & (table.time_ns < self.through_ns)


def tally(spans: Spans, logs: Logs, closing: Closing, reach: Reach, masker: BulkMasker) -> Tallies:
    """The tables also hold what lies within reach of the windows, to be joined but not counted."""
    spans, logs = _bearing_on(closing, spans, logs)
    # Trace ids come first and in order, so that the least word is the least trace id.
    sheet = Sheet(sorted({*spans.distinct(spans.trace), *logs.distinct(logs.trace)}))
    join = Join(spans, reach)
    spans = join.spans
    span_ledger, log_ledger = _ledger(sheet, spans, closing), _ledger(sheet, logs, closing)
    pattern = logs.body
    if len(logs):
        pattern, level = count_logs(sheet, log_ledger, logs, masker)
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


def _bearing_on(closing: Closing, spans: Spans, logs: Logs) -> tuple[Spans, Logs]:
    """Half of what lies within reach belongs to traces that have no span in the windows."""
    traces = spans.trace[closing.holds(spans)]
    is_wanted = np.zeros(len(spans.strings), bool)
    is_wanted[traces] = True
    if len(logs):
        in_trace = logs.map_text(logs.trace, set(spans.distinct(traces)).__contains__) != 0
        logs = logs.pick(in_trace | closing.holds(logs))
    return spans.pick(is_wanted[spans.trace]), logs


def _ledger(sheet: Sheet, table: Spans | Logs, closing: Closing) -> Ledger:
    return Ledger(
        due=closing.holds(table),
        window_ns=table.time_ns // closing.length_ns * closing.length_ns,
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
