"""Does what the state machine asks, to the cluster or through a runbook, and says how it went."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from rootward.analysis.redaction import redact
from rootward.errors import BadInput, NotDone, OutcomeUnknown, Unavailable
from rootward.events.actions import RunAction, RunbookOffer
from rootward.events.repairs import Stage
from rootward.events.runbooks import Prepared
from rootward.executor import cluster_work
from rootward.executor.cluster_work import Objects
from rootward.executor.effects import (
    Absent,
    Confirm,
    Declined,
    Landed,
    Rehearse,
    Rehearsed,
    Result,
    Revert,
    Reverted,
    Unknown,
    Work,
    Write,
)
from rootward.executor.state import Edit

log = logging.getLogger(__name__)

_LONGEST_REASON = 1000


class Runbooks(Protocol):
    """As adapters.runbook_actions has them."""

    def offers(self) -> list[RunbookOffer]: ...

    def prepare(self, action: RunAction) -> Prepared: ...

    def do(self, prepared: Prepared) -> None: ...

    def undo(self, prepared: Prepared) -> None: ...


class Worker:
    def __init__(
        self, objects: Objects | None, runbooks: Runbooks, clock: Callable[[], int]
    ) -> None:
        self.objects, self.runbooks, self._clock = objects, runbooks, clock

    def perform(self, work: Work) -> Result:
        """Always answers: a fault here must not keep other repairs from being undone."""
        try:
            result = self._perform(work)
        except Exception as error:
            log.exception("%s failed for plan %s", type(work).__name__, work.key)
            reason = f"an error in the executor: {type(error).__name__}"
            is_read = isinstance(work, Rehearse)
            return Declined(Stage.FAILED, f"There was {reason}") if is_read else Unknown(reason)
        # Servers quote what they were sent.
        if isinstance(result, Absent | Declined | Unknown):
            return replace(result, reason=_safe(result.reason))
        return Reverted(list(map(_safe, result.left))) if isinstance(result, Reverted) else result

    def _perform(self, work: Work) -> Result:
        match work:
            case Rehearse(action=RunAction() as runbook):
                return self._prepare(runbook)
            case Write(change=Prepared() as prepared, deadline_ns=deadline_ns):
                return cluster_work.LATE if self._clock() > deadline_ns else self._do(prepared)
            case Revert(change=Prepared() as prepared):
                return self._undo(prepared)
        if self.objects is None:
            return Unknown("repair.kubeconfig is no longer set")
        match work:
            case Rehearse(action=action, stamp=stamp) if not isinstance(action, RunAction):
                return cluster_work.rehearse(self.objects, action, stamp, self._clock())
            case Write(change=Edit() as edit, deadline_ns=deadline_ns):
                return cluster_work.write(self.objects, edit, lambda: self._clock() > deadline_ns)
            case Confirm(change=edit):
                return cluster_work.confirm(self.objects, edit)
            case Revert(change=Edit() as edit):
                return cluster_work.revert(self.objects, edit)
        raise TypeError(work)

    def _prepare(self, action: RunAction) -> Result:
        try:
            return Rehearsed(self.runbooks.prepare(action))
        except (BadInput, Unavailable) as error:
            return Declined(Stage.FAILED, f"It cannot be prepared: {error}")

    def _do(self, prepared: Prepared) -> Result:
        try:
            self.runbooks.do(prepared)
        except NotDone as error:
            return Declined(Stage.FAILED, f"The runbook action {prepared.name} failed: {error}")
        except OutcomeUnknown as error:
            return Unknown(str(error))
        return Landed(prepared)

    def _undo(self, prepared: Prepared) -> Result:
        try:
            self.runbooks.undo(prepared)
        except NotDone as error:
            return Absent(str(error))
        except OutcomeUnknown as error:
            return Unknown(str(error))
        return Reverted()


def _safe(reason: str) -> str:
    return redact(reason)[:_LONGEST_REASON]
