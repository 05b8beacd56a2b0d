"""A silenced service's incident opens, but its repair must be asked for."""

import pytest

from rootward.events.actions import ExecutorOffer, Plan
from rootward.events.repairs import Stage, Withdrawal
from rootward.events.silences import Silence
from rootward.events.telemetry import LIVE
from tests.agent.scenes import Others, played, shop, unpullable
from tests.executor.world import auto
from tests.support.traffic import at


def scene(second, service, until, others=None):
    also = {
        2: lambda _: ExecutorOffer(LIVE, at(2), "auto", True),
        second: lambda _: Silence("s", service, at(second), at(second), at(until)),
    }
    history = {0: shop(), 20: shop(billing=unpullable())}
    return played(history, 90, None, others, also=also, restart_s=10)


@pytest.mark.parametrize(
    ("service", "until", "silenced"),
    [("billing", 600, True), ("billing", 10, False), ("web", 600, False)],
)
def test_a_plan_says_whether_its_cause_is_silenced(service, until, silenced):
    seen = scene(4, service, until)
    assert [plan.silenced for plan in seen.all(Plan)] == [silenced]


def test_a_plan_that_is_queued_when_the_silence_comes_is_made_again():
    seen = scene(70, "billing", 600, Others(Stage.QUEUED))
    assert [plan.silenced for plan in seen.all(Plan)] == [False, True]
    assert [one.plan_id for one in seen.all(Withdrawal)] == [seen.all(Plan)[0].id]


def test_a_plan_that_already_waits_for_approval_stays():
    assert scene(70, "billing", 600).all(Withdrawal) == []


def test_in_auto_mode_such_a_plan_waits_for_approval():
    world = auto()
    world.plan(silenced=True)
    world.run(60)
    assert (world.stage(), world.writes) == (Stage.AWAITING_APPROVAL, [])
    assert "silenced" in world.last().text

    world.decide()
    assert world.finish().recovered
