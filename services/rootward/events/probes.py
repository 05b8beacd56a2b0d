"""Requests for read-only evidence, and what they bring back. Times of 0 leave a range open."""

from dataclasses import dataclass, field
from enum import StrEnum

from rootward.events.objects import AnyObject
from rootward.times import HOUR

MAX_STEPS = 32  # of a script
MAX_TOKENS = 8192  # of a step's text
CHANGES_MATTER_FOR_NS = HOUR  # a change may come well before the trouble that it causes


@dataclass(frozen=True)
class SearchLogs:
    """Stored logs that hold all the words of `query`."""

    query: str = ""
    service: str = ""
    since_ns: int = 0
    until_ns: int = 0
    errors_only: bool = False


@dataclass(frozen=True)
class FindTraces:
    """One stored trace; or those that pass through a service, and where they fail or are slow."""

    service: str = ""
    trace_id: str = ""
    since_ns: int = 0
    until_ns: int = 0


@dataclass(frozen=True)
class PromQuery:
    """An instant PromQL query."""

    query: str


class KubeVerb(StrEnum):
    GET = "get"
    DESCRIBE = "describe"
    LOGS = "logs"
    EVENTS = "events"


@dataclass(frozen=True)
class KubeRead:
    """Without a name, all of that kind that `selector` matches. A workload's logs are its pods'."""

    verb: KubeVerb
    kind: str = ""
    namespace: str = ""
    name: str = ""
    selector: str = ""
    container: str = ""
    previous: bool = False


@dataclass(frozen=True)
class ListChanges:
    """The timeline of changes."""

    service: str = ""
    namespace: str = ""
    since_ns: int = 0
    until_ns: int = 0


@dataclass(frozen=True)
class SqlQuery:
    """One SELECT, SHOW or DESCRIBE, to a database that the probe's settings name."""

    database: str
    sql: str


@dataclass(frozen=True)
class HttpGet:
    """To a target that the probe's settings name, or a path below it."""

    target: str
    path: str = ""


@dataclass(frozen=True)
class Command:
    """A line in kubectl's form. It is parsed into a KubeRead, and never run."""

    text: str


Tool = SearchLogs | FindTraces | PromQuery | KubeRead | ListChanges | SqlQuery | HttpGet | Command


class Asker(StrEnum):
    OBSERVER = "observer"
    EXECUTOR = "executor"
    MODEL = "model"
    CLIENT = "client"  # of the API


@dataclass(frozen=True)
class ProbeRequest:
    """A script. If any step is not allowed, none is run. `max_tokens` is for each step's text."""

    stream: str
    id: str
    incident_id: str
    asker: Asker
    time_ns: int
    steps: list[Tool]
    max_tokens: int = 256


class Outcome(StrEnum):
    FAILED = "failed"
    OK = "ok"
    PARTIAL = "partial"  # the store lags, or there was more: what is not here may still exist
    REFUSED = "refused"


@dataclass(frozen=True)
class Quote:
    """An error that a service logged `count` times, among `total` lines that were read."""

    service: str
    text: str
    count: int
    total: int
    first_ns: int = 0


@dataclass(frozen=True)
class Culprit:
    """Where `traces` of `total` traces first failed or, with `seconds`, spent most of their time.

    With a `peer`, that was in a call to it which no span of its own answered.
    """

    service: str
    operation: str
    traces: int
    total: int
    peer: str = ""
    message: str = ""
    seconds: float = 0.0
    example: str = ""
    first_ns: int = 0


@dataclass(frozen=True)
class StepResult:
    """`text` is the result compressed, or why there is none; `raw` goes only to the store.

    `status` is that of an HTTP answer, and 404 for a Kubernetes object that does not exist.
    """

    outcome: Outcome
    title: str
    text: str
    raw: str = ""
    status: int = 0
    quotes: list[Quote] = field(default_factory=list)
    culprits: list[Culprit] = field(default_factory=list)
    objects: list[AnyObject] = field(default_factory=list)


@dataclass(frozen=True)
class ProbeResult:
    """One result for each step of the request with this id."""

    stream: str
    id: str
    incident_id: str
    asker: Asker
    time_ns: int
    steps: list[StepResult]


@dataclass(frozen=True)
class ProbeOffer:
    """What a probe has been set up to reach, besides the store. It is sent now and then."""

    stream: str
    time_ns: int
    kubernetes: bool = False
    prometheus: bool = False
    databases: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
