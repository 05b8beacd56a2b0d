"""Runbook actions on systems outside Kubernetes, of which little may be known."""

from dataclasses import replace

import pytest

from rootward.errors import OutcomeUnknown
from rootward.events.actions import RunAction
from rootward.events.repairs import Firing, ServiceHealth, Stage, StopSwitch
from rootward.events.telemetry import LIVE
from rootward.times import SECOND
from tests.executor.world import START, auto


def seen_as(world, changes):
    whole = world.health
    world.health = lambda plan: replace(whole(plan), workloads=[], findings=[], **changes())
    return world


@pytest.mark.parametrize(
    ("mode", "stage"), [("good", Stage.COMMITTED), ("idle", Stage.ROLLED_BACK)]
)
def test_a_stalled_watch_of_the_cluster_does_not_hold_up_the_gate(mode, stage):
    world = seen_as(auto("runbook"), lambda: {"cluster_ns": START - 600 * SECOND})
    world.plan(mode, cures=[])
    assert world.finish().stage is stage


@pytest.mark.parametrize(
    ("mode", "stage"), [("good", Stage.COMMITTED), ("idle", Stage.ROLLED_BACK)]
)
def test_where_only_an_alert_tells_a_fix_is_judged_by_its_end(mode, stage):
    def only_an_alert():
        alerts = [] if world.mode() == "good" else [Firing("f", "Down", START - 60 * SECOND)]
        return {"cluster_ns": 0, "services": [ServiceHealth("api", 0.01, 0, 0)], "alerts": alerts}

    world = seen_as(auto("runbook"), only_an_alert)
    world.plan(mode, cures=[])
    ending = world.finish()
    assert (ending.stage, ending.recovered) == (stage, False)


def test_a_slow_call_does_not_fail_another_repair():
    world = auto("runbook")
    do = world.do

    def slowly(prepared):
        world.now += 45 * SECOND
        do(prepared)

    world.do = slowly
    world.plan()
    other = [RunAction("other", "d", {"mode": "good"})]
    world.plan(id="plan-2", steps=other, target="db", scope=["db"])
    world.run(300)
    assert (world.stage("plan-1"), world.stage("plan-2")) == (Stage.COMMITTED, Stage.COMMITTED)


def test_a_stop_does_not_hide_that_an_outcome_is_unknown():
    world = auto("runbook", reversible=False, idempotent=True)
    do = world.do

    def unanswered(prepared):
        do(prepared)
        world.send(StopSwitch(LIVE, True, "ann", world.now))
        raise OutcomeUnknown("timeout")

    world.do = unanswered
    world.plan("awful")
    assert world.finish().stage is Stage.STUCK
