"""Timelines in which nothing is wrong, so nobody may be woken."""

import math
from collections import defaultdict
from dataclasses import replace

import pytest

from rootward.events.telemetry import LIVE, Batch, Logs, Metrics, Spans, SpanStatus, Watermark
from rootward.runtime.direct import run_directly
from rootward.settings.model import Settings
from tests.support.pipeline import incidents_of, seconds, verdict
from tests.support.series import DAY, MIB, counter, gauge, smooth_days, square_days
from tests.support.traffic import CHAIN, Fault, Pod, at, ramp, step, traffic


def pages(made):
    return [(seconds(one.opened_ns), one.title) for one in incidents_of(made, step_s=DAY)]


def chain(length_s, *faults, rate=1, **options):
    return traffic(length_s, *faults, rate=rate, calls=CHAIN, **options)


@pytest.mark.parametrize("kinds", [["slow"], ["errors"], ["slow", "errors", "busy"]], ids="+".join)
def test_a_bad_first_twenty_seconds_are_warm_up(kinds):
    faults = (Fault(kind, "billing", 0, 20, size=0.8) for kind in kinds)
    assert pages(chain(200, *faults, rate=2)) == []


@pytest.mark.parametrize("rate", [0.1, 0.01])
def test_two_errors_in_a_row_at_low_traffic(rate):
    starts = [seconds(span.start_ns) for span in chain(90 / rate, rate=rate).spans]
    begin = starts[len(starts) // 2] - 1
    made = chain(90 / rate, Fault("errors", "billing", begin, size=1), rate=rate)
    failed = [span for span in made.spans if span.message.startswith("KeyError")]
    later = {span.trace for span in failed[2:]}
    healed = {"status": SpanStatus.OK, "message": ""}
    spans = [span._replace(**healed) if span.trace in later else span for span in made.spans]
    assert sum(span.message.startswith("KeyError") for span in spans) == 2
    assert pages(replace(made, spans=spans)) == []


@pytest.mark.parametrize("share", [0.02, 0.1, 0.3])
def test_steady_background_errors(share):
    faults = Fault("errors", "billing", 0, size=share), Fault("logs", "orders", 0, size=share)
    assert pages(chain(900, *faults)) == []


@pytest.mark.parametrize("first_s", [0, 300])
def test_long_polls_in_an_operation_of_their_own(first_s):
    polls = chain(700, Fault("poll", "orders", 0, size=1), rate=0.2, seed=2, route="/events")
    assert pages((chain(700) + polls.without(0, first_s + 30)).without(700)) == []


@pytest.mark.parametrize("share", [0.03, 0.4])
def test_long_polls_among_the_requests_of_one_operation(share):
    assert pages(chain(700, Fault("poll", "orders", 0, size=share)).without(700)) == []


@pytest.mark.parametrize(("rate", "length_s"), [(1, 900), (0.1, 3600)])
def test_heavy_tailed_latency(rate, length_s):
    faults = Fault("tail", "billing", 0, size=1), Fault("tail", "web", 0, size=0.2)
    assert pages(chain(length_s, *faults, rate=rate)) == []


@pytest.mark.parametrize("load", [step(600, 1, 10), ramp(500, 700, 1, 10)], ids=["step", "ramp"])
def test_ten_times_the_healthy_traffic(load):
    background = Fault("logs", "orders", 0, size=0.2), Fault("errors", "billing", 0, size=0.01)
    made = replace(chain(800, *background, rate=lambda s: 0.5 * load(s)), metrics=[])
    made += gauge("cpu_percent", 800, lambda s: 6 * load(s))
    made += counter("container_cpu_usage_seconds_total", 800, lambda s: load(s) / 20, service="web")
    made += counter("http_requests_total", 800, lambda s: 0.5 * load(s))
    assert pages(made) == []


@pytest.mark.parametrize("route", ["", "/report"], ids=["one operation", "two"])
def test_a_change_in_the_mix_of_requests(route):
    """Reports are slow by nature and take another path. Only an operation's name can say so."""
    slow = [Fault("slow", "web", 0, size=0.4)] if route else []
    calls = {"web": ["search"], "search": ["index"]}
    reports = traffic(600, *slow, rate=step(300, 0.2, 1.5), seed=2, calls=calls, route=route)
    assert pages(chain(600, rate=step(300, 1.5, 0.2)) + reports) == []


@pytest.mark.parametrize("cold_s", [0, 5])
def test_a_rolling_update_with_new_pod_names(cold_s):
    old = [Pod(f"billing-5d8f7-{n}", f"node-{n}", end=310 + 30 * n) for n in range(3)]
    new = [Pod(f"billing-96bc4-{n}", f"node-{n}", begin=300 + 30 * n) for n in range(3)]
    cold = [
        Fault(k, pod.name, pod.begin, pod.begin + cold_s) for pod in new for k in ("slow", "busy")
    ]
    assert pages(chain(600, *cold, rate=2, pods={"billing": old + new})) == []


@pytest.mark.parametrize(
    ("name", "constant", "wobble"),
    [
        ("depth", 0, 0),
        ("depth", 0, 1),
        ("depth", 3, 4),
        ("depth", 100, 101),
        ("error_rate", 0, 0.002),
    ],
)
def test_a_constant_series_and_its_first_wobble(name, constant, wobble):
    def shape(second):
        return wobble if 7200 <= second < 7500 else constant

    assert pages(gauge(name, 9000, shape, every=60, noise=0)) == []


@pytest.mark.parametrize("name", ["depth", "cpu_percent", "latency_ms"])
def test_values_that_are_not_numbers(name):
    def shape(second):
        odd = second == 0 or 1500 <= second < 2400
        return (math.nan, math.inf, -math.inf)[second // 300 % 3] if odd else 30

    assert pages(gauge(name, 3000, shape)) == []


@pytest.mark.parametrize("name", ["jobs_total", "container_cpu_usage_seconds_total"])
def test_a_counter_reset(name):
    assert pages(counter(name, 3000, 0.4, reset=1500)) == []


@pytest.mark.parametrize("gap_s", [45, 300, 7200])
def test_a_gap_in_all_the_data(gap_s):
    made = chain(400 + gap_s, rate=lambda s: 0.1 if 220 < s < 160 + gap_s else 1)
    made += counter("jobs_total", 400 + gap_s, 5)
    assert pages(made.without(200, 200 + gap_s)) == []


@pytest.mark.parametrize("kinds", [["spans"], ["logs"], ["spans", "logs"]], ids="+".join)
def test_one_kind_of_telemetry_stops_while_metrics_go_on(kinds):
    assert pages(chain(500).without(250, kinds=kinds)) == []


def test_a_service_that_always_runs_at_80_percent_cpu():
    assert pages(gauge("cpu_percent", 7200, 80, noise=0.06)) == []


@pytest.mark.parametrize("period_s", [120, 900])
def test_a_heap_that_fills_and_is_collected(period_s):
    def heap(second):
        return (300 + 550 * (second % period_s) / period_s) * MIB

    made = gauge("container_memory_working_set_bytes", 10_800, heap, noise=0.005)
    assert (
        pages(made + gauge("container_spec_memory_limit_bytes", 10_800, 1000 * MIB, noise=0)) == []
    )


@pytest.mark.parametrize(
    ("days", "every"), [(smooth_days, 60), (smooth_days, 300), (square_days, 300)]
)
def test_a_week_of_daily_cycles_in_a_bare_series(days, every):
    assert pages(gauge("depth", 7 * DAY, days(20, 100), every=every, noise=0.04)) == []


@pytest.mark.parametrize(
    ("name", "days", "every"),
    [
        ("depth", square_days, 60),
        ("cpu_percent", square_days, 300),
        ("cpu_percent", smooth_days, 300),
    ],
)
def test_a_daily_peak_that_looks_like_a_fault_pages_on_the_first_day_at_most(name, days, every):
    found = pages(gauge(name, 7 * DAY, days(25, 90), every=every))
    assert [page for page in found if page[0] > DAY] == []
    assert len(found) <= 1


def live(made, length_s, late_s=0, ahead_s=0):
    """As the gateway sends it, when the data of orders is late or its clock is wrong."""
    arriving = defaultdict(lambda: defaultdict(list))
    for table, rows in (Spans, made.spans), (Logs, made.logs), (Metrics, made.metrics):
        for row in rows:
            is_off = row.service == "orders" and seconds(row.time_ns) >= 150
            times = {"time_ns", "start_ns"} & set(row._fields) if is_off else ()
            sent = row._replace(**{one: getattr(row, one) + ahead_s * 10**9 for one in times})
            arriving[(seconds(row.time_ns) + late_s * is_off) // 10 + 1][table].append(sent)
    for tick in range(length_s // 10 + 3):
        now_ns = at(10 * tick)
        yield from (Batch.of(LIVE, t.of(rows), now_ns) for t, rows in arriving[tick].items())
        yield Watermark(LIVE, "gateway", at(10 * tick - 10), now_ns)


MISTIMED = pytest.mark.parametrize(
    "off",
    [{"late_s": 60}, {"ahead_s": 300}, {"ahead_s": 90}, {"ahead_s": -300}],
    ids=["late", "far ahead", "ahead", "behind"],
)


@MISTIMED
def test_one_senders_late_data_or_wrong_clock_delays_no_other_verdict(off):
    made = chain(350, Fault("slow", "billing", 300))
    found = run_directly(live(made, 350, **off), Settings()).incidents
    assert ("billing", "code.slow") in map(verdict, found)


@MISTIMED
def test_one_senders_late_data_or_wrong_clock_is_no_fault(off):
    assert run_directly(live(chain(400), 400, **off), Settings()).incidents == []


@pytest.mark.parametrize("seed", range(3))
def test_more_traffic_with_the_same_share_of_errors(seed):
    faults = [Fault("errors", name, 0, size=0.02) for name in ("web", "orders", "billing")]
    made = chain(700, *faults, rate=step(400, 1, 5), seed=seed)
    assert pages(made) == []


def test_a_counter_of_errors_that_follows_the_counter_of_requests():
    made = counter("http_requests_total", 3600, step(2400, 100, 500))
    assert pages(made + counter("http_errors_total", 3600, step(2400, 1, 5))) == []


def test_a_recording_in_which_one_clock_is_ahead():
    assert pages(chain(500, skew={"billing": 300})) == []
