"""Follows the plans that the executor has been given, and what came of them."""

from dataclasses import replace

from rootward.events.incidents import Incident, Status
from rootward.events.memory import TaskStatus
from rootward.events.repairs import AuditEntry, Stage
from rootward.observer.agent.choice import remember
from rootward.observer.agent.state import Agency, Attempt, Work
from rootward.times import DAY, SECOND

_KEPT = 100
# Telemetry and findings take this long to show what a repair, or its undoing, has left.
_REST_NS = {Stage.COMMITTED: 45 * SECOND, Stage.ROLLED_BACK: 20 * SECOND}
_SHORT_REST_NS = 4 * SECOND
_FOR_A_PERSON = {
    Stage.REJECTED: "The repair was rejected",
    Stage.HANDED_OVER: "The repair is left to a person",
    Stage.STUCK: "A REPAIR WAS LEFT UNFINISHED; check it now",
    Stage.UNDONE: "The repair was undone",
}


def take_entry(agency: Agency, entry: AuditEntry) -> Attempt | None:
    """None for one that is not news."""
    attempt = agency.attempts.get(entry.plan_id)
    if attempt is None or entry.number <= attempt.entries:
        return None
    is_new_stage = entry.stage is not attempt.stage
    attempt.entries, attempt.stage = entry.number, entry.stage
    if is_new_stage and entry.stage in (Stage.COMMITTED, Stage.ROLLED_BACK, Stage.UNDONE):
        worked = entry.stage is Stage.COMMITTED
        remember(agency.experience, attempt.sort, attempt.signature, worked, entry.time_ns)
    finished = [id for id, one in agency.attempts.items() if not one.stage.is_passing]
    for id in finished[:-_KEPT]:
        del agency.attempts[id]
    return attempt


def showing(incident: Incident, entry: AuditEntry) -> Incident:
    repairs = [
        replace(one, stage=entry.stage.value, note=entry.text) if one.id == entry.plan_id else one
        for one in incident.repairs
    ]
    return replace(incident, repairs=repairs)


def revised_after_closing(incident: Incident, entry: AuditEntry) -> Incident:
    incident = replace(
        showing(incident, entry),
        revision=incident.revision + 1,
        updated_ns=max(incident.updated_ns, entry.time_ns),
    )
    if entry.stage is Stage.STUCK:
        why = needs_a_person(entry)
        return replace(
            incident, status=Status.ESCALATED, escalation=why, resolved_ns=None, resolution=""
        )
    return incident


def closed_again(agency: Agency) -> list[Incident]:
    """Those that were escalated after they had ended, a day later."""
    now_ns, how = agency.now_ns, "a day has passed since a repair of it was left unfinished"
    closed = [
        replace(
            one,
            revision=one.revision + 1,
            status=Status.RESOLVED,
            updated_ns=now_ns,
            resolved_ns=now_ns,
            resolution=how,
        )
        for one in agency.closed.values()
        if one.status is Status.ESCALATED and now_ns - one.updated_ns > DAY
    ]
    agency.closed |= {one.id: one for one in closed}
    return closed


def keep_closed(agency: Agency, incident: Incident) -> None:
    agency.closed = dict([*agency.closed.items(), (incident.id, incident)][-_KEPT:])


def needs_a_person(entry: AuditEntry) -> str:
    """Empty if the observer may go on."""
    return f"{_FOR_A_PERSON[entry.stage]}: {entry.text}" if entry.stage in _FOR_A_PERSON else ""


def finish(work: Work, attempt: Attempt, now_ns: int) -> TaskStatus:
    work.plan_id = ""
    work.rest_until_ns = now_ns + _REST_NS.get(attempt.stage, _SHORT_REST_NS)
    if attempt.stage is not Stage.STALE:  # nothing was tried
        work.rounds += 1
        work.tried.append(attempt.signature)
    if attempt.stage is Stage.COMMITTED:
        work.changed_ns = now_ns
    return TaskStatus.DONE if attempt.stage is Stage.COMMITTED else TaskStatus.FAILED
