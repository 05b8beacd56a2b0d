"""Timelines in which it matters on which pod and node a service runs."""

import random

import pytest

from tests.support.pipeline import (
    events_of,
    incidents_of,
    run_partitioned,
    the_incident,
    verdict,
)
from tests.support.series import gauge
from tests.support.traffic import CHAIN, Fault, Pod, ramp, step, traffic

REPLICAS = {"billing": [Pod(f"billing-{letter}", f"node-{letter}") for letter in "abcd"]}
# The three on node-b do not call each other, so only the node joins them.
NODES = {
    "node-a": ["web", "orders"],
    "node-b": ["index", "vault", "stock"],
    "node-c": ["search", "billing"],
}
PODS = {name: [Pod(f"{name}-0", node)] for node, names in NODES.items() for name in names}


def blamed(incident):
    return incident.causes[0].entity.kind, *verdict(incident)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("slow", "code.slow"),
        ("errors", "code.exception"),
        ("delay", "network.delay"),
        ("cpu", "resource.cpu"),
    ],
)
def test_one_bad_replica_of_four_is_named(fault, kind):
    made = traffic(350, Fault(fault, "billing-c", 200, size=0.8), calls=CHAIN, pods=REPLICAS)
    incident = the_incident(made)
    cause = incident.causes[0]
    assert (*blamed(incident), cause.instance) == ("service", "billing", kind, "billing-c")
    assert "billing-c" in cause.evidence[0].text


@pytest.mark.parametrize("fault", ["slow", "errors"])
def test_no_replica_is_named_when_all_are_bad(fault):
    made = traffic(350, Fault(fault, "billing", 200), calls=CHAIN, pods=REPLICAS)
    cause = the_incident(made).causes[0]
    assert (cause.entity.name, cause.instance) == ("billing", "")


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("slow", "node.contention"), ("cpu", "node.contention"), ("delay", "node.network_delay")],
)
def test_neighbours_that_suffer_together_blame_their_node(fault, kind):
    incident = the_incident(traffic(300, Fault(fault, "node-b", 150), rate=1, pods=PODS))
    assert blamed(incident) == ("node", "node-b", kind)
    assert "web" in incident.affected


def test_a_starved_node_with_no_metrics_of_its_own_outranks_a_latency_metric():
    made = traffic(300, Fault("busy", "node-b", 150), rate=1, pods=PODS)
    made += gauge("p95_latency", 300, step(150, 40, 900), every=5, service="web")
    assert blamed(the_incident(made)) == ("node", "node-b", "node.contention")


def test_a_node_is_blamed_when_it_holds_one_replica_of_each_service():
    pods = {name: [Pod(f"{name}-{n}", f"node-{n}") for n in "abc"] for name in PODS}
    incident = the_incident(traffic(300, Fault("slow", "node-b", 150), pods=pods))
    assert blamed(incident) == ("node", "node-b", "node.contention")


ONE_NODE = {name: [Pod(f"{name}-0", "only")] for name in PODS}


def test_the_only_node_is_blamed_when_everything_on_it_suffers():
    starved = Fault("slow", "only", 150), Fault("delay", "only", 150)
    made = traffic(300, *starved, rate=1, pods=ONE_NODE)
    assert blamed(the_incident(made)) == ("node", "only", "node.contention")


def test_incidents_that_opened_before_the_node_was_suspected_become_one():
    early = Fault("slow", "vault", 150), Fault("slow", "index", 150)
    made = traffic(330, *early, Fault("slow", "only", 200), rate=1, pods=ONE_NODE)
    (incident,) = [one for one in incidents_of(made, step_s=600) if not one.merged_into]
    assert blamed(incident) == ("node", "only", "node.contention")


def test_the_only_node_is_not_blamed_for_two_slow_services():
    faults = Fault("slow", "vault", 150), Fault("slow", "index", 150)
    found = incidents_of(traffic(300, *faults, rate=1, pods=ONE_NODE), step_s=600)
    assert sorted(map(verdict, found)) == [("index", "code.slow"), ("vault", "code.slow")]


def test_a_pod_that_hogs_the_node_is_blamed_for_its_neighbours():
    made = traffic(300, Fault("slow", "node-b", 150), rate=1, pods=PODS)
    made += gauge("cpu_percent", 300, ramp(140, 150, 10, 99), service="batch", node="node-b")
    incident = the_incident(made)
    assert blamed(incident) == ("service", "batch", "resource.cpu")
    assert incident.causes[0].instance == "batch-0"


@pytest.mark.parametrize(
    ("fault", "kind"), [("slow", "code.slow"), ("cpu", "resource.cpu"), ("delay", "network.delay")]
)
def test_one_slow_service_on_a_shared_node_blames_only_itself(fault, kind):
    incident = the_incident(traffic(300, Fault(fault, "vault", 150), rate=1, pods=PODS))
    assert blamed(incident) == ("service", "vault", kind)
    assert "node" not in {cause.entity.kind for cause in incident.causes}


def test_partitions_agree_on_nodes_replicas_silence_and_metrics():
    faults = Fault("slow", "node-b", 100, 180), Fault("errors", "billing-d", 400, size=1)
    pods = PODS | {"billing": [Pod(f"billing-{letter}", "node-c") for letter in "abcd"]}
    made = traffic(520, *faults, rate=1, pods=pods)
    made += traffic(520, rate=1, seed=9, calls={"partner": []}).without(300)
    made += gauge("memory_percent", 520, ramp(200, 400, 40, 99), service="cache", node="node-d")
    expected, source = incidents_of(made, step_s=600), random.Random(1)
    events = events_of(made, step_s=45)
    assert run_partitioned(events, 4, source) == expected
    assert {verdict(one)[0] for one in expected} == {"node-b", "billing", "partner", "cache"}


def test_the_services_on_a_delayed_node_are_affected():
    made = traffic(300, Fault("delay", "node-b", 150), rate=1, pods=PODS)
    assert set(NODES["node-b"]) <= set(the_incident(made).affected)
