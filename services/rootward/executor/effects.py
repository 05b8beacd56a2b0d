"""What the state machine asks its driver to do, and what it is told in return."""

from dataclasses import dataclass, field

from rootward.events.actions import Patch, Restart, RunAction
from rootward.events.objects import Ref
from rootward.events.probes import ProbeRequest
from rootward.events.repairs import Stage
from rootward.events.runbooks import Prepared
from rootward.executor.state import Edit


@dataclass(frozen=True)
class Rehearse:
    """Reads, and makes a dry run. Answered by Rehearsed or Declined."""

    key: str
    action: Patch | Restart | RunAction
    stamp: str


@dataclass(frozen=True)
class Write:
    """Not begun after `deadline_ns`. Answered by Landed, Absent, Declined or Unknown."""

    key: str
    change: Edit | Prepared
    deadline_ns: int


@dataclass(frozen=True)
class Confirm:
    """Looks whether a write landed. Answered by Landed, Absent, Declined or Unknown."""

    key: str
    change: Edit


@dataclass(frozen=True)
class Revert:
    """Answered by Reverted, Absent (try again) or Unknown."""

    key: str
    change: Edit | Prepared


Work = Rehearse | Write | Confirm | Revert
Effect = Work | ProbeRequest


@dataclass(frozen=True)
class Rehearsed:
    change: Edit | Prepared
    owner: str = ""  # the controller that would fight the change


@dataclass(frozen=True)
class Landed:
    change: Edit | Prepared


@dataclass(frozen=True)
class Absent:
    """It has had no effect so far, and may be tried again."""

    reason: str


@dataclass(frozen=True)
class Declined:
    """It had no effect, unless `stage` is stuck, and the plan cannot go on."""

    stage: Stage
    reason: str


@dataclass(frozen=True)
class Unknown:
    reason: str


@dataclass(frozen=True)
class Reverted:
    left: list[str] = field(default_factory=list)


Result = Rehearsed | Landed | Absent | Declined | Unknown | Reverted


@dataclass(frozen=True)
class Answer:
    key: str
    result: Result


class Started:
    """The journal has just been loaded, so no answer to earlier work will come."""


class Tick:
    """Every event at hand has been given. Only this begins new work."""


class Sent:
    """All audit entries so far are durable."""


def has_changed(ref: Ref) -> Declined:
    return Declined(Stage.STALE, f"{ref} has changed since the plan was made")
