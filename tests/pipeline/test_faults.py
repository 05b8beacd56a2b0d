"""Timelines: a fault begins at a given second, and one incident must name it."""

import random
from dataclasses import replace

import pytest

from rootward.events.telemetry import Metric
from tests.support.pipeline import events_of, incidents_of, run_partitioned, seconds, verdict
from tests.support.traffic import Fault, Traffic, at, traffic


@pytest.mark.parametrize(
    ("fault", "service", "kind"),
    [
        ("slow", "vault", "code.slow"),
        ("slow", "orders", "code.slow"),
        ("slow", "postgresql/stock", "dependency"),
        ("delay", "vault", "network.delay"),
        ("delay", "billing", "network.delay"),
        ("delay", "web", "network.delay"),
        ("errors", "vault", "code.exception"),
        ("errors", "orders", "code.exception"),
        ("down", "billing", "unknown"),
        ("cpu", "billing", "resource.cpu"),
    ],
)
def test_one_incident_names_the_service_within_a_minute(fault, service, kind):
    (incident,) = incidents_of(traffic(300, Fault(fault, service, 150)))
    assert verdict(incident) == (service, kind)
    assert 150 < seconds(incident.opened_ns) <= 215
    assert seconds(incident.began_ns) == 150
    assert incident.status == "open"


def test_healthy_traffic_opens_nothing():
    assert incidents_of(traffic(900)) == []


def test_the_evidence_can_be_checked_against_the_telemetry():
    made = traffic(300, Fault("slow", "vault", 150))
    (incident,) = incidents_of(made)
    cause, evidence = incident.causes[0], incident.causes[0].evidence[0]
    assert (evidence.before, evidence.after) == pytest.approx((0.003, 0.5), rel=0.25)
    assert seconds(evidence.since_ns) == 150
    (example,) = (s for s in made.spans if (s.trace, s.service) == (evidence.trace_id, "vault"))
    assert example.time_ns - example.start_ns > 0.2e9
    assert (cause.entity.namespace, cause.confidence > 0.9) == ("prod", True)
    assert incident.title == "web is slow: vault is slow in GET /vault"
    assert incident.affected == ["billing", "orders", "web"]


def test_the_fault_tree_has_calls_and_pagerank():
    (incident,) = incidents_of(traffic(300, Fault("slow", "vault", 150)))
    top = incident.fault_tree[0]
    assert top.path == ["web", "orders", "billing", "vault"]
    assert top.calls == pytest.approx([600] * 3, rel=0.2)
    assert len(incident.fault_tree) == len(incident.causes) <= 5
    ranks = {branch.path[-1]: branch.pagerank for branch in incident.fault_tree}
    assert ranks["vault"] > ranks["billing"] > ranks["web"]


def test_failures_are_more_severe_than_slowness():
    (slow,) = incidents_of(traffic(300, Fault("slow", "vault", 150)))
    (failing,) = incidents_of(traffic(300, Fault("errors", "vault", 150)))
    assert (slow.severity, failing.severity) == ("high", "critical")


def test_recovery_resolves_and_a_later_fault_is_a_new_incident():
    faults = Fault("errors", "vault", 150, 250), Fault("errors", "vault", 700)
    first, second = incidents_of(traffic(800, *faults))
    assert (first.status, first.resolution) == ("resolved", "the telemetry is back to normal")
    assert 250 < seconds(first.resolved_ns) < 400
    assert (second.status, seconds(second.began_ns)) == ("open", 700)
    assert first.id != second.id


def test_a_long_fault_is_not_learned_as_normal():
    (incident,) = incidents_of(traffic(2400, Fault("slow", "index", 150), rate=0.5))
    assert incident.status == "open"


def test_silence_is_not_called_recovery():
    (incident,) = incidents_of(traffic(300, Fault("slow", "vault", 150)), end_s=9000)
    assert "recovery was not seen" in incident.resolution


def test_two_unrelated_faults_are_two_incidents():
    found = incidents_of(traffic(400, Fault("slow", "vault", 150), Fault("slow", "index", 170)))
    assert [verdict(one)[0] for one in found] == ["vault", "index"]


def test_an_outage_is_found_with_no_healthy_data_before_it():
    (incident,) = incidents_of(traffic(120, Fault("down", "vault", 0)))
    assert verdict(incident)[0] == "vault.internal:80"
    assert incident.causes[0].evidence[0].before is None


def test_duplicates_disorder_orphans_and_skew_change_no_verdict():
    made = traffic(300, Fault("slow", "vault", 150), skew={"billing": 2, "index": -3})
    source = random.Random(1)
    spans = [span for span in made.spans if source.random() > 0.02]
    spans += source.sample(spans, 2000)
    source.shuffle(spans)
    (incident,) = incidents_of(replace(made, spans=spans))
    assert verdict(incident) == ("vault", "code.slow")


def test_a_bare_series_that_leaves_its_range_opens_an_incident():
    source = random.Random(1)
    values = [source.gauss(100, 2) + (200 if minute >= 600 else 0) for minute in range(620)]
    points = [Metric(at(60 * minute), "queue", "depth", one) for minute, one in enumerate(values)]
    (incident,) = incidents_of(Traffic(metrics=points), step_s=3600)
    assert (verdict(incident), seconds(incident.began_ns)) == (("queue", "unknown"), 36_000)


@pytest.mark.parametrize("seed", range(4))
def test_partitions_batching_and_arrival_order_change_nothing(seed):
    faults = Fault("delay", "billing", 100, 200), Fault("errors", "index", 130, size=0.2)
    made, source = traffic(400, *faults, seed=seed), random.Random(seed)
    expected = incidents_of(made)
    events = events_of(made, step_s=source.choice([1.7, 7, 45, 1000]))
    assert len(expected) == 2
    assert run_partitioned(events, source.randint(2, 7), source) == expected


@pytest.mark.parametrize("at_s", [-5000, 150, 5000])
def test_a_given_time_yields_exactly_one_incident_even_of_healthy_data(at_s):
    (incident,) = incidents_of(traffic(300), at_s=at_s)
    assert incident.causes == []
    assert incident.title.startswith("No change around")


@pytest.mark.parametrize(("at_s", "service"), [(160, "vault"), (690, "index")])
def test_a_given_time_picks_among_faults(at_s, service):
    made = traffic(900, Fault("slow", "vault", 150), Fault("errors", "index", 700, size=0.2))
    (incident,) = incidents_of(made, at_s=at_s)
    assert verdict(incident)[0] == service


def test_data_that_is_all_fault_gives_a_guess_and_calls_it_one():
    (incident,) = incidents_of(traffic(120, Fault("slow", "vault", 0, size=2)), at_s=0)
    assert verdict(incident) == ("vault", "unknown")
    assert incident.causes[0].confidence <= 0.1
