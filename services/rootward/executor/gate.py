"""The no-regression gate: from health before and after a write, whether to go on or to undo."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from rootward.analysis.cluster.action_kinds import WORKLOADS
from rootward.analysis.cluster.fields import differing
from rootward.events.actions import RunAction
from rootward.events.objects import Ref
from rootward.events.repairs import Health, ServiceHealth, WorkloadHealth
from rootward.executor.baselines import is_traced, needs_cluster, oldest_ns
from rootward.executor.policy import Rules
from rootward.executor.standing import (
    Past,
    Sample,
    Standing,
    has_collapsed,
    has_worsened,
    past_of,
    standing,
)
from rootward.executor.state import Applied, Edit, PlanRun
from rootward.times import SECOND, nanoseconds

# A workload's status follows its spec only once its controller has acted.
_STATUS_LAG_NS = 2 * SECOND
_YOUNG_WINDOWS = 3


class Call(Enum):
    WAIT = "wait"
    GO_ON = "go on"
    COMMIT = "commit"
    HARMFUL = "harmful"
    USELESS = "useless"


@dataclass(frozen=True)
class Verdict:
    call: Call
    reason: str = ""
    before: float | None = None
    after: float | None = None
    recovered: bool = False


class Comparison(NamedTuple):
    """The scope now, beside one baseline. `harm` is empty if there is none."""

    before: float
    after: float
    harm: str
    unwell: list[str]
    is_unsure: bool


def settled_ns(step: Applied, health: Health, rules: Rules) -> int:
    """From when health tells of the step; 0 until its rollout has ended or run out of time."""
    settle_ns, limit_ns = nanoseconds(rules.repair.settle_s), nanoseconds(rules.repair.rollout_s)
    if _workload(step, step.baseline.health) is None and _workload(step, health) is None:
        return step.settled_ns or step.time_ns + settle_ns
    if step.settled_ns and health.cluster_ns >= step.settled_ns:
        return step.settled_ns
    is_seen = health.cluster_ns >= step.time_ns + _STATUS_LAG_NS
    if (is_seen and _has_rolled_out(step, health)) or health.cluster_ns >= step.time_ns + limit_ns:
        return step.settled_ns or health.cluster_ns + settle_ns
    return 0


def _workload(step: Applied, health: Health) -> WorkloadHealth | None:
    ref = step.change.object if isinstance(step.change, Edit) else None
    return next((one for one in health.workloads if one.object == ref), None)


def _has_rolled_out(step: Applied, health: Health) -> bool:
    change, one = step.change, _workload(step, health)
    if not isinstance(change, Edit) or one is None:
        return True
    is_changed = one.digest == change.digest_after or one.digest != change.digest_before
    return is_changed and not one.rolling and one.available >= one.desired


def judge(run: PlanRun, health: Health, rules: Rules) -> Verdict:
    """Of the last step that was written. `health` is fresh."""
    step, repair = run.stack[-1], rules.repair
    if signal := _critical(run, health, rules):
        return Verdict(Call.HARMFUL, signal)
    seconds = _watched_s(run, health, rules)
    if seconds <= 0:
        return Verdict(Call.WAIT)
    is_last = len(run.stack) == len(run.plan.steps)
    this = _compare(run, step, health, rules, not _is_inert(run, rules))
    whole = _compare(run, run.stack[0], health, rules, True) if is_last else this
    if harmed := next((one for one in (this, whole) if one.harm), None):
        call = Call.HARMFUL if seconds >= repair.watch_s else Call.WAIT  # one window may be a blip
        return Verdict(call, harmed.harm, harmed.before, harmed.after)
    if not is_last:
        return Verdict(Call.GO_ON, "", this.before, this.after)
    return _benefit(run, whole, health, seconds, rules)


def _benefit(
    run: PlanRun, found: Comparison, health: Health, seconds: float, rules: Rules
) -> Verdict:
    repair, unwell = rules.repair, list(found.unwell)
    remaining = set(run.plan.cures) & set(health.findings)
    is_rolled_out = all(_has_rolled_out(step, health) for step in run.stack)
    unwell += ["what it was to cure is still there"] if remaining else []
    unwell += [] if is_rolled_out else ["its rollout has not finished"]
    # A stalled rollout hides the old finding without having cured it.
    is_cured = bool(run.symptoms) and not remaining and is_rolled_out
    has_helped = found.after < found.before or is_cured
    may_change = found.is_unsure or (bool(health.alerts) and not has_helped)
    longest_s = repair.patience_s if may_change else min(repair.patience_s, 2 * repair.watch_s)
    if seconds < repair.watch_s or (seconds < longest_s and (unwell or not has_helped)):
        return Verdict(Call.WAIT)
    if not has_helped:
        reason = "; ".join(unwell) or "nothing that is measured got better"
        return Verdict(Call.USELESS, reason, found.before, found.after)
    if not (is_traced(health) or health.workloads):
        unwell.append("no trace or workload shows that it is well")
    return Verdict(Call.COMMIT, "; ".join(unwell), found.before, found.after, not unwell)


def _watched_s(run: PlanRun, health: Health, rules: Rules) -> float:
    step, cluster_ns = run.stack[-1], health.cluster_ns if needs_cluster(run.plan, health) else 0
    if not step.settled_ns or 0 < cluster_ns < step.settled_ns:
        return 0
    if is_traced(health) or is_traced(step.baseline.health):
        return (health.through_ns - _watched_from_ns(step, health, rules)) / SECOND
    return ((cluster_ns or health.time_ns) - step.settled_ns) / SECOND


def _watched_from_ns(step: Applied, health: Health, rules: Rules) -> int:
    """A gap of Rootward's own would look like silence, so the watch begins again after it."""
    latest_ns = step.settled_ns + nanoseconds(rules.repair.patience_s)
    return _aligned(max(step.settled_ns, min(health.gap_ns, latest_ns)), rules)


