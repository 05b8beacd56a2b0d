"""What the summarizer makes of spans, logs and watermarks."""

import pytest

from rootward.analysis.histogram import NAMES, SECONDS
from rootward.events.telemetry import (
    LIVE,
    Batch,
    Level,
    Log,
    Logs,
    Span,
    SpanKind,
    Spans,
    SpanStatus,
    Watermark,
)
from rootward.events.windows import END, FAILED_END, START, Measure, Sequence
from rootward.settings.model import Settings
from rootward.summarizer.handler import Summarizer
from tests.support.traffic import at


def span(number, parent, start, end, service="a", operation="op", trace="t", **more):
    return Span(trace, number, parent, at(start), at(end), service, operation, **more)


def tallies(*spans, logs=()):
    summarizer = Summarizer(Settings(), 0, 1)
    summarizer.handle(Batch.of("s", Spans.of(spans), 0), 0)
    summarizer.handle(Batch.of("s", Logs.of(logs), 0), 1)
    (summary,) = summarizer.handle(Watermark("s", "x", at(1000), 0, final=True), 2)
    return list(summary.tallies.rows())


def durations(found, measure, subject):
    rows = [one for one in found if (one.measure, one.subject) == (measure, subject)]
    return [SECONDS[NAMES[one.bucket]] for one in rows for _ in range(one.number)]


def about(*seconds):
    return pytest.approx(list(seconds), rel=0.1, abs=1e-5)


def test_a_duplicate_counts_once_but_the_same_id_in_another_trace_counts():
    found = tallies(span(1, 0, 0, 1), span(1, 0, 0, 1), span(1, 0, 0, 1, trace="u"))
    assert durations(found, Measure.REQUEST, "op") == about(1, 1)


def test_self_time_subtracts_the_union_of_overlapping_children():
    found = tallies(span(1, 0, 0, 4, operation="top"), span(2, 1, 0, 2), span(3, 1, 1, 3))
    assert durations(found, Measure.SELF_TIME, "top") == about(1)


def test_a_child_that_outlasts_its_parent_leaves_no_negative_self_time():
    found = tallies(span(1, 0, 1, 2, operation="top"), span(2, 1, 0, 4))
    assert durations(found, Measure.SELF_TIME, "top") == about(0)


@pytest.mark.parametrize("skew", [0, -3, 3])
@pytest.mark.parametrize("kind", [SpanKind.CLIENT, SpanKind.UNSPECIFIED])
def test_the_gap_is_client_minus_server_whatever_the_clocks_say(skew, kind):
    server = span(3, 2, 9.2 + skew, 9.9 + skew, service="b")
    found = tallies(span(1, 0, 9, 10.5), span(2, 1, 9, 10, kind=kind), server)
    assert durations(found, Measure.GAP, "b") == about(0.3)


def test_with_one_span_a_service_the_time_around_a_child_is_self_time():
    found = tallies(span(1, 0, 0, 3), span(2, 1, 0, 3, "b", "middle"), span(3, 2, 2, 3, "c"))
    assert durations(found, Measure.SELF_TIME, "middle") == about(2)
    assert not [one for one in found if one.measure == Measure.GAP]


def test_orphans_and_cycles_are_counted():
    found = tallies(span(1, 99, 0, 1), span(2, 2, 0, 1), span(3, 4, 0, 1), span(4, 3, 0, 1))
    assert sum(one.number for one in found if one.measure == Measure.OPERATION) == 4


def test_an_error_is_the_deepest_failing_spans_own():
    failed = {"status": SpanStatus.ERROR, "message": "no row 17"}
    found = tallies(span(1, 0, 0, 2, **failed), span(2, 1, 0, 1, "b", **failed))
    own = [(one.service, one.detail) for one in found if one.measure == Measure.OWN_ERROR]
    assert own == [("b", "no row <*>")]


def test_ids_in_operation_names_make_no_new_operations():
    found = tallies(*(span(n, 0, 0, 1, operation=f"GET /v2/orders/{n}?x={n}") for n in (1, 22)))
    assert durations(found, Measure.SELF_TIME, "GET /v2/orders/<*>") == about(1, 1)


def transitions(found, sequence):
    wanted = Measure.TRANSITION, "top", sequence
    return {(t.detail, t.then) for t in found if (t.measure, t.subject, t.bucket) == wanted}


