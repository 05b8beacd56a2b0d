"""Which repairs to try for a cause, and whether one has worked."""

import logging
from collections.abc import Collection, Iterator
from itertools import chain

from rootward.aiopslab.commands import Step
from rootward.aiopslab.diagnosis import Diagnosis
from rootward.aiopslab.history import remembered
from rootward.analysis.cluster import owners
from rootward.analysis.cluster.view import App
from rootward.events.actions import Patch, Plan, RunAction
from rootward.events.cluster import Precedence
from rootward.events.incidents import Cause
from rootward.events.objects import Pod, Workload
from rootward.events.telemetry import LIVE
from rootward.executor import patches, policy
from rootward.observer.agent.choice import cost
from rootward.observer.agent.remedies import Remedies, Remedy
from rootward.settings.model import Settings

log = logging.getLogger(__name__)


def remedies_for(cause: Cause, seen: Diagnosis, settings: Settings) -> list[Remedy]:
    """The observer's, and those from the cluster's own memory; the least costly first."""
    entity, known = cause.entity, seen.known
    findings = [*seen.findings, *(one for one in known.doubts if one.kind == cause.kind)]
    departures = [one for one in known.departures if entity.name in one.services]
    found = [
        *remembered(cause, seen.cluster, seen.gathered.look.documents),
        *Remedies(cause, findings, departures, seen.cluster, seen.ledger).all([], False, True),
    ]
    allowed = []
    for remedy in {one.signature: one for one in found}.values():
        if reason := _why_not(remedy, seen, settings):
            log.info("will not try %s: %s", remedy.title, reason)
        else:
            allowed.append(remedy)
    return sorted(allowed, key=lambda one: (cost(one, one.chance, settings.agent), one.title))


def steps_of(remedy: Remedy) -> list[Step]:
    return [step for step in remedy.steps if not isinstance(step, RunAction)]


def _why_not(remedy: Remedy, seen: Diagnosis, settings: Settings) -> str:
    """What the executor would refuse or hand over. Nobody is here to approve of privileges."""
    plan = Plan(LIVE, "", "", 0, remedy.title, remedy.steps, "", [], 0)
    rules = policy.Rules(settings.repair, settings.windows, None, kubernetes=True)
    if declined := policy.refusal(plan, {}, rules):
        return declined.reason
    look = seen.gathered.look
    for step in steps_of(remedy):
        current = seen.ledger.get(step.object).current
        if current is None or step.object.namespace != look.namespace:
            return f"{step.object} is not in {look.namespace}"
        if owner := owners.owner_of(current) or owners.autoscaler_of(step, look.objects):
            return f"{owner} would put it back"
        if isinstance(step, Patch) and (field := patches.grant(step)):
            return f"{field} may grant privileges"
    return ""


def _is_short(workload: Workload) -> bool:
    return workload.rolling or workload.available < workload.desired


def concerned(cause: Cause, remedy: Remedy, seen: Diagnosis) -> set[str]:
    """The services that have to be well once it has worked."""
    touched = {step.object for step in steps_of(remedy)}
    return {cause.entity.name, *(app.name for app in seen.cluster.apps if app.ref in touched)}


def unsettled(seen: Diagnosis, names: Collection[str] | None = None) -> list[App]:
    """Of these services or of all, those that lack a pod or still have an old one."""
    cluster = seen.cluster
    leaving = {cluster.app_of(pod) for pod in cluster.all(Pod) if pod.deleting}
    return [
        app
        for app in cluster.apps
        if (one := app.workload) and one.ref.kind != "Job" and (names is None or app.name in names)
        if _is_short(one) or app in leaving
    ]


def new_flaw(before: Diagnosis, now: Diagnosis, names: Collection[str] | None = None) -> str:
    """In these services or in any: one that was not there, and is more than a pod being unwell."""
    new = (one for one in now.findings if one.key not in before.known.noticed)
    new = (one for one in new if names is None or one.entity.name in names)
    return next((one.headline for one in new if one.precedence < Precedence.UNEXPLAINED), "")


def why_undo(cause: Cause, remedy: Remedy, before: Diagnosis, now: Diagnosis) -> str:
    """Empty if the cause is gone, and nothing is worse."""
    reasons = chain(
        _unseen(cause, before, now),
        _uncured(cause, remedy, before, now),
        _worse(before, now),
        _blamed(cause, before, now),
    )
    return next(reasons, "") or new_flaw(before, now)


def _unseen(cause: Cause, before: Diagnosis, now: Diagnosis) -> Iterator[str]:
    """A fault is not cured because the evidence of it could not be had."""
    first, last = before.gathered, now.gathered
    if not last.look.is_complete:
        yield "the cluster could not be seen"
    if last.logs.are_lost and any(one.source == "logs" for one in cause.evidence):
        yield "the logs could not be read"
    is_lost = (first.spans and not last.spans) or (first.points and not last.points)
    if is_lost and before.rests_on_telemetry(cause):
        yield "its telemetry could not be read"


def _uncured(cause: Cause, remedy: Remedy, before: Diagnosis, now: Diagnosis) -> Iterator[str]:
    alike = (one for one in now.known.doubts if one.kind == cause.kind)
    yield from (one.headline for one in (*now.findings, *alike) if one.entity == cause.entity)
    for app in unsettled(now, concerned(cause, remedy, before)):
        if (workload := app.workload) and _is_short(workload):
            yield f"{app.name} has not become ready"


def _worse(before: Diagnosis, now: Diagnosis) -> Iterator[str]:
    hurt = {name for one in before.findings for name in (one.entity.name, *one.victims)}
    for one in now.findings:
        if one.key not in before.known.noticed and one.entity.name not in hurt:
            yield one.headline
    serving = {app.ref for app in before.cluster.apps if app.ready_pods and app.name not in hurt}
    for app in unsettled(now):
        if app.ref in serving and not app.ready_pods:
            yield f"{app.name} has lost its last pod"


def _blamed(cause: Cause, before: Diagnosis, now: Diagnosis) -> Iterator[str]:
    if before.rests_on_telemetry(cause):
        others = {one.entity.name for one in before.causes} - {cause.entity.name}
        for one in now.causes:
            if one.entity.name not in others:
                yield f"telemetry blames {one.entity.name}"
