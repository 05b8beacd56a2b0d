"""What did not reach Rootward in time is not taken for what the watched system left undone."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

import pytest

from rootward.events.telemetry import LIVE, Batch, Logs, Spans, Watermark
from rootward.runtime.direct import run_directly
from rootward.settings.model import Settings
from tests.support.pipeline import seconds, verdict
from tests.support.traffic import CHAIN, Fault, at, traffic

END_S, BACK_S, CAUGHT_UP_S = 320, 200, 245


@cache
def two_sites(*faults):
    reports = traffic(END_S, calls={"reports": ["archive"]}, seed=2, rate=1)
    return traffic(END_S, *faults, calls=CHAIN, rate=1) + reports


def live(made, arrival, watermarks):
    """`arrival` gives the second at which a row comes, or None if its sender gives up."""
    arriving = defaultdict(lambda: defaultdict(list))
    for table, rows in (Spans, made.spans), (Logs, made.logs):
        for row in rows:
            arriving[arrival(row, int(seconds(row.time_ns)) // 5 * 5 + 5)][table].append(row)
    for second in range(0, END_S, 5):
        yield from (Batch.of(LIVE, t.of(rows), at(second)) for t, rows in arriving[second].items())
        yield from watermarks(second)


def found(arrival, watermarks, *faults):
    events = live(two_sites(*faults), arrival, watermarks)
    return list(map(verdict, run_directly(events, Settings()).incidents))


def beat(source, second, **more):
    return Watermark(LIVE, source, at(second - 10), at(second), **more)


def steady(second):
    return [beat("gateway", second)]


def restarted(second):
    return [] if 150 <= second < BACK_S else steady(second)


def replaced_beside_a_collector(second):
    gateways = [beat(f"gateway-{second // BACK_S}", second) for _ in restarted(second)]
    return [beat("collector", second), *gateways]


def refusing(second):
    return [beat("gateway", second, refused_ns=at(min(second, BACK_S)) * (second >= 150))]


def site_comes_back_last(row, second):
    return None if row.service in ("reports", "archive") and 150 <= second < CAUGHT_UP_S else second


def most_logs_come_back_last(row, second):
    is_lost = hasattr(row, "body") and row.span_id % 4 and 150 <= second < CAUGHT_UP_S
    return None if is_lost else second


@pytest.mark.parametrize("lost", [site_comes_back_last, most_logs_come_back_last])
@pytest.mark.parametrize("trouble", [restarted, replaced_beside_a_collector, refusing])
def test_senders_that_come_back_one_by_one_open_no_incident(trouble, lost):
    def arrival(row, second):
        return None if trouble is not refusing and not restarted(second) else lost(row, second)

    assert found(arrival, trouble) == []


@pytest.mark.parametrize("lost", [site_comes_back_last, most_logs_come_back_last])
def test_the_same_absence_is_a_fault_when_rootward_had_no_trouble(lost):
    assert found(lost, steady) != []


def test_a_sender_that_falls_behind_opens_no_incident():
    def behind(row, second):
        return second + 30 * (most_logs_come_back_last(row, second) is None)

    assert found(behind, steady) == []


def test_logs_that_stop_and_come_back_open_no_incident():
    def paused(row, second):
        return None if hasattr(row, "body") and 150 <= second < CAUGHT_UP_S else second

    assert found(paused, steady) == []


def test_errors_are_found_during_a_gap_and_a_skipped_step_after_it():
    def always_refusing(second):
        return [replace(one, refused_ns=one.sent_ns) for one in steady(second)]

    def on_time(_, second):
        return second

    errors, skips = Fault("errors", "billing", 160), Fault("skips", "orders", 160, callee="billing")
    assert found(on_time, always_refusing, errors) == [("billing", "code.exception")]
    assert found(on_time, always_refusing, skips) == []
    assert found(on_time, refusing, skips) == [("orders", "code.wrong_result")]