def steps(found, sequence):
    wanted = Measure.STEP, "top", sequence
    return {t.detail for t in found if (t.measure, t.subject, t.bucket) == wanted}


def test_steps_are_child_spans_with_clients_named_after_their_callee():
    found = tallies(
        span(1, 0, 0, 4, operation="top"),
        span(2, 1, 0, 1, operation="check"),
        span(3, 1, 1, 3, operation="HTTP GET"),
        span(4, 3, 1, 2, "b", "find"),
    )
    assert steps(found, Sequence.CHILD_SPANS) == {START, "a check", "b find"}
    assert transitions(found, Sequence.CHILD_SPANS) == {("b find", END)}


def test_a_spans_logs_are_a_sequence_of_their_own():
    logs = [
        Log(at(2), "a", "gave up", Level.ERROR, "t", 1),
        Log(at(1), "a", "try 1", Level.INFO, "t", 1),
        Log(at(1), "a", "of another trace", Level.INFO, "u", 1),
    ]
    found = tallies(span(1, 0, 0, 4, operation="top"), logs=logs)
    assert steps(found, Sequence.LOGS) == {START, "try <*>", "<error> gave up"}
    expected = {("try <*>", "<error> gave up"), ("<error> gave up", FAILED_END)}
    assert transitions(found, Sequence.LOGS) == expected


class Live:
    def __init__(self, **windows):
        self.summarizer = Summarizer(Settings(windows=windows), 0, 1)

    def send(self, *spans, now):
        self.summarizer.handle(Batch.of(LIVE, Spans.of(spans), at(now)), round(now))

    def beat(self, now, source="one"):
        summaries = self.summarizer.handle(Watermark(LIVE, source, at(now - 10), at(now)), now)
        rows = [row for summary in summaries for row in summary.tallies.rows()]
        return sum(row.number for row in rows if row.measure == Measure.REQUEST)


def test_late_data_and_wrong_clocks_are_counted_and_move_no_window():
    live = Live()
    live.beat(100)
    live.send(span(1, 0, 10, 11), span(2, 0, 99, 100), span(3, 0, 9000, 9001), now=101)
    assert live.summarizer.counts == {"late_rows": 1, "future_rows": 1}
    assert (live.beat(124), live.beat(125)) == (0, 1)


def test_the_slowest_gateway_holds_the_window_until_it_expires():
    live = Live()
    live.beat(100, "dead")
    live.send(span(1, 0, 99, 100), now=100)
    assert (live.beat(129), live.beat(131)) == (0, 1)


def test_the_oldest_offset_still_buffered_moves_on_as_windows_close():
    live = Live()
    live.send(span(1, 0, 99, 100), now=100)
    live.send(span(2, 0, 149, 150), now=150)
    positions = [(live.beat(now), live.summarizer.oldest_buffered())[1] for now in (160, 200, 260)]
    assert positions == [100, 150, None]


def test_a_full_buffer_sheds_and_says_so():
    live = Live(max_buffered_rows=1)
    live.send(span(1, 0, 99, 100), span(2, 0, 99, 100), now=100)
    live.send(span(3, 0, 99, 100), now=100)
    assert (live.summarizer.counts["shed_rows"], live.beat(130)) == (1, 2)


def test_a_replay_that_never_got_to_a_watermark_lets_go_of_its_buffer():
    summarizer = Summarizer(Settings(), 0, 1)
    summarizer.handle(Batch.of("replay", Spans.of([span(1, 0, 0, 1)]), at(0)), 7)
    summarizer.handle(Watermark(LIVE, "x", at(60), at(60)), 8)
    assert summarizer.oldest_buffered() == 7
    summarizer.handle(Watermark(LIVE, "x", at(4000), at(4000)), 9)
    assert summarizer.oldest_buffered() is None


def test_an_abandoned_replay_is_ended():
    summarizer = Summarizer(Settings(), 0, 1)
    summarizer.handle(Watermark("replay", "x", at(5), at(0)), 0)
    summaries = summarizer.handle(Watermark(LIVE, "x", at(4000), at(4000)), 1)
    assert [(one.stream, one.progress.final) for one in summaries] == [
        (LIVE, False),
        ("replay", True),
    ]
