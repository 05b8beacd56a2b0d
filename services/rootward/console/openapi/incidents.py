"""The shape of an incident and of its parts."""

from datetime import datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict  # the one that pydantic reads before Python 3.12

from rootward.events.alerts import AlertKind, Severity
from rootward.events.incidents import EntityKind, Status
from rootward.events.memory import Verdict
from rootward.events.repairs import Choice, Stage


class Entity(TypedDict):
    """Something that can be blamed."""

    kind: EntityKind
    name: str
    namespace: str


class FieldChange(TypedDict):
    """One line of a diff: null where the field is absent, and with credentials hidden."""

    field: str
    before: str | None
    after: str | None


class Evidence(TypedDict):
    """One fact that an engineer can check. `before` and `after` are in `unit`."""

    source: str
    text: str
    since: NotRequired[datetime]
    before: NotRequired[float]
    after: NotRequired[float]
    unit: NotRequired[str]
    trace_id: NotRequired[str]
    diff: NotRequired[list[FieldChange]]


class Flaw(TypedDict):
    """What is wrong in a cluster, and what to change."""

    object: str
    field: str
    found: str
    conflict: str
    advice: str


class Suspect(TypedDict):
    """`kind` is such as `resource.cpu`, a bare family, or `unknown`. Its vocabulary may grow."""

    entity: Entity
    kind: str
    confidence: float


class Cause(Suspect):
    """A suspect with its evidence. `instance` is the replica, if it is one alone."""

    instance: str | None
    evidence: list[Evidence]
    finding: Flaw | None


class Branch(TypedDict):
    """The `path` from an entry point to a cause, with the recent `calls` on each edge."""

    path: list[str]
    calls: list[int]
    pagerank: float


class Alert(TypedDict):
    fingerprint: str
    name: str
    status: Literal["firing", "resolved"]
    kind: AlertKind
    origin: str
    started_at: datetime | None
    summary: str
    labels: dict[str, str]
    values: dict[str, float]
    url: str


class RepairStep(TypedDict):
    action: str
    object: str
    diff: list[FieldChange]
    reversible: bool


class Repair(TypedDict):
    """A plan. An approval names its `id` or `digest`. `note` is the executor's last word on it."""

    id: str
    digest: str
    title: str
    author: Literal["rules", "model"]
    reason: str
    steps: list[RepairStep]
    stage: Stage | Literal["proposed"]
    note: str | None


class Feedback(TypedDict):
    """What a person has said of an incident."""

    verdict: Verdict
    cause: str | None
    fix: str | None
    given_at: datetime


class Incident(TypedDict):
    """One fault. `causes` are ranked, and `plan` is the unfinished one of `repairs`."""

    id: str
    title: str
    status: Status
    severity: Severity
    stream: str
    replay: bool
    began_at: datetime
    opened_at: datetime
    updated_at: datetime
    resolved_at: datetime | None
    resolution: str | None
    merged_into: str | None
    outcome: Feedback | None
    causes: list[Cause]
    repeats_false: str | None
    affected: list[str]
    fault_tree: list[Branch]
    alerts: list[Alert]
    repairs: list[Repair]
    plan: Repair | None
    escalation: str | None
    questions: dict[str, str]
    investigating: bool


class Decision(TypedDict):
    """The executor's answer is the plan's first audit entry with a number above `after_entry`."""

    choice: Choice
    plan: str
    by: str
    expires_at: datetime
    after_entry: int


class DecidedIncident(Incident):
    """The incident as it was when the decision was sent."""

    decision: Decision


class AuditEntry(TypedDict):
    """One thing that the executor did or decided. The severities are the gate's."""

    incident: str | None
    plan: str | None
    number: int
    time: datetime
    stage: Stage
    text: str
    by: str | None
    severity_before: float | None
    severity_after: float | None
    recovered: bool


class SimilarIncident(TypedDict):
    id: str
    title: str
    status: Status
    stream: str
    replay: bool
    opened_at: datetime
    resolution: str | None
    similarity: float
    cause: Suspect | None
    outcome: Feedback | None
