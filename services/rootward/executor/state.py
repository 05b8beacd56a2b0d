"""What the executor knows. All of it but the latest Health is in its journal."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from rootward.events.actions import Plan
from rootward.events.objects import Ref, Scalar
from rootward.events.repairs import AuditEntry, Decision, Health, Stage
from rootward.events.runbooks import Prepared


@dataclass(frozen=True)
class Edit:
    """A write to one object: its fields before and after, whole, as the server gives them.

    Only `wanted` is sent: `after` also holds what the server fills in, in a dry run with dummies.
    `stamp` is the action id that the write leaves on it. An object that is made has no
    `uid_before`. `revision` moves when anyone edits the object, but not with its status.
    """

    object: Ref
    stamp: str
    uid_before: str
    digest_before: str
    revision: str
    before: dict[str, Scalar]
    wanted: dict[str, Scalar]
    after: dict[str, Scalar]
    uid_after: str
    digest_after: str
    reversible: bool = True


@dataclass(frozen=True)
class Baseline:
    """How the scope was before a write. Only the windows that begin at `starts` count.

    Telemetry lags, so `health` is filled in after the write. The fault began at `since_ns`.
    """

    since_ns: int
    starts: list[int]
    health: Health


@dataclass(frozen=True)
class Applied:
    """A step's checkpoint: written before the step is, and enough to undo it."""

    change: Edit | Prepared
    time_ns: int
    baseline: Baseline
    settled_ns: int = 0

    def without_health(self) -> "Applied":
        return replace(self, baseline=Baseline(0, [], Health("", "", 0, 0, 0)))


class Phase(StrEnum):
    VETTING = "vetting"  # its runbook actions are being read, for the policy
    AWAITING = "awaiting"
    QUEUED = "queued"
    PREPARING = "preparing"  # it holds its scope from here on, and waits for health
    LOOKING = "looking"  # the probe has been asked
    REHEARSING = "rehearsing"
    WRITING = "writing"  # the top of the stack may or may not have landed
    CONFIRMING = "confirming"  # the same, and nobody is waiting for the answer any more
    WATCHING = "watching"
    UNDO_QUEUED = "undo_queued"  # a person's undo, behind another repair in its scope
    UNDOING = "undoing"
    REVERTING = "reverting"  # the top of the stack may or may not have been undone
    HANDING_OVER = "handing_over"  # the probe has been asked for what the commands need
    FINISHED = "finished"

    @property
    def holds_scope(self) -> bool:
        return self not in (*UNBEGUN, Phase.UNDO_QUEUED, Phase.HANDING_OVER, Phase.FINISHED)


UNBEGUN = (Phase.VETTING, Phase.AWAITING, Phase.QUEUED)


@dataclass(frozen=True)
class Ending:
    """How a run will end, or has. With `left`, which an undo could not put back, it is stuck.

    `may_harm` says that the gate saw harm, or could not look.
    """

    stage: Stage
    reason: str
    person: str = ""
    may_harm: bool = False
    severity_before: float | None = None
    severity_after: float | None = None
    left: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PlanRun:
    """One plan's course. `stack` holds the steps that are in effect, or may be.

    `since_ns` is when its phase began, and `began_ns` the time of its first checkpoint.
    `namespaces` are those of its runbook actions, by name. `symptoms` are the plan's cures that
    health has shown. `heard` identifies the decisions that it has had. `entries` counts its audit
    entries, of which `unsent` may not have gone out.
    """

    plan: Plan
    phase: Phase
    arrived_ns: int
    since_ns: int
    began_ns: int = 0
    due_ns: int = 0
    attempts: int = 0
    looks: int = 0
    namespaces: dict[str, str] = field(default_factory=dict)
    approval: Decision | None = None
    heard: list[str] = field(default_factory=list)
    symptoms: list[str] = field(default_factory=list)
    stack: list[Applied] = field(default_factory=list)
    ending: Ending | None = None
    waits_for: str = ""
    entries: int = 0
    unsent: list[AuditEntry] = field(default_factory=list)


@dataclass(frozen=True)
class ExecutorHead:
    """What belongs to no plan. Plans made up to `forgotten_ns` may have been run and forgotten."""

    format_version: int = 1
    stopped: bool = False
    stopped_by: str = ""
    switched_ns: int = 0
    switches: list[str] = field(default_factory=list)
    forgotten_ns: int = 0


@dataclass(frozen=True)
class State:
    """Runs and their health by `key_of`.

    `started_ns` is when this instance took over, or came back from a slow call: until then it
    heard no health.
    """

    head: ExecutorHead = field(default_factory=ExecutorHead)
    runs: dict[str, PlanRun] = field(default_factory=dict)
    health: dict[str, Health] = field(default_factory=dict)
    started_ns: int = 0


def key_of(stream: str, plan_id: str) -> str:
    return f"{stream}/{plan_id}"
