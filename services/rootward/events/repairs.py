"""What passes between the observer, people and the executor about a plan."""

from dataclasses import dataclass, field
from enum import StrEnum

from rootward.events.objects import Ref


@dataclass(frozen=True)
class Served:
    """A service's requests in one window."""

    start_ns: int
    end_ns: int
    requests: int
    failures: int
    p95_s: float


@dataclass(frozen=True)
class ServiceHealth:
    """Its SLO, and its latest windows with any request, oldest first.

    It is in breach above `max_error_rate` or `max_p95_s`; 0 means that it has no limit on latency.
    `usual_rate` is its requests a second when it is well, and 0 if it sends no traces.
    """

    name: str
    max_error_rate: float
    max_p95_s: float
    usual_rate: float
    windows: list[Served] = field(default_factory=list)


@dataclass(frozen=True)
class WorkloadHealth:
    """`rolling` says that pods of an older template still run, or newer ones are yet to be made.

    `digest` is that of its fields, which shows whether a change has been seen yet.
    """

    object: Ref
    digest: str
    desired: int
    available: int
    rolling: bool


@dataclass(frozen=True)
class Firing:
    """An alert about a service of the scope."""

    fingerprint: str
    name: str
    since_ns: int
    critical: bool = False


@dataclass(frozen=True)
class Health:
    """How a plan's scope is. The observer sends it every few seconds while the plan is under way.

    Telemetry is complete up to `through_ns`. The cluster was last judged at `cluster_ns`, which is
    0 if none is watched. `findings` are the keys of the harmful ones in the scope at that moment.
    Before `gap_ns`, Rootward's own trouble may have kept telemetry from being counted.
    """

    stream: str
    plan_id: str
    time_ns: int
    through_ns: int
    cluster_ns: int
    services: list[ServiceHealth] = field(default_factory=list)
    workloads: list[WorkloadHealth] = field(default_factory=list)
    alerts: list[Firing] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    gap_ns: int = 0


class Choice(StrEnum):
    REJECT = "reject"
    APPROVE = "approve"
    UNDO = "undo"


@dataclass(frozen=True)
class Decision:
    """A person's word on a plan, signed by the console over all its other fields."""

    stream: str
    incident_id: str
    plan_id: str
    plan_digest: str
    choice: Choice
    person: str
    time_ns: int
    expires_ns: int
    signature: str = ""


@dataclass(frozen=True)
class Withdrawal:
    """The observer no longer wants a plan. One that has begun is still seen through."""

    stream: str
    plan_id: str
    reason: str


@dataclass(frozen=True)
class StopSwitch:
    """Stops all repairs, or lets them go on. Signed like a Decision; only to go on needs that."""

    stream: str
    stopped: bool
    person: str
    time_ns: int
    signature: str = ""


class Stage(StrEnum):
    """The first four are passing. After the others only `committed` can change, by an undo."""

    QUEUED = "queued"  # behind another repair in its scope, a cool-down or the rate limit
    AWAITING_APPROVAL = "awaiting_approval"
    APPLYING = "applying"
    UNDOING = "undoing"
    COMMITTED = "committed"
    ROLLED_BACK = "rolled_back"  # by the gate: it did harm, did no good, or could not be judged
    UNDONE = "undone"  # by a person
    STALE = "stale"  # withdrawn, or its object changed first; nothing was written
    FAILED = "failed"  # it could not be applied; nothing of it remains
    REJECTED = "rejected"
    HANDED_OVER = "handed_over"  # not the executor's to do: by mode, namespace, owner or switch
    STUCK = "stuck"  # an undo failed, or an outcome is unknown: a person must look now

    @property
    def is_passing(self) -> bool:
        return self in (Stage.QUEUED, Stage.AWAITING_APPROVAL, Stage.APPLYING, Stage.UNDOING)


@dataclass(frozen=True)
class AuditEntry:
    """One thing that the executor did or decided. A plan's entries are numbered from 1.

    `recovered` comes with `committed`: health from after the change shows the scope well again,
    not merely better. `severity_before` and `severity_after` are the gate's μ.
    """

    stream: str
    incident_id: str
    plan_id: str
    number: int
    time_ns: int
    stage: Stage
    text: str
    person: str = ""
    severity_before: float | None = None
    severity_after: float | None = None
    recovered: bool = False
