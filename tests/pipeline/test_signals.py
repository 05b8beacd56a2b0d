"""Timelines of faults that show in traces: errors, missing steps, silence and slow change."""

from dataclasses import replace

import pytest

from tests.support.pipeline import seconds, the_incident, verdict
from tests.support.traffic import CHAIN, Fault, ramp, step, traffic

SHARED = {"web": ["orders", "search"], "orders": ["stock", "billing"], "search": ["stock"]}


def dead(made, service, begin):
    """A dead process sends no metrics either."""
    kept = [p for p in made.metrics if p.service != service or seconds(p.time_ns) < begin]
    return replace(made, metrics=kept)


@pytest.mark.parametrize(("before", "after"), [(0, 0.1), (0, 1), (0.02, 0.2), (0.02, 0.1)])
def test_a_rise_in_span_errors(before, after):
    fault = Fault("errors", "billing", 0, size=step(300, before, after))
    incident = the_incident(traffic(500, fault, rate=3, calls=CHAIN))
    assert verdict(incident) == ("billing", "code.exception")
    assert 300 < seconds(incident.opened_ns) <= 480


@pytest.mark.parametrize("callee", ["billing", "stock"], ids=["last", "first"])
def test_a_step_that_goes_missing(callee):
    calls = {"web": ["orders"], "orders": ["stock", "billing"]}
    made = traffic(400, Fault("skips", "orders", 200, callee=callee), rate=1, calls=calls)
    incident = the_incident(made)
    assert verdict(incident) == ("orders", "code.wrong_result")
    assert 200 < seconds(incident.opened_ns) <= 300


@pytest.mark.parametrize("peers", [True, False], ids=["peer named", "no peer"])
@pytest.mark.parametrize("service", ["billing", "orders", "stock"])
def test_a_dead_service_that_is_still_called(service, peers):
    made = traffic(350, Fault("down", service, 200), rate=1, calls=SHARED, peers=peers)
    incident = the_incident(dead(made, service, 200))
    assert verdict(incident) == (service, "unknown")
    assert 200 < seconds(incident.opened_ns) <= 265


def test_an_entry_point_that_goes_silent_beside_other_traffic():
    partner = traffic(450, rate=1, seed=2, calls={"partner": ["feed"]}).without(250)
    incident = the_incident(traffic(450, rate=1, calls=CHAIN) + partner)
    assert verdict(incident) == ("partner", "unknown")
    assert "silent" in incident.title


def test_an_edge_that_goes_silent_while_the_callee_serves_others():
    made = traffic(400, Fault("skips", "search", 200, callee="stock"), rate=1, calls=SHARED)
    incident = the_incident(made)
    assert verdict(incident) == ("search", "code.wrong_result")
    assert any("stock" in one.text for one in incident.causes[0].evidence)


@pytest.mark.parametrize("final", [0.2, 1.0])
def test_latency_that_drifts_up_over_half_an_hour(final):
    fault = Fault("slow", "billing", 0, size=ramp(600, 2400, 0.05, final))
    incident = the_incident(traffic(2500, fault, rate=0.4, calls=CHAIN))
    assert verdict(incident) == ("billing", "code.slow")
    assert (seconds(incident.opened_ns) > 600, incident.status) == (True, "open")


@pytest.mark.parametrize("factor", [2, 3])
def test_a_moderate_slowdown_that_lasts(factor):
    fault = Fault("slow", "billing", 0, size=step(400, 0.1, 0.1 * factor))
    incident = the_incident(traffic(1000, fault, rate=1, calls=CHAIN))
    assert verdict(incident) == ("billing", "code.slow")
    assert (400 < seconds(incident.opened_ns) <= 700, incident.status) == (True, "open")


@pytest.mark.parametrize(("kind", "cause"), [("down", "unknown"), ("errors", "code.exception")])
def test_an_outage_at_one_request_in_two_minutes(kind, cause):
    made = traffic(10_800, Fault(kind, "billing", 7200, size=1), rate=1 / 120, calls=CHAIN)
    incident = the_incident(made)
    assert verdict(incident) == ("billing", cause)
    assert (7200 < seconds(incident.opened_ns) <= 8400, incident.status) == (True, "open")


def test_a_rollback_that_removes_the_failing_operation_resolves():
    broken = traffic(350, Fault("errors", "billing", 0, size=1), seed=2, calls=CHAIN, route="/v2")
    incident = the_incident(traffic(900, rate=1, calls=CHAIN) + broken.without(0, 200))
    assert verdict(incident) == ("billing", "code.exception")
    assert (incident.status, incident.resolution) == ("resolved", "the telemetry is back to normal")
    assert 350 < seconds(incident.resolved_ns) <= 650


def test_a_service_that_goes_silent_along_with_the_calls_to_it():
    incident = the_incident(traffic(400, Fault("gone", "billing", 200), rate=1, calls=CHAIN))
    assert verdict(incident) == ("billing", "unknown")


def with_server_spans_only(made):
    clients = {span.span_id: span.parent_id for span in made.spans if span.peer}
    spans = [
        span._replace(parent_id=clients.get(span.parent_id, 0))
        for span in made.spans
        if not span.peer
    ]
    return replace(made, spans=spans, metrics=[])


@pytest.mark.parametrize(("fault", "service"), [("down", "billing"), ("errors", "orders")])
def test_without_client_spans_a_dead_callee_is_told_from_a_caller_that_throws(fault, service):
    made = with_server_spans_only(
        traffic(400, Fault(fault, service, 200, size=1), rate=1, calls=CHAIN)
    )
    bare = [s._replace(message=s.message.replace("connection refused", "500")) for s in made.spans]
    assert verdict(the_incident(replace(made, spans=bare)))[0] == service
