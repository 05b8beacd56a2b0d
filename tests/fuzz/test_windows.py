"""However telemetry arrives, each row is counted once: in its window, or as late."""

import random
from collections import Counter

import pytest

from rootward.events.telemetry import Batch, Log, Logs, Metric, Metrics, Span, Spans, Watermark
from rootward.events.windows import Measure
from rootward.settings.model import Settings
from rootward.summarizer.handler import Summarizer
from rootward.times import SECOND, nanoseconds
from tests.support.files import T0

LAST_NS = T0 + 100 * SECOND


def arrivals(chance):
    """Batches, some sent again, between watermarks that some of their rows lag behind."""
    batches = []
    for number in range(1, 41):
        now = T0 + 2 * number * SECOND
        # Half lie on a window's edge, or just beside it.
        times = [
            now + chance.randint(-30, 30) * SECOND // 2 + chance.choice([0, -1, 1, 10**7, 10**8])
            for _ in range(chance.randint(1, 4))
        ]
        service = chance.choice("ab")
        spans = [
            Span(f"{number}.{at}", 1, 0, time - chance.randrange(9 * SECOND), time, service, "get")
            for at, time in enumerate(times)
        ]
        logs = [Log(time, service, f"line {at}") for at, time in enumerate(times)]
        points = [Metric(time, service, f"m{at}", 1) for at, time in enumerate(times)]
        table = chance.choice([Spans.of(spans), Logs.of(logs), Metrics.of(points)])
        batches.append(Batch.of("s", table, 0, number))
        yield batches[-1]
        if chance.random() < 0.3:
            yield chance.choice(batches)
        if chance.random() < 0.4:
            yield Watermark("s", "source", now - chance.randrange(5 * SECOND), 0)
    yield Watermark("s", "source", LAST_NS, 0, final=True)


def counted_in(summary, length_ns):
    found = Counter()
    kinds = {Measure.REQUEST: Spans, Measure.LOG: Logs}
    for row in summary.tallies.rows():
        if row.measure in kinds:
            found[kinds[row.measure], row.service, row.window_ns] += row.number
    for point in summary.metrics.rows():
        found[Metrics, point.service, point.time_ns - point.time_ns % length_ns] += 1
    return found


@pytest.mark.parametrize("length_s", [0.5, 7.5, 10, 60])
@pytest.mark.parametrize("seed", range(5))
def test_each_row_is_counted_once(seed, length_s):
    settings, length_ns = Settings(windows={"length_s": length_s}), nanoseconds(length_s)
    summarizer = Summarizer(settings, 0, 1)
    expected, found, seen, closed_ns, late = Counter(), Counter(), set(), 0, 0
    for offset, event in enumerate(arrivals(random.Random(f"{seed} {length_s}"))):
        if isinstance(event, Batch) and event.id not in seen:
            seen.add(event.id)
            for row in event.rows.rows():
                window_ns = row.time_ns - row.time_ns % length_ns
                late += window_ns < closed_ns
                expected[type(event.rows), row.service, window_ns] += window_ns >= closed_ns
        for summary in summarizer.handle(event, offset):
            counted, through_ns = counted_in(summary, length_ns), summary.progress.through_ns
            assert all(closed_ns <= window_ns < through_ns for *_, window_ns in counted)
            assert through_ns % length_ns == 0
            assert event.final or closed_ns < through_ns <= event.time_ns
            found, closed_ns = found + counted, through_ns
    assert found == expected
    assert summarizer.counts["late_rows"] >= late  # which also counts those that came again
    assert closed_ns >= LAST_NS
