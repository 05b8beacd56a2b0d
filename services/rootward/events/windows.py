"""What the stages tell each other about closed windows."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

from rootward.events.alerts import Severity
from rootward.events.table import Int64, Table, Text, UInt8
from rootward.events.telemetry import Metrics


@dataclass(frozen=True)
class Progress:
    """The sender's watermark: with this, it has sent every window before `through_ns`.

    A large event travels in parts, and the promise holds once the last has come.
    """

    sender: int
    senders: int
    through_ns: int
    final: bool = False
    part: int = 0
    parts: int = 1


class Measure(IntEnum):
    """What a tally counts, and so what its subject, detail, then and bucket mean."""

    REQUEST = 0  # spans by which requests enter a service: instance; duration
    FAILED_REQUEST = 1  # those that failed: instance
    UNKNOWN_REQUEST = 2  # those without a status
    OPERATION = 3  # all spans but calls: operation
    SELF_TIME = 4  # operation; time not spent in children
    OWN_ERROR = 5  # failed although no child did: operation, message
    CALL = 6  # callee (empty if none answered), peer; duration
    LOST_CALL = 7  # failed although no callee's span did: callee, peer, message
    GAP = 8  # callee, its instance; the client's duration minus the server's
    STEP = 9  # spans that hold a step: operation, step; which Sequence
    TRANSITION = 10  # spans in which one step follows another: operation, step, next; Sequence
    LOG = 11  # log records: pattern; Level
    PLACEMENT = 12  # instance, node, namespace


class Sequence(IntEnum):
    CHILD_SPANS = 0
    LOGS = 1


START, END = "<start>", "<end>"
# Begins the name of a step that is a failed child span or an error in the log.
FAILED_STEP = "<error> "


class Tally(NamedTuple):
    window_ns: int
    service: str
    measure: int
    subject: str
    detail: str
    then: str
    bucket: int
    number: int
    example: str  # the least trace id among those counted, which any partitioning agrees on


@dataclass(frozen=True, eq=False)
class Tallies(Table):
    """Counts as packed little-endian columns. Rows that differ only in number add up."""

    Row = Tally
    window_ns: Int64
    service: Text
    measure: UInt8
    subject: Text
    detail: Text
    then: Text
    bucket: UInt8
    number: Int64
    example: Text


@dataclass(frozen=True)
class Summary:
    """One summarizer partition's share of the windows that it has just closed."""

    stream: str
    progress: Progress
    tallies: Tallies
    metrics: Metrics


class SignalKind(StrEnum):
    METRIC = "metric"  # subject: a metric that left its range
    LATENCY = "latency"  # requests are slow, wherever the time goes
    ERROR_RATE = "error_rate"  # requests fail, wherever the errors begin
    GAP = "gap"  # subject: a callee; time is lost between the two
    SELF_TIME = "self_time"  # subject: an operation that is slow in itself
    OWN_ERRORS = "own_errors"  # subject: an operation in which errors begin
    LOST_CALLS = "lost_calls"  # subject: a callee that does not answer
    SLOW_DEPENDENCY = "slow_dependency"  # subject: a peer seen only in client spans
    CPU = "cpu"  # subject: the metric
    MEMORY = "memory"  # subject: the metric


@dataclass(frozen=True)
class Signal:
    """Something about a service that differs from its baseline since `since_ns`.

    `score` is a log-likelihood ratio, or on that scale. Only a `confirmed` signal opens an
    incident; the others help to explain one. `before` is null if there was no before.
    `events` of `total` observations since then were bad, against `usual_share` before.
    """

    kind: SignalKind
    service: str
    subject: str
    detail: str
    score: float
    confirmed: bool
    since_ns: int
    expires_ns: int
    before: float | None
    after: float
    unit: str = ""
    events: int = 0
    total: int = 0
    usual_share: float = 0.0
    trace_id: str = ""
    instance: str = ""
    severity: Severity = Severity.LOW

    @property
    def key(self) -> str:
        """The same for as long as the same thing is wrong."""
        return "\t".join((self.service, self.kind, self.subject, self.instance))


@dataclass(frozen=True)
class ServiceReport:
    """One service in one window, with every signal that stands at its end."""

    window_ns: int
    service: str
    namespace: str = ""
    requests: int = 0
    failures: int = 0
    calls: dict[str, int] = field(default_factory=dict)
    nodes: dict[str, str] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    """One detector partition's services in the windows that it has just closed."""

    stream: str
    progress: Progress
    services: list[ServiceReport]