def _aligned(time_ns: int, rules: Rules) -> int:
    return time_ns + -time_ns % nanoseconds(rules.windows.length_s)


def _is_inert(run: PlanRun, rules: Rules) -> bool:
    """A ConfigMap that no pod has been restarted for yet, under a fault that is still spreading.

    What its services do meanwhile is the fault's doing, and is judged with the whole plan.
    """
    step, later = run.stack[-1], run.plan.steps[len(run.stack) :]
    is_config = isinstance(step.change, Edit) and step.change.object.kind == "ConfigMap"
    restarts = any(not isinstance(s, RunAction) and s.object.kind in WORKLOADS for s in later)
    age_ns = run.began_ns - run.stack[0].baseline.since_ns
    return is_config and restarts and age_ns < _YOUNG_WINDOWS * nanoseconds(rules.windows.length_s)


def _critical(run: PlanRun, health: Health, rules: Rules) -> str:
    step = run.stack[-1]
    known = {one.fingerprint for one in step.baseline.health.alerts}
    for alert in health.alerts:
        if alert.critical and alert.since_ns >= step.time_ns and alert.fingerprint not in known:
            return f"the critical alert {alert.name} began to fire"
    excused_ns = step.time_ns + nanoseconds(rules.repair.outage_s)
    if step.settled_ns:
        excused_ns = min(excused_ns, step.settled_ns)
    replaced = _replaced(step) if health.cluster_ns < excused_ns else None
    available = {one.object: one.available for one in health.workloads}
    for one in step.baseline.health.workloads:
        if one.available and not available.get(one.object) and one.object != replaced:
            return f"{one.object} has no available pod any more"
    for service in [] if _is_inert(run, rules) else health.services:
        sample = _sample(service, excused_ns, health, rules)
        if sample.failures and has_collapsed(_past(service, step, rules), sample):
            return f"most requests to {service.name} fail, and most did not before"
    return ""


