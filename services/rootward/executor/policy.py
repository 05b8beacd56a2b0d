"""What may be done, by whose leave, and when. Nothing in a plan overrides it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from rootward.analysis.cluster.action_kinds import KINDS, WORKLOADS
from rootward.analysis.signing import is_signed
from rootward.events.actions import (
    MOST_STEPS,
    Action,
    Author,
    Patch,
    Plan,
    Restart,
    RunAction,
    kind_of,
)
from rootward.events.objects import Ref
from rootward.events.repairs import Decision, Stage
from rootward.events.telemetry import LIVE
from rootward.executor import patches
from rootward.executor.effects import Declined
from rootward.executor.state import Phase, PlanRun
from rootward.settings.model import WindowSettings
from rootward.settings.repair import RepairSettings
from rootward.times import HOUR, clock, nanoseconds

_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


@dataclass(frozen=True)
class Rules:
    """`key` verifies decisions, and `kubernetes` says that there is an identity to write with."""

    repair: RepairSettings
    windows: WindowSettings
    key: bytes | None
    kubernetes: bool


def objects_of(plan: Plan) -> list[Ref]:
    return list(dict.fromkeys(one.object for one in plan.steps if not isinstance(one, RunAction)))


def flaw(plan: Plan) -> str:
    """Why a plan is not fit to be applied, or even shown as a command."""
    if not 0 < len(plan.steps) <= MOST_STEPS:
        return f"a plan has 1 to {MOST_STEPS} steps"
    for ref in objects_of(plan):
        if ref.kind not in KINDS:
            return f"no {ref.kind} is ever changed"
        if not (_NAME.fullmatch(ref.namespace) and _NAME.fullmatch(ref.name)):
            return f"{ref} is not the name of an object in a namespace"
    for step in plan.steps:
        if isinstance(step, Patch) and (found := patches.flaw(step)):
            return found
        if isinstance(step, Restart) and not (step.object.kind in WORKLOADS and step.uid):
            return f"{step.object} cannot be restarted"
    return ""


def refusal(plan: Plan, namespaces: Mapping[str, str], rules: Rules) -> Declined | None:
    """What no approval can allow. `namespaces` are those of its runbook actions."""
    if found := flaw(plan):
        return Declined(Stage.FAILED, f"The plan is refused: {found}")
    if plan.stream != LIVE:
        return Declined(Stage.HANDED_OVER, "Only live incidents are repaired")
    if rules.repair.mode == "observe":
        return Declined(Stage.HANDED_OVER, "repair.mode is observe")
    declared = (*(ref.namespace for ref in objects_of(plan)), *namespaces.values())
    for namespace in (*declared, *filter(None, map(_namespace_given, plan.steps))):
        if _matches(namespace, rules.repair.protected):
            return Declined(Stage.HANDED_OVER, f"The namespace {namespace} is protected")
    if objects_of(plan) and not rules.kubernetes:
        return Declined(Stage.HANDED_OVER, "Without repair.kubeconfig no cluster is changed")
    return None


def _namespace_given(step: Action) -> str:
    return str(step.parameters.get("namespace") or "") if isinstance(step, RunAction) else ""


def why_ask(plan: Plan, namespaces: Mapping[str, str], rules: Rules) -> str:
    """Why it needs approval. Empty if it does not."""
    if rules.repair.mode != "auto":
        return f"repair.mode is {rules.repair.mode}"
    if plan.author is not Author.RULES:
        return "a model proposed it"
    if plan.silenced:
        return "its service is silenced"
    for step in plan.steps:
        if not isinstance(step, RunAction):
            namespace = step.object.namespace
        elif not (namespace := namespaces.get(step.name, "")):
            return f"the runbook action {step.name} names no namespace"
        elif _namespace_given(step) not in ("", namespace):
            return f"the runbook action {step.name} is for {namespace}, but is given another"
        allowed = (
            kinds for glob, kinds in rules.repair.auto.items() if _matches(namespace, [glob])
        )
        if not any(_matches(kind_of(step), kinds) for kinds in allowed):
            return f"repair.auto does not allow {kind_of(step)} in {namespace}"
        if isinstance(step, Patch) and (field := patches.grant(step)):
            return f"{field} may grant privileges"
    return ""


def _matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def why_void(decision: Decision, plan: Plan, rules: Rules, now_ns: int) -> str:
    """Why a person's word does not count. Empty if it does."""
    if rules.key is None or not is_signed(decision, rules.key):
        return "it is not signed with repair.approval_key"
    if (decision.incident_id, decision.plan_digest) != (plan.incident_id, plan.digest):
        return "it is for another version of the plan"
    if now_ns >= min(decision.expires_ns, decision.time_ns + nanoseconds(rules.repair.approval_s)):
        return "it has expired"
    return ""


def overlap(one: Plan, other: Plan) -> bool:
    """Sharing a caller is enough: either's harm there would be blamed on the other."""

    def reach(plan: Plan) -> set[object]:
        runbooks = ((step.name,) for step in plan.steps if isinstance(step, RunAction))
        return {plan.target, *plan.scope, *objects_of(plan), *runbooks}

    return not reach(one).isdisjoint(reach(other))


def blocker(plan: Plan, others: Iterable[PlanRun]) -> str:
    busy = (one.plan for one in others if one.phase.holds_scope and overlap(plan, one.plan))
    return next((f"the repair of {other.target}, in the same scope" for other in busy), "")


def why_wait(plan: Plan, others: list[PlanRun], repair: RepairSettings, now_ns: int) -> str:
    """What it must wait for. Empty if it may begin."""
    if found := blocker(plan, others):
        return found
    for one in others:
        ends_ns = one.since_ns + nanoseconds(repair.cool_down_s)
        if one.plan.target == plan.target and _leaves_a_mark(one) and now_ns < ends_ns:
            return f"the cool-down of {plan.target}, until {clock(ends_ns)} UTC"
    recent = sum(
        one.began_ns > now_ns - HOUR if one.began_ns else one.phase.holds_scope for one in others
    )
    if recent >= repair.most_per_hour:
        return f"the limit of {repair.most_per_hour} repairs an hour"
    return ""


def _leaves_a_mark(run: PlanRun) -> bool:
    """After a rollback the next round need not wait."""
    lasting = (Stage.COMMITTED, Stage.UNDONE, Stage.STUCK)
    return run.phase is Phase.FINISHED and run.ending is not None and run.ending.stage in lasting
