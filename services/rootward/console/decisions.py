"""Turns a person's word on a repair into a signed event."""

import time
from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

from rootward.adapters.publisher import Publisher
from rootward.adapters.store import Store
from rootward.analysis.signing import signed
from rootward.errors import BadInput
from rootward.events.incidents import PROPOSED, Incident, Repair
from rootward.events.repairs import AuditEntry, Choice, Decision, Stage, StopSwitch
from rootward.events.telemetry import LIVE
from rootward.formats.text import quoted
from rootward.times import SECOND
from rootward.web.errors import Conflict

# After this long without an answer from the executor, a plan may be decided on again.
UNANSWERED_S = 30

_OPEN_TO = {
    Choice.APPROVE: (Stage.AWAITING_APPROVAL,),
    Choice.REJECT: (Stage.AWAITING_APPROVAL, Stage.QUEUED, PROPOSED),
    Choice.UNDO: (Stage.APPLYING, Stage.COMMITTED),
}


class Sent(NamedTuple):
    decision: Decision
    after: int  # the plan's last audit entry by then, so that a later one is the answer
    monotonic_s: float


class DecisionDesk:
    """It refuses what is plainly too late. The executor checks everything again for itself."""

    def __init__(
        self,
        store: Store,
        publisher: Publisher,
        key: bytes | None,
        approval_s: float,
        now_ns: Callable[[], int],
    ) -> None:
        self._store, self._publisher, self._key = store, publisher, key
        self._approval_ns, self._now_ns = round(approval_s * SECOND), now_ns
        self._lock = Lock()
        self._sent: dict[str, Sent] = {}  # by plan: the store lags behind a second click
        self._switched_ns = 0

    def decide(self, incident: Incident, choice: Choice, plan: str | None, person: str) -> Sent:
        """`plan` is an id or a digest. Blocks until the event is durable. Raises Conflict."""
        if incident.stream != LIVE:
            raise Conflict(f"{incident.id} is from a replay, and those are never repaired")
        key = self._required_key()
        with self._lock:
            audit = sorted(self._store.audit(incident.id), key=lambda entry: entry.number)
            last = {entry.plan_id: entry for entry in audit}
            repair = _chosen(incident, last, choice, plan)
            after = last[repair.id].number if repair.id in last else 0
            self._refuse_a_second(repair.id, after)
            now_ns = self._now_ns()
            decision = Decision(
                stream=incident.stream,
                incident_id=incident.id,
                plan_id=repair.id,
                plan_digest=repair.digest,
                choice=choice,
                person=person,
                time_ns=now_ns,
                expires_ns=now_ns + self._approval_ns,
            )
            self._publisher.publish([signed(decision, key)])
            self._sent[repair.id] = sent = Sent(decision, after, time.monotonic())
            return sent

    def switch(self, stopped: bool, person: str) -> StopSwitch:
        """To stop needs no key."""
        key = self._key if stopped else self._required_key()
        with self._lock:
            self._switched_ns = max(self._now_ns(), self._switched_ns + 1)
            switch = StopSwitch(LIVE, stopped, person, self._switched_ns)
            self._publisher.publish([signed(switch, key) if key else switch])
            return switch

    def _required_key(self) -> bytes:
        if self._key is None:
            raise BadInput(
                "this console has no key to sign with; "
                "set ROOTWARD_REPAIR_APPROVAL_KEY to one secret for it and the executor"
            )
        return self._key

    def _refuse_a_second(self, plan_id: str, after: int) -> None:
        since_s = time.monotonic() - UNANSWERED_S
        self._sent = {id: one for id, one in self._sent.items() if one.monotonic_s > since_s}
        if (first := self._sent.get(plan_id)) and first.after == after:
            raise Conflict(
                f"{first.decision.person} has just decided to {first.decision.choice} {plan_id}, "
                "and the executor has yet to answer"
            )


def _chosen(
    incident: Incident, last: dict[str, AuditEntry], choice: Choice, plan: str | None
) -> Repair:
    def stage(repair: Repair) -> str:
        # The audit comes straight from the executor, and so is ahead of the incident.
        return last[repair.id].stage if repair.id in last else repair.stage

    named = [one for one in incident.repairs if plan in (None, one.id, one.digest)]
    fitting = [one for one in named if stage(one) in _OPEN_TO[choice]]
    if not named:
        what = "no repair" if plan is None else f"no plan {quoted(plan)}"
        raise Conflict(f"{incident.id} has {what}; see `rootward show {incident.id}`")
    if not fitting:
        raise Conflict(
            f"there is nothing to {choice}: {named[-1].id} is "
            f"{stage(named[-1]).replace('_', ' ')}; see `rootward show {incident.id}`"
        )
    repair = fitting[-1]
    if choice is Choice.APPROVE and repair is not incident.repairs[-1]:
        raise Conflict(f"{repair.id} has been replaced; see `rootward show {incident.id}`")
    if choice is Choice.UNDO and not any(step.reversible for step in repair.steps):
        raise Conflict(f"{repair.id} cannot be undone: none of its steps is reversible")
    return repair
