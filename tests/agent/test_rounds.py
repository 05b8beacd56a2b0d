"""What follows from the executor's word on a plan."""

import pytest

from rootward.events.actions import Plan, RunbookOffer
from rootward.events.incidents import Status
from rootward.events.memory import Task, TaskStatus
from rootward.events.repairs import Health, Stage, Withdrawal
from rootward.times import SECOND
from tests.agent.scenes import Others, failing, played, requests, shop, unpullable
from tests.support.pipeline import seconds
from tests.support.traffic import Fault, at

OFFERS = [RunbookOffer(name, "d", f"Run {name}", reversible=True) for name in "abcd"]
BROKEN = {0: shop(), 60: shop(billing=unpullable())}


def names(seen):
    return [plan.steps[0].name for plan in seen.all(Plan)]


@pytest.mark.parametrize("restart_s", [None, 22])
def test_a_repair_that_is_seen_to_work_resolves_the_incident_for_good(restart_s):
    others = Others(Stage.APPLYING)
    also = {130: others.later(Stage.COMMITTED, 130, recovered=True)}
    made = requests(260, Fault("down", "billing", 60, 100))
    seen = played(BROKEN | {100: shop()}, 260, made, others, also=also, restart_s=restart_s)
    [incident] = seen.incidents
    statuses = list(dict.fromkeys(one.status for one in seen.revisions))
    assert statuses[-2:] == [Status.REPAIRING, Status.RESOLVED]
    assert seconds(incident.resolved_ns) == 130
    assert incident.resolution.startswith("repaired")
    assert len(seen.all(Plan)) == 1
    assert set({task.id: task.status for task in seen.all(Task)}.values()) == {TaskStatus.DONE}


def test_health_shows_the_scope_against_its_baseline_while_the_plan_runs():
    made = requests(140, Fault("down", "billing", 60))
    seen = played(
        BROKEN, 140, made, Others(Stage.APPLYING), repair={"slo": {"web": {"p95_ms": 700}}}
    )
    reports = seen.all(Health)
    assert len(reports) > 20
    last = reports[-1]
    services = {one.name: one for one in last.services}
    orders = services["orders"]
    assert orders.max_error_rate == pytest.approx(0.01)
    assert 1.5 < orders.usual_rate < 2.5
    assert orders.windows[-1].failures == orders.windows[-1].requests
    assert services["web"].max_p95_s == 0.7
    assert {w.object.name: w.available for w in last.workloads} == {
        "billing": 0,
        "orders": 1,
        "web": 1,
    }
    assert last.findings == ["shop\tbilling\timage.not_found"]
    assert last.time_ns - last.through_ns <= 25 * SECOND


def test_a_fix_that_failed_is_not_tried_again_and_three_rounds_are_the_most():
    others = Others(*[Stage.ROLLED_BACK] * 4)
    seen = played({}, 300, failing(300, 60), others, runbooks=OFFERS)
    assert names(seen) == ["a", "b", "c"]
    [incident] = seen.incidents
    assert incident.status is Status.ESCALATED
    assert "3 repairs were tried" in incident.escalation
    assert "Run b (rolled back)" in incident.escalation


def twice():
    return requests(560, Fault("errors", "billing", 60, 150), Fault("errors", "billing", 400))


@pytest.mark.parametrize(("remember", "again"), [(True, "c"), (False, "a")])
def test_what_worked_before_comes_first(remember, again):
    # "b" could not be applied, which says nothing against it next time.
    others = Others(Stage.ROLLED_BACK, Stage.FAILED, Stage.COMMITTED)
    seen = played({}, 480, twice(), others, runbooks=OFFERS, agent={"remember_fixes": remember})
    assert names(seen) == ["a", "b", "c", again]


@pytest.mark.parametrize("stage", [Stage.REJECTED, Stage.HANDED_OVER, Stage.STUCK])
def test_what_needs_a_person_is_escalated_and_nothing_more_is_tried(stage):
    seen = played({}, 200, failing(200, 60), Others(stage), runbooks=OFFERS)
    [incident] = seen.incidents
    assert (names(seen), incident.status) == (["a"], Status.ESCALATED)
    assert f"it is {stage}" in incident.escalation


def test_an_unfinished_repair_stays_escalated_when_the_fault_passes():
    seen = played({}, 360, failing(360, 60, 130), Others(Stage.STUCK), runbooks=OFFERS)
    assert seen.incidents[0].status is Status.ESCALATED


def test_a_plan_that_waits_is_withdrawn_when_the_fault_passes():
    seen = played(BROKEN | {100: shop()}, 200)
    [withdrawal], [incident] = seen.all(Withdrawal), seen.incidents
    assert withdrawal.plan_id == seen.all(Plan)[0].id
    assert (incident.status, incident.repairs[0].stage) == (Status.RESOLVED, "stale")


def test_a_wait_for_approval_is_not_bounded_but_a_silent_executor_is():
    limit = {"max_time_s": 100}
    assert played(BROKEN, 260, agent=limit).incidents[0].status is Status.AWAITING_APPROVAL
    [incident] = played(BROKEN, 260, None, Others(Stage.QUEUED), agent=limit).incidents
    assert incident.status is Status.ESCALATED
    assert "100 s" in incident.escalation


@pytest.mark.parametrize(("until_s", "resolved"), [(60, False), (300, True)])
def test_after_a_repair_silence_is_not_recovery(until_s, resolved):
    others = Others(Stage.APPLYING)
    also = {90: others.later(Stage.COMMITTED, 90)}
    seen = played(BROKEN | {80: shop()}, 300, requests(until_s), others, also=also)
    assert (seen.incidents[0].status is Status.RESOLVED) == resolved


def test_a_repair_that_a_person_has_undone_is_shown_so_and_not_made_again():
    others = Others(Stage.APPLYING)
    also = {
        100: others.later(Stage.COMMITTED, 100, recovered=True),
        140: others.later(Stage.UNDONE, 140),
    }
    history = BROKEN | {80: shop(), 140: shop(billing=unpullable())}
    seen = played(history, 200, None, others, also=also)
    first, second = seen.incidents
    assert (first.status, first.repairs[0].stage) == (Status.RESOLVED, "undone")
    assert (second.status, second.repairs) == (Status.ESCALATED, [])
    assert second.opened_ns > at(140)
