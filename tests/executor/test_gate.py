"""The gate, on timelines. The write is at 0 s, the fault began at -60 s, and telemetry lags."""

from dataclasses import replace

import pytest

from rootward.events.actions import Plan, Restart
from rootward.events.repairs import Firing, Health, Served, ServiceHealth, WorkloadHealth
from rootward.executor import baselines, gate
from rootward.executor.gate import Call
from rootward.executor.policy import Rules
from rootward.executor.state import Applied, Edit, Phase, PlanRun
from rootward.settings.model import WindowSettings
from rootward.settings.repair import RepairSettings
from rootward.times import SECOND
from tests.executor.world import API, START

RULES = Rules(RepairSettings(), WindowSettings(), None, True)
IMAGE = "/spec/template/spec/containers/[app]/image"
WELL = (100, 0, 0.05)


def at(seconds):
    return START + seconds * SECOND


def switch(before, after, when=0):
    return lambda second: before if second < when else after


def health_at(second, services, pods, alerts, findings, gap=lambda _: 0):
    through = second - 15 - (second - 15) % 10

    def service(name, served):
        windows = [Served(at(s), at(s + 10), *served(s)) for s in range(through - 200, through, 10)]
        return ServiceHealth(name, 0.01, 0.2, 10.0, [one for one in windows if one.requests])

    digest = "new" if second > 0 else "old"
    return Health(
        *("live", "plan", at(second), at(through), at(second)),
        [service(*one) for one in services.items()],
        [WorkloadHealth(API, digest, 1, *pods(second))],
        [alert for seen, alert in alerts if second >= seen],
        findings(second),
        gap(second),
    )


def judged(
    api, pods=lambda _: (1, False), alerts=(), cured=None, since=-60, gap=lambda _: 0, **callers
):
    """The first verdict that is not to wait, and its second. `cured` is of the plan's finding."""
    cures = [] if cured is None else ["cause"]
    world = {"api": api, **callers}, pods, alerts, switch(cures, [] if cured else cures, 1), gap
    plan = Plan("live", "plan", "inc", START, "", [Restart(API, "u", "")], "api", [], at(since))
    run = PlanRun(replace(plan, cures=cures), Phase.WATCHING, START, START, symptoms=cures)
    edit = Edit(API, "stamp", "u", "old", "1", {IMAGE: "a"}, {IMAGE: "b"}, {IMAGE: "b"}, "u", "new")
    step = Applied(edit, START, baselines.baseline_of(run, [], health_at(0, *world), RULES, START))
    for second in range(1, 600):
        health = health_at(second, *world)
        step = replace(step, baseline=baselines.filled_in(step.baseline, health, RULES))
        step = replace(step, settled_ns=gate.settled_ns(step, health, RULES))
        verdict = gate.judge(replace(run, stack=[step]), health, RULES)
        if verdict.call is not Call.WAIT:
            return verdict, second
    raise AssertionError("no verdict")


def test_a_good_fix_is_committed_after_two_fresh_windows():
    verdict, second = judged(switch((100, 60, 0.05), WELL))
    assert (verdict.call, verdict.recovered, second) == (Call.COMMIT, True, 45)
    assert (verdict.before, verdict.after) == (0.35, 0)


def test_a_gap_of_rootwards_own_is_waited_out_and_not_taken_for_silence():
    api = lambda second: (100, 60, 0.05) if second < 0 else WELL if second >= 60 else (0, 0, 0)  # noqa: E731
    assert judged(api)[0].call is Call.USELESS
    assert judged(api, gap=switch(0, at(60), 10))[0].recovered


def test_a_gap_that_never_ends_puts_off_the_verdict_only_for_so_long():
    verdict, second = judged(lambda _: (100, 60, 0.05), gap=lambda second: at(second + 50))
    assert (verdict.call, second) == (Call.USELESS, 215)


def test_a_fault_that_telemetry_shows_only_after_the_write_counts_as_before():
    young = lambda second: (100, 60, 0.05) if -10 <= second < 0 else WELL  # noqa: E731
    verdict, _ = judged(young, since=-10)
    assert (verdict.call, verdict.before) == (Call.COMMIT, 0.35)


def test_a_rare_fault_is_cured_only_once_it_would_have_shown_again():
    verdict, second = judged(switch((33, 1, 0.05), (33, 0, 0.05)))
    assert verdict.recovered
    assert second == 65  # 132 requests, which a rate of 3% passes unfailed once in 58 times


def test_a_rare_fault_that_goes_on_is_not_taken_for_cured():
    verdict, _ = judged(lambda second: (20, second % 20 == 0, 0.05))
    assert verdict.call is Call.USELESS


def test_a_fault_that_comes_in_bursts_must_stay_away_for_longer_than_it_did():
    verdict, _ = judged(lambda second: (100, 80 * (second % 40 == 0), 0.05), since=-160)
    assert not verdict.recovered


