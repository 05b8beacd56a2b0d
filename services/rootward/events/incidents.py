"""What the observer concludes."""

from dataclasses import dataclass, field
from enum import StrEnum

from rootward.events.alerts import Alert, Severity

PROPOSED = "proposed"  # the stage of a repair of which the executor has yet to say anything


class Status(StrEnum):
    OPEN = "open"
    AWAITING_APPROVAL = "awaiting_approval"
    REPAIRING = "repairing"
    ESCALATED = "escalated"
    RESOLVED = "resolved"


class EntityKind(StrEnum):
    SERVICE = "service"
    NODE = "node"
    NAMESPACE = "namespace"


@dataclass(frozen=True)
class Entity:
    """Something that can be blamed."""

    kind: EntityKind
    name: str
    namespace: str = ""


@dataclass(frozen=True)
class FieldChange:
    """One line of a diff, for people: null where the field is absent, and credentials hidden."""

    field: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Trend:
    """One of a service's series of window figures. With no `baseline`, its past gives one."""

    service: str
    series: str
    title: str
    unit: str
    baseline: float | None = None


@dataclass(frozen=True)
class Evidence:
    """One fact that an engineer can check.

    `source` is traces, logs, metrics, alerts, kubernetes or changes.
    """

    source: str
    text: str
    since_ns: int | None = None
    before: float | None = None
    after: float | None = None
    unit: str = ""
    trace_id: str = ""
    diff: list[FieldChange] = field(default_factory=list)
    # Not compared: an incident is revised only when what it says has changed.
    trend: Trend | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Flaw:
    """What is wrong in a cluster, and what to change. A lower `precedence` is a deeper cause."""

    object: str
    field: str
    found: str
    conflict: str
    advice: str
    precedence: int


@dataclass(frozen=True)
class Cause:
    """A suspect. `kind` is a string because its vocabulary grows."""

    entity: Entity
    kind: str
    confidence: float
    evidence: list[Evidence]
    instance: str = ""  # the replica, if the evidence is about one
    flaw: Flaw | None = None


@dataclass(frozen=True)
class Branch:
    """One of the top causes in the fault tree, with the calls that lead down to it."""

    path: list[str]
    calls: list[int]
    pagerank: float


@dataclass(frozen=True)
class RepairStep:
    """One action as it is shown. `object` is what it changes."""

    action: str
    object: str
    diff: list[FieldChange]
    reversible: bool


@dataclass(frozen=True)
class Repair:
    """A plan as it is shown. `id` and `digest` are the plan's, and `stage` is a Stage or proposed.

    `reason` says why it was chosen, and `note` is the executor's last word on it.
    """

    id: str
    digest: str
    title: str
    author: str
    reason: str
    steps: list[RepairStep]
    stage: str = PROPOSED
    note: str = ""


@dataclass(frozen=True)
class Incident:
    """All that is known of one fault. A higher revision replaces a lower one."""

    stream: str
    id: str
    revision: int
    title: str
    status: Status
    severity: Severity
    opened_ns: int
    updated_ns: int
    began_ns: int
    causes: list[Cause]
    resolved_ns: int | None = None
    resolution: str = ""
    affected: list[str] = field(default_factory=list)
    fault_tree: list[Branch] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    repeats_false: str = ""  # an incident like it that was marked false, which lowered its severity
    # A sparse vector of what was seen, by which similar incidents are recalled.
    symptoms: dict[str, float] = field(default_factory=dict)
    repairs: list[Repair] = field(default_factory=list)  # oldest first
    escalation: str = ""  # why a person is needed, and what was learned
    questions: dict[str, str] = field(default_factory=dict)  # that it answers, by id
    investigating: bool = False  # probes or a model may still change its causes
    merged_into: str = ""  # the incident that goes on in its place
