"""The shapes of whole replies, and of the graph, charts, silences and status."""

from datetime import datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from rootward.console.openapi import memory
from rootward.console.openapi.incidents import AuditEntry, Incident, SimilarIncident


class Error(TypedDict):
    """`code` is gRPC's. A request in protobuf gets a `google.rpc.Status` in protobuf."""

    message: str
    code: NotRequired[int]


class Health(TypedDict):
    status: Literal["ok", "failing"]
    message: NotRequired[str]


class Accepted(TypedDict):
    """`message` says why some were `rejected`."""

    accepted: int
    rejected: NotRequired[int]
    message: NotRequired[str]


class OtlpReply(TypedDict):
    """OTLP's export response: empty, unless some records were left out."""

    partialSuccess: NotRequired[dict[str, str]]


class Service(TypedDict):
    """Its figures are of the last minute or so, and `rate` is a second.

    An `external` one is seen only in client spans. `incidents` are the unresolved ones that blame
    or affect it.
    """

    name: str
    namespace: str
    nodes: list[str]
    external: bool
    rate: float | None
    error_rate: float | None
    p95_s: float | None
    incidents: list[str]


class Call(TypedDict):
    caller: str
    callee: str
    rate: float | None
    source: Literal["traces", "cluster"]


class Graph(TypedDict):
    """`left_out` counts the services that it had no room for."""

    stream: str
    at: datetime | None
    services: list[Service]
    calls: list[Call]
    left_out: int


class Chart(TypedDict):
    """Each point is the start of a period and its value, oldest first."""

    service: str
    title: str
    unit: Literal["s", "share", "1/s", "bytes", "cores", ""]
    points: list[tuple[datetime, float]]
    baseline: float | None
    onset: datetime | None


class Silence(TypedDict):
    id: str
    service: str
    since: datetime
    until: datetime
    by: str
    reason: str


class ListedIncident(Incident):
    """An incident, with the silence that now holds for its first cause."""

    silenced: Silence | None


class Dossier(ListedIncident):
    """All that is known of an incident. A part in `unavailable` is empty, for that reason."""

    audit: list[AuditEntry]
    similar: list[SimilarIncident]
    runbooks: list[memory.Runbook]
    logs: memory.Digest | None
    log_summary: memory.LogSummary | None
    graph: Graph
    charts: list[Chart]
    unavailable: dict[str, str]


class IncidentPage(TypedDict):
    """`next` is the cursor of the next page, if there is one."""

    incidents: list[ListedIncident]
    next: str | None


class LogHits(TypedDict):
    total: int
    hits: list[memory.LogRecord]


class Answer(TypedDict):
    """A question's id, and the incident that answers it once the observer has taken it up."""

    id: str
    incident: str | None


class Switched(TypedDict):
    stopped: bool
    by: str
    at: datetime


class DeadLetter(TypedDict):
    id: str
    service: str
    topic: str
    failed_at: datetime
    reason: str
    bytes: int


class Resent(TypedDict):
    resent: int


class Source(TypedDict):
    """`problem` says why it cannot be read, if that is known."""

    name: str
    kind: str
    last_at: datetime | None
    state: Literal["ok", "late", "silent"]
    problem: str | None


class Lag(TypedDict):
    """Messages not yet committed, and the age of the oldest. Some are usual: see `behind`."""

    service: str
    messages: int
    seconds: float | None
    behind: bool


class Repairs(TypedDict):
    """As the executor said at `heard_at`. While that is null, as the console's settings say."""

    mode: Literal["observe", "approve", "auto"]
    stopped: bool
    by: str | None
    at: datetime | None
    heard_at: datetime | None


class OwnStatus(TypedDict):
    """`problems` are Rootward's own. A part in `unavailable` is empty, for that reason."""

    has_data: bool
    sources: list[Source]
    lag: list[Lag]
    dead_letters: int
    repairs: Repairs
    problems: list[str]
    unavailable: dict[str, str]
