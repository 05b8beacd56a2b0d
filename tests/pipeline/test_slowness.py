"""With latency metrics and a cluster's layout, but no traces."""

import random

import pytest

from rootward.events.cluster import ClusterUpdate
from rootward.events.telemetry import Metric, MetricKind
from rootward.runtime.direct import run_directly
from rootward.settings.model import Settings
from tests.support.clusters import app, node, objects
from tests.support.pipeline import STREAM, events_of, incidents_of, verdict
from tests.support.traffic import Fault, Traffic, at, traffic
from tests.support.watching import listings

CALLS = {"web": ["search", "orders", "ads", "news", "help"], "orders": ["mail"], "search": ["news"]}
NODES = {"search": "n2", "ads": "n2", "orders": "n2"}
USUAL_MS = {"web": 40, "orders": 25, "search": 8, "ads": 4, "news": 2, "help": 4, "mail": 5}


def metrics(added_ms, more=None, cpu=True):
    """From the first minute on, services take so much longer, and `more` series change."""
    source, points = random.Random(3), []
    series = {
        (name, "p95_latency"): (ms, ms + added_ms.get(name, 0)) for name, ms in USUAL_MS.items()
    }
    series |= {(name, "cpu_throttled_ratio"): (0.01, 0.01) for name in USUAL_MS if cpu}
    for (name, metric), (before, after) in (series | (more or {})).items():
        for second in range(0, 200, 5):
            value = (before if second < 60 else after) * source.uniform(0.9, 1.1)
            points.append(Metric(at(second), name, metric, value))
    return Traffic(metrics=points)


def analysed(made):
    def addresses(name):
        callees = CALLS.get(name, ())
        return {"env": [{"name": f"{c.upper()}_ADDR", "value": f"{c}:8080"} for c in callees]}

    apps = [app(name, on=NODES.get(name, "n1"), container=addresses(name)) for name in USUAL_MS]
    typed = objects(node("n1"), node("n2"), apps)
    look = ClusterUpdate(STREAM, at(200), typed, listings=listings(typed), only_look=True)
    return run_directly([look, *events_of(made)], Settings()).incidents


@pytest.mark.parametrize(
    ("slowed", "cause"),
    [
        ({"mail": 900, "orders": 900, "web": 900}, "mail"),
        ({"news": 900, "search": 900, "web": 1800}, "news"),
        (dict.fromkeys(("search", "orders", "ads", "news", "help"), 900) | {"web": 5000}, "web"),
    ],
)
def test_the_delayed_service_is_told_from_its_callers_and_its_callees(slowed, cause):
    [incident] = analysed(metrics(slowed))
    assert verdict(incident) == (cause, "network.delay")
    assert incident.causes[0].confidence < 0.8


def test_with_no_layout_the_largest_rise_is_the_deepest():
    [incident] = incidents_of(metrics({"mail": 900, "orders": 900, "web": 900}))
    assert verdict(incident) == ("mail", "network.delay")


def test_with_no_word_of_cpu_the_kind_is_unknown():
    [incident] = analysed(metrics({"mail": 900, "orders": 900, "web": 900}, cpu=False))
    assert verdict(incident) == ("mail", "unknown")


def test_throttling_outranks_the_latency_that_comes_with_it():
    starved = {("orders", "cpu_throttled_ratio"): (0.01, 0.8)}
    [incident] = analysed(metrics({"orders": 900, "web": 900}, starved))
    assert verdict(incident) == ("orders", "resource.cpu")


@pytest.mark.parametrize(("resent", "kind"), [(0.1, "node.network_delay"), (8, "node.packet_loss")])
def test_services_that_are_slow_together_on_one_node_blame_it(resent, kind):
    slowed = dict.fromkeys(("search", "ads", "orders", "web"), 900)
    tcp = {("n2", "tcp_retransmits"): (0.1, resent), ("n1", "tcp_retransmits"): (0.1, 0.1)}
    [incident] = analysed(metrics(slowed, tcp))
    assert verdict(incident) == ("n2", kind)
    assert incident.causes[0].entity.kind == "node"


def counted(name, service, by_second):
    points = (
        Metric(at(second), service, name, by_second(second), MetricKind.DELTA)
        for second in range(0, 200, 5)
    )
    return Traffic(metrics=list(points))


def test_retransmits_alone_open_nothing_but_make_a_delay_a_loss():
    resent = counted("kernel.tcp.retransmits", "vault", lambda second: 40 * (second >= 100))
    assert incidents_of(traffic(200) + resent) == []
    [incident] = incidents_of(traffic(200, Fault("delay", "vault", 100)) + resent)
    assert verdict(incident) == ("vault", "network.loss")


def test_one_process_killed_for_memory_is_an_incident():
    kills = counted("kernel.oom.kills", "stock", lambda second: second == 100)
    [incident] = incidents_of(traffic(200) + kills)
    assert verdict(incident) == ("stock", "runtime.out_of_memory")
