"""Alerts and the ranking, from reports whose numbers are chosen for easy arithmetic."""

import pytest

from rootward.analysis.graphrca.method import GraphRca
from rootward.analysis.graphrca.ranking import rank
from rootward.analysis.topology import Topology
from rootward.events.windows import ServiceReport, Signal, SignalKind
from rootward.settings.model import Settings
from tests.support.traffic import at


def report(window, service, *, z=0.0, mean_s=0.1, requests=100, failures=0, calls_s=None, seen=50):
    now_ns, calls_s = at(10 * window), calls_s or {}
    times = now_ns, now_ns, now_ns + 10**12
    latency = Signal(
        SignalKind.LATENCY, service, "", "", 0, False, *times, 0.1, mean_s, "s", z, total=seen
    )
    return ServiceReport(
        now_ns,
        service,
        requests=requests,
        failures=failures,
        latency_s=mean_s,
        calls=dict.fromkeys(calls_s, requests),
        call_latency_s=calls_s,
        signals=[latency],
    )


class Stream:
    def __init__(self, **sections):
        self.settings = Settings.model_validate(sections)
        self.method, self.topology, self.standing = GraphRca(), Topology(), {}

    def window(self, *reports):
        for one in reports:
            self.topology.learn(one)
        by_service = {one.service: one for one in reports}
        self.standing |= self.method.observe(by_service, self.standing, self.settings)
        return [alert for alerts in self.standing.values() for alert in alerts]

    def ranked(self, *reports):
        return rank(self.window(*reports), self.method.services, self.topology, self.settings)


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ({"z": 3.0, "failures": 5}, []),
        ({"z": -3.1}, [("latency", 0.124, "low")]),
        ({"z": 9, "seen": 4}, []),
        ({"z": 10}, [("latency", 0.40, "high")]),
        ({"failures": 6}, [("error_rate", 0.054, "low")]),
        ({"failures": 20, "z": 2.5}, [("error_rate", 0.28, "medium")]),  # 0.40 * 0.25 + 0.45 * 0.4
        ({"failures": 50, "z": 5}, [(k, 0.65, "critical") for k in ("latency", "error_rate")]),
    ],
)
def test_what_alerts_and_how_severely(numbers, expected):
    alerts = Stream().window(report(0, "api", **numbers))
    assert [(one.kind, round(one.score, 6), one.severity) for one in alerts] == expected


@pytest.mark.parametrize(("sections", "windows"), [({}, 10), ({"current_window": 3}, 3)])
def test_an_outlier_alerts_for_as_long_as_it_is_in_the_current_window(sections, windows):
    stream = Stream(graphrca=sections)
    standing = [len(stream.window(report(n, "api", z=0 if n else 5))) for n in range(12)]
    assert standing == [1] * windows + [0] * (12 - windows)


def test_the_error_rate_is_that_of_the_whole_current_window():
    stream = Stream()
    for n in range(9):
        stream.window(report(n, "api"))
    assert stream.window(report(9, "api", failures=50)) == []  # 50 of 1000
    (alert,) = stream.window(report(10, "api", failures=10))
    assert (alert.before, alert.after) == pytest.approx((0.05, 0.06))


def test_an_alert_keeps_its_onset_and_its_peak():
    stream = Stream(graphrca={"current_window": 1})
    for n, z in enumerate([0, 4, 8, 5]):
        alerts = stream.window(report(n, "api", z=z))
    assert [(one.since_ns, one.last_ns, one.z) for one in alerts] == [(at(10), at(30), 8)]


def test_a_whole_ranking():
    stream = Stream()
    stream.window(report(0, "web", z=4, mean_s=0.2, calls_s={"api": 0.1}), report(0, "api"))
    web, api = sorted(
        stream.ranked(
            report(1, "web", mean_s=0.2, requests=300, calls_s={"api": 0.18}),
            report(1, "api", z=8, failures=4, calls_s={"db": 0.09}),
            report(1, "db", z=7),
        ),
        key=lambda one: -one.depth,
    )
    # db alerts too, but less than api, and the walk from api never goes down.
    # api: 4 of 200 fail. a = 0.32 + 0.45 * 0.04 = 0.338
    #      c = 0.35 * 0.06 + 0.35 * 0.8 + 0.15 * 0.338 + 0.10 * 200 / 400 = 0.4017
    #      It absorbs (100 * 0.1 + 300 * 0.18) / 400 / 0.2 = 0.8 of web: c = 0.461955
    # web: a = 0.16; c = 0.35 * 0.4 + 0.15 * 0.16 + 0.10 + 0.03 = 0.294
    assert (api.name, api.absorbs, web.name, web.absorbs) == ("api", "web", "web", "")
    assert (api.share, api.confidence, web.confidence) == pytest.approx((0.8, 0.461955, 0.294))
    # web alerted first: tau is 1 against 0.5. Two windows give no correlation.
    assert (api.score, web.score) == pytest.approx((0.3559775, 0.397))
    assert [one.name for one in stream.ranked(report(2, "web"))] == ["web", "api"]


@pytest.mark.parametrize(
    ("call_s", "failures", "sections", "expected"),
    [
        (0.75, 0, {}, 0.5865),  # (0.35 + 0.06 + 0.10) * 1.15
        (0.74, 0, {}, 0.51),
        (0.75, 5, {}, 0.56925),  # not silent: 0.0525 + 0.35 + 0.15 * 0.445 + 0.10
        (0.75, 0, {"silent_boost": 3}, 1.0),
    ],
)
def test_a_silent_bottleneck_takes_its_callers_time_without_failing(
    call_s, failures, sections, expected
):
    ranked = Stream(graphrca=sections).ranked(
        report(0, "web", mean_s=1, calls_s={"api": call_s}),
        report(0, "api", z=10, failures=failures),
    )
    assert (ranked[0].name, ranked[0].confidence) == ("api", pytest.approx(expected))


def test_only_the_best_eight_are_reranked():
    callers = [report(0, f"c{n}", requests=10 + n, calls_s={"api": 0.01}) for n in range(10)]
    ranked = Stream().ranked(report(0, "api", z=10), *callers)
    assert [one.name for one in ranked] == ["api", "c9", "c8", "c7", "c6", "c5", "c4", "c3"]


def test_a_service_that_is_gone_is_forgotten():
    stream = Stream()
    stream.window(report(0, "old"), report(0, "api"))
    for n in range(1, 200):
        stream.window(report(n, "api"))
    assert {name: len(one.current) for name, one in stream.method.services.items()} == {"api": 10}
