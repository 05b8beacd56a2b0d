"""The shapes of what memory holds."""

from datetime import datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from rootward.console.openapi.incidents import FieldChange
from rootward.events import probes
from rootward.events.contexts import FindingKind
from rootward.events.memory import TaskStatus

Level = Literal["unknown", "debug", "info", "warning", "error", "fatal"]


class LogRecord(TypedDict):
    time: datetime
    stream: str
    service: str
    level: Level
    body: str
    header: NotRequired[str]
    component: NotRequired[str]
    file: NotRequired[str]
    line: NotRequired[int]
    trace_id: NotRequired[str]
    span_id: NotRequired[str]
    namespace: NotRequired[str]
    instance: NotRequired[str]
    node: NotRequired[str]


class Place(TypedDict):
    time: datetime | None
    file: str | None
    line: int | None


class Finding(TypedDict):
    """The log records of one wording, level and set of codes; or one metric's series."""

    id: str
    kind: FindingKind
    service: str
    level: Level
    count: int
    pattern: str
    example: str | None
    codes: list[str]
    addresses: list[str]
    hosts: list[str]
    first: Place
    last: Place


class LeftOut(TypedDict):
    """Findings that found no room: how many, how many of them severe, and their log records."""

    findings: int
    severe: int
    records: int


class Digest(TypedDict):
    """Compressed logs, as text and as findings."""

    text: str
    findings: list[Finding]
    left_out: LeftOut


class CompressedLogs(Digest):
    """Without `complete`, the period held too much, and its oldest part is missing."""

    complete: bool


_Period = TypedDict("_Period", {"from": datetime, "to": datetime})


class Context(Digest, _Period):
    """One window of one service's logs and metrics, compressed."""

    id: str
    stream: str
    service: str
    received_at: datetime


class ObjectName(TypedDict):
    kind: str
    namespace: str
    name: str


class Change(TypedDict):
    """A change to a Kubernetes object, and the services that it bears on."""

    id: str
    time: datetime
    object: ObjectName
    action: str
    diff: list[FieldChange]
    services: list[str]


class Task(TypedDict):
    """A piece of work on an incident. It waits for the tasks in `after`."""

    id: str
    incident: str
    stream: str
    kind: str
    status: TaskStatus
    priority: float
    cost: float
    after: list[str]
    result: str | None
    updated_at: datetime


class Quote(TypedDict):
    """An error that a service logged `count` times, among `total` lines that were read."""

    first_seen: datetime
    service: str
    text: str
    count: int
    total: int


class Culprit(TypedDict):
    """Where `traces` of `total` traces first failed, or spent most of their time."""

    first_seen: datetime
    service: str
    operation: str
    traces: int
    total: int
    peer: str
    message: str
    seconds: float
    example: str


class StepResult(TypedDict):
    """`text` is the result compressed, or why there is none. `status` is an HTTP answer's."""

    title: str
    outcome: probes.Outcome
    status: int | None
    text: str
    raw: str
    quotes: list[Quote]
    culprits: list[Culprit]


class ProbeResult(TypedDict):
    id: str
    incident: str
    stream: str
    asker: probes.Asker
    time: datetime
    steps: list[StepResult]


class ToolCall(TypedDict):
    name: str
    arguments: str


class ModelCall(TypedDict):
    """One request to a language model, as it was sent."""

    id: str
    incident: str
    caller: str
    model: str
    called_at: datetime
    elapsed_s: float
    prompt: str
    reply: str
    tool_calls: list[ToolCall]
    prompt_tokens: int
    reply_tokens: int
    error: str | None


class LogSummary(TypedDict):
    """A model's account of an incident's logs, which passed the check against them."""

    text: str
    model: str
    written_at: datetime


class Section(TypedDict):
    heading: str
    text: str


class Runbook(TypedDict):
    title: str
    path: str
    similarity: float
    section: Section