def _replaced(step: Applied) -> Ref | None:
    """The workload whose pods the step replaces."""
    if not isinstance(change := step.change, Edit):
        return None
    paths = differing(change.before, change.after)
    return change.object if any(path.startswith("/spec/template/") for path in paths) else None


def _past(service: ServiceHealth, step: Applied, rules: Rules) -> Past:
    baseline = step.baseline
    then = next((one for one in baseline.health.services if one.name == service.name), service)
    return past_of(then, baseline.starts, nanoseconds(rules.windows.length_s), baseline.since_ns)


def _sample(service: ServiceHealth, since_ns: int, health: Health, rules: Rules) -> Sample:
    start_ns = _aligned(max(since_ns, oldest_ns(health, rules)), rules)
    windows = [one for one in service.windows if start_ns <= one.start_ns < health.through_ns]
    return Sample(windows, max(0, health.through_ns - start_ns) / SECOND)


def _services(step: Applied, health: Health) -> list[ServiceHealth]:
    """One that is no longer reported has gone silent."""
    gone = {
        one.name: ServiceHealth(one.name, one.max_error_rate, one.max_p95_s, one.usual_rate)
        for one in step.baseline.health.services
    }
    return list((gone | {one.name: one for one in health.services}).values())


def _compare(
    run: PlanRun, step: Applied, health: Health, rules: Rules, with_services: bool
) -> Comparison:
    """Health since the last step settled, beside that before `step`."""
    since_ns, then = _watched_from_ns(run.stack[-1], health, rules), step.baseline.health
    middle_ns = (max(since_ns, oldest_ns(health, rules)) + health.through_ns) // 2
    was_bad, is_bad, unwell, harms, is_unsure = 0, 0, list[str](), list[str](), False
    for service in _services(step, health) if with_services else []:
        past, whole = _past(service, step, rules), _sample(service, since_ns, health, rules)
        latter = _sample(service, middle_ns, health, rules)
        now = standing(service, past, whole, latter)
        was_bad += past.fault_rate > 0
        is_bad += now is Standing.BREACH or (now is Standing.UNSURE and past.fault_rate > 0)
        if now is Standing.BREACH:
            unwell.append(f"{service.name} {'is in breach' if whole.requests else 'is silent'}")
            if past.fault_rate and all(has_worsened(service, past, s) for s in (whole, latter)):
                harms.append(f"{service.name} is deeper in breach than before")
        elif now is Standing.UNSURE and _matters(service, past, whole, rules):
            unwell.append(f"too few requests to {service.name} show it well")
            is_unsure = True
    short = {one.object for one in then.workloads} - {one.object for one in health.workloads}
    short |= {one.object for one in health.workloads if one.available < one.desired}
    unwell += (f"{ref} is short of pods" for ref in sorted(short))
    older = {one.fingerprint for one in health.alerts if one.since_ns < step.time_ns}
    older |= {one.fingerprint for one in then.alerts}
    was_short = sum(one.available < one.desired for one in then.workloads)
    before = _severity(rules, len(older), was_bad, was_short)
    after = _severity(rules, len({one.fingerprint for one in health.alerts}), is_bad, len(short))
    if round(after - before, 6) > rules.repair.tolerance:
        newer = [f"the alert {a.name} fires" for a in health.alerts if a.fingerprint not in older]
        harms = [*newer, *unwell]
    return Comparison(before, after, "; ".join(harms), unwell, is_unsure)


def _matters(service: ServiceHealth, past: Past, sample: Sample, rules: Rules) -> bool:
    """Nobody waits for a caller that was well and is hardly ever called."""
    is_usual = service.usual_rate * rules.repair.patience_s >= 3
    return is_usual or past.fault_rate > 0 or sample.requests > 0


def _severity(rules: Rules, *counts: int) -> float:
    """μ, of firing alerts, services in breach and workloads short of pods."""
    weighted = zip(rules.repair.health_weights, counts, strict=True)
    return round(sum(weight * count for weight, count in weighted), 6)
