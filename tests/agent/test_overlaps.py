"""Incidents that follow or overlap a repair of the same services."""

from dataclasses import replace

import pytest

from rootward.events.actions import Plan, RunbookOffer
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Entity, EntityKind
from rootward.events.objects import Ref
from rootward.events.repairs import Stage
from rootward.events.telemetry import LIVE
from rootward.events.windows import ServiceReport, Signal, SignalKind
from rootward.observer.casework import Casework
from rootward.observer.state import Noticed, StreamState
from rootward.settings.model import Settings
from tests.agent.scenes import Others, played, requests, shop, unpullable
from tests.support.traffic import Fault, at


def errors(service, events, last, score=50.0):
    times = at(60), at(last), at(last + 300)
    kind = SignalKind.OWN_ERRORS
    return Signal(kind, service, "GET /", "", score, True, *times, 0.0, 1.0, events=events)


def decide(state, second, *signals):
    state.now_ns, state.standing = at(second), {"all": list(signals)}
    casework = Casework(state, Settings(), at(second))
    casework.take_signals()
    casework.conclude()
    return casework


@pytest.fixture
def state():
    state = StreamState(LIVE)
    for name, calls in (("orders", {"billing": 9}), ("billing", {})):
        state.topology.learn(ServiceReport(at(50), name, requests=9, calls=calls))
    return state


@pytest.mark.parametrize(("more", "reopened"), [(2, 0), (20, 1)], ids=["stray", "relapse"])
def test_a_stray_error_does_not_revive_a_signal_that_outlived_its_repair(state, more, reopened):
    casework = decide(state, 130, errors("billing", 90, last=100))
    plan = Plan(LIVE, "p", "i", at(100), "Run a", [], "billing", ["billing"], at(60), [])
    casework.resolve_as_repaired(state.cases[0], plan, "it has recovered")
    decide(state, 150, errors("billing", 90 + more, last=140))
    assert [one.incident.began_ns for one in state.cases] == [at(140)] * reopened


def test_telemetry_that_comes_to_blame_a_flawed_service_joins_its_incident(state):
    decide(state, 80, errors("orders", 9, last=70, score=12))
    (vague,) = state.cases
    billing, ref = Entity(EntityKind.SERVICE, "billing"), Ref("Deployment", "shop", "billing")
    said = "headline", ref, "field", "found", "conflict", "advice"
    finding = Finding(billing, "image.not_found", Precedence.CANNOT_START, *said, [], [], [])
    state.cluster.noticed[finding.key] = Noticed(at(62), at(80))
    state.cases.append(replace(vague, incident=replace(vague.incident, id="flaw"), signals={}))
    state.cases[1].findings = [finding]
    vague.signals[errors("billing", 90, last=80).key] = errors("billing", 90, last=80)
    state.cases[1].suspect = "billing"

    decide(state, 90, *vague.signals.values())

    assert [case.incident.id for case in state.cases] == ["flaw"]


def test_what_a_helpful_repair_leaves_is_not_escalated_while_another_repairs_it():
    others = Others(Stage.APPLYING, Stage.COMMITTED)
    made = requests(260, Fault("busy", "orders", 40), Fault("down", "billing", 100))
    offers = [RunbookOffer("a", "d", "Run a", reversible=True, services=["orders"])]
    history = {0: shop(), 100: shop(billing=unpullable()), 112: shop()}
    seen = played(history, 260, made, others, runbooks=offers)
    assert [plan.target for plan in seen.all(Plan)] == ["orders", "billing"]
    assert not any(one.escalation for one in seen.incidents)


def test_a_merge_keeps_what_was_tried_and_that_no_more_may_be(state):
    casework = decide(state, 80, errors("orders", 9, last=70))
    (stuck,) = state.cases
    other = casework._open("other", "", at(80))
    stuck.work.tried, stuck.work.rounds, stuck.work.given_up = ["restart"], 2, True
    stuck.incident = replace(stuck.incident, escalation="Nobody knows whether it took effect")

    casework._merge(stuck, other)

    assert (other.work.tried, other.work.rounds, other.work.given_up) == (["restart"], 2, True)
    assert other.incident.escalation.startswith("Nobody knows")
