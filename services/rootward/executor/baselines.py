"""Which health counts as from before a write, and whether health can be measured at all."""

from collections.abc import Iterable
from dataclasses import replace

from rootward.analysis.cluster.action_kinds import WORKLOADS
from rootward.events.actions import Plan, RunAction
from rootward.events.repairs import Health, Stage
from rootward.executor.policy import Rules, objects_of, overlap
from rootward.executor.state import Baseline, PlanRun
from rootward.times import nanoseconds

_MOST_WINDOWS = 18  # a Health holds about 20


def blindness(run: PlanRun, health: Health | None, rules: Rules, now_ns: int) -> str:
    """Why the scope's health cannot be measured. Empty if it can."""
    plan = run.plan
    limit_ns, windows = nanoseconds(rules.repair.health_s), rules.windows
    lag_ns = nanoseconds(windows.length_s + windows.lateness_s + windows.skew_s)
    if health is None or now_ns - health.time_ns > limit_ns:
        return "the observer sends no health"
    if needs_cluster(plan, health) and health.time_ns - health.cluster_ns > limit_ns:
        return "the cluster's state is not current"
    watched = {one.object for one in health.workloads}
    for step in (one for one in plan.steps if not isinstance(one, RunAction)):
        if step.uid and step.object.kind in WORKLOADS and step.object not in watched:
            return f"the observer says nothing of {step.object}"
    if is_traced(health) and health.time_ns - health.through_ns > limit_ns + lag_ns:
        return "telemetry is not current"
    if any(not 0 <= w.failures <= w.requests for one in health.services for w in one.windows):
        return "its counts of requests make no sense"
    # Where an alert was all that told of the scope, its end is the very thing that is watched for.
    before = run.stack[0].baseline.health if run.stack else health
    alerts = health.alerts or (before.alerts and not is_traced(before))
    if not (is_traced(health) or health.workloads or alerts or health.cluster_ns):
        return "no trace, workload or alert tells of its scope"
    return ""


def needs_cluster(plan: Plan, health: Health) -> bool:
    """If not, a watch of the cluster that has stalled holds nothing up."""
    return bool(objects_of(plan) or health.workloads)


def is_traced(health: Health) -> bool:
    return any(one.usual_rate or one.windows for one in health.services)


def baseline_of(
    run: PlanRun, others: Iterable[PlanRun], health: Health, rules: Rules, now_ns: int
) -> Baseline:
    """For a write made now: the whole windows since the fault or the last step began.

    Left out is what came before another repair that stands, and the time of one that was undone.
    """
    length_ns = nanoseconds(rules.windows.length_s)
    since_ns = run.stack[-1].time_ns if run.stack else min(run.plan.since_ns, run.arrived_ns)
    undone = []
    for other in others:
        if other.began_ns and other.ending and overlap(run.plan, other.plan):
            if other.ending.stage is Stage.COMMITTED:
                since_ns = max(since_ns, other.stack[-1].time_ns)
            else:
                undone.append((other.began_ns, other.since_ns + nanoseconds(rules.repair.settle_s)))
    end_ns = now_ns - now_ns % length_ns
    starts = [
        start
        for start in range(end_ns - _MOST_WINDOWS * length_ns, end_ns, length_ns)
        if start + length_ns > since_ns
        and not any(began < start + length_ns and start < ended for began, ended in undone)
    ]
    return Baseline(since_ns, starts, health)


def shows_the_fault(baseline: Baseline, rules: Rules) -> bool:
    """Without that, what the fault does could not be told from what the repair does."""
    if not rules.repair.baseline_s or not is_traced(baseline.health):
        return True
    length_ns = nanoseconds(rules.windows.length_s)
    held_ns = baseline.starts[-1] + length_ns - baseline.since_ns if baseline.starts else 0
    return held_ns >= nanoseconds(rules.repair.baseline_s)


def filled_in(baseline: Baseline, health: Health, rules: Rules) -> Baseline:
    """With the windows from before the write that have arrived since.

    After a long outage some have come and gone unseen. They do not count, or they would be silence.
    """
    known, starts = baseline.health, baseline.starts
    if not starts or starts[-1] < known.through_ns or health.through_ns <= known.through_ns:
        return baseline
    earlier = {one.name: one for one in known.services}
    for one in health.services:
        windows = earlier[one.name].windows if one.name in earlier else []
        newer = [window for window in one.windows if window.start_ns >= known.through_ns]
        earlier[one.name] = replace(earlier.get(one.name, one), windows=[*windows, *newer])
    return Baseline(
        baseline.since_ns,
        [start for start in starts if not known.through_ns <= start < oldest_ns(health, rules)],
        replace(known, services=list(earlier.values()), through_ns=health.through_ns),
    )


def oldest_ns(health: Health, rules: Rules) -> int:
    """From when on a Health surely holds every window."""
    return health.through_ns - _MOST_WINDOWS * nanoseconds(rules.windows.length_s)