def test_one_failure_is_no_breach():
    web = lambda second: (10, second == 20, 0.05)  # noqa: E731
    assert judged(switch((100, 60, 0.05), WELL), web=web)[0].recovered


def test_a_slow_start_is_excused():
    api = lambda second: (100, 0, 2.0) if second < 20 else WELL  # noqa: E731
    assert judged(api)[0].recovered


def test_what_happens_during_the_rollout_does_not_count():
    api = lambda second: (100, 3 if second < 0 else 100 * (second < 30), 0.05)  # noqa: E731
    pods = lambda second: (0, True) if 0 < second < 28 else (1, False)  # noqa: E731
    assert judged(api, pods)[0].recovered


@pytest.mark.parametrize("after", [(100, 10, 0.05), (100, 0, 1.0), (0, 0, 0)])
def test_a_caller_that_begins_to_fail_lag_or_fall_silent_is_harm(after):
    verdict, _ = judged(lambda _: (100, 20, 0.05), web=switch(WELL, after), cured=True)
    assert (verdict.call, verdict.before, verdict.after) == (Call.HARMFUL, 0.35, 0.7)


@pytest.mark.parametrize(
    ("before", "after"), [((100, 3, 0.05), (100, 40, 0.05)), ((100, 0, 0.3), (100, 0, 3.0))]
)
def test_a_deeper_breach_is_harm_though_the_count_of_breaches_stays(before, after):
    verdict, _ = judged(switch(before, after), cured=True)
    assert (verdict.call, verdict.before) == (Call.HARMFUL, verdict.after)


def test_a_collapse_is_undone_on_its_first_window():
    verdict, second = judged(switch((100, 3, 0.05), (100, 90, 0.05)))
    assert (verdict.call, second) == (Call.HARMFUL, 35)


def test_a_workload_may_be_down_only_for_as_long_as_a_rollout_explains():
    verdict, second = judged(lambda _: WELL, switch((1, False), (0, True), 1))
    assert (verdict.call, second) == (Call.HARMFUL, 60)
    verdict, second = judged(lambda _: WELL, switch((1, False), (0, False), 12))
    assert (verdict.call, second) == (Call.HARMFUL, 12)


def test_a_stalled_rollout_cures_nothing():
    verdict, _ = judged(lambda _: WELL, lambda _: (1, True), cured=True)
    assert (verdict.call, verdict.reason) == (Call.USELESS, "its rollout has not finished")


def test_a_new_critical_alert_is_undone_at_once_and_an_older_one_blocks_nothing():
    fixed = switch((100, 60, 0.05), WELL)
    verdict, second = judged(fixed, alerts=[(8, Firing("f", "Down", at(6), True))])
    assert (verdict.call, second) == (Call.HARMFUL, 8)
    assert judged(fixed, alerts=[(8, Firing("f", "Down", at(-2), True))])[0].recovered


def test_a_new_alert_outweighs_a_cured_service_only_beyond_the_tolerance():
    alerts = [(8, Firing(name, name, at(6))) for name in "ab"]
    fixed = switch((100, 60, 0.05), WELL)
    assert judged(fixed, alerts=alerts)[0].call is Call.HARMFUL
    assert judged(fixed, alerts=alerts[:1], cured=True)[0].call is Call.COMMIT


def test_silence_is_not_recovery():
    assert judged(switch((100, 100, 0.05), (0, 0, 0)))[0].call is Call.USELESS
    verdict, _ = judged(switch((100, 100, 0.05), (0, 0, 0)), cured=True)
    assert (verdict.call, verdict.recovered) == (Call.COMMIT, False)


def test_a_plan_that_cures_its_finding_helps_though_no_request_ever_failed():
    assert judged(lambda _: WELL, cured=True)[0].recovered
    assert judged(lambda _: WELL, cured=False)[0].call is Call.USELESS
    assert judged(lambda _: WELL)[0].call is Call.USELESS


@pytest.mark.parametrize(
    ("stale", "said"),
    [
        ({"time_ns": at(-31)}, "no health"),
        ({"cluster_ns": at(-31)}, "cluster"),
        ({"through_ns": at(-60)}, "telemetry"),
        ({"services": [ServiceHealth("api", 0, 0, 1, [Served(0, 1, 1, 2, 0)])]}, "no sense"),
        ({"workloads": []}, "nothing of Deployment farm/api"),
    ],
)
def test_old_or_partial_health_is_none(stale, said):
    plan = Plan("live", "plan", "inc", START, "", [Restart(API, "u", "")], "api", [], START)
    health = health_at(0, {"api": lambda _: WELL}, lambda _: (1, False), [], lambda _: [])
    run = PlanRun(plan, Phase.PREPARING, START, START)
    assert not baselines.blindness(run, health, RULES, START)
    assert said in baselines.blindness(run, replace(health, **stale), RULES, START)
