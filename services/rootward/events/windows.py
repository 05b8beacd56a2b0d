"""What the stages tell each other about closed windows."""

import re
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

from rootward.events.alerts import Severity
from rootward.events.gaps import Gaps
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
    gaps: Gaps = field(default_factory=Gaps)


class Measure(IntEnum):
    """What a tally counts, and so what its subject, detail, then and bucket mean."""

    REQUEST = 0  # spans by which requests enter a service: operation; duration
    FAILED_REQUEST = 1  # those that failed
    UNKNOWN_REQUEST = 2  # those without a status
    OPERATION = 3  # all spans but calls: operation
    SELF_TIME = 4  # operation; time not spent in children
    OWN_ERROR = 5  # failed although no child did: operation, message, call site
    CALL = 6  # callee (empty if none answered), peer, call site; duration
    LOST_CALL = 7  # failed although no callee's span did: callee, peer, message
    GAP = 8  # callee, whose instance it is; the client's duration minus the server's
    STEP = 9  # spans that hold a step: operation, step; which Sequence
    TRANSITION = 10  # spans that end or fail right after a step: operation, step, next; Sequence
    LOG = 11  # log records: pattern; Level
    PLACEMENT = 12  # node, namespace
    FAILED_LOGIN = 13  # source
    ROOT_REQUEST = 14  # requests that begin a trace


class Sequence(IntEnum):
    CHILD_SPANS = 0
    LOGS = 1


START, END = "<start>", "<end>"
# Begins the name of a step that is a failed child span or an error in the log.
FAILED_STEP = "<error> "
ERROR_HANDLER = re.compile(r"(?:[./ ]|^|handle|on)(?:error|exception)$", re.IGNORECASE)
FAILED_END = FAILED_STEP + END  # the span itself failed


# Begins the name under which a node is watched like a service.
NODE_PREFIX = "node:"
# Begins the facet of a signal that a probe found, with no baseline to compare it with.
PROBED = "probe\t"


class Tally(NamedTuple):
    window_ns: int
    service: str
    measure: int
    subject: str
    detail: str
    then: str
    instance: str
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
    instance: Text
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
    ENDS_EARLY = "ends_early"  # subject: an operation that stops after `step`, with no error
    STEP_FAILS = "step_fails"  # subject: an operation that logs an error after `step`
    LOG_ERRORS = "log_errors"  # an error pattern is new, or a larger share of the log
    LOG_BURST = "log_burst"  # a log of mostly errors grows much faster
    BRUTE_FORCE = "brute_force"  # subject: the source of many failed logins
    CPU = "cpu"  # subject, from here on: the metric
    THROTTLING = "throttling"
    MEMORY = "memory"
    CPU_USE = "cpu_use"  # far above the usual, with no limit to compare it with
    MEMORY_USE = "memory_use"
    RETRANSMITS = "retransmits"
    OOM_KILLS = "oom_kills"
    SILENCE = "silence"  # subject: a callee that is no longer called, or none for the service


@dataclass(frozen=True)
class Signal:
    """Something about a service that differs from its baseline since `since_ns`.

    `score` is a log-likelihood ratio, or on that scale. Only a `confirmed` signal opens an
    incident; the others help to explain one. `before` is null if there was no before.
    `events` of `total` observations were bad, the latest in the window at `last_ns`. `instance` is
    the replica, if it is one alone. `facet` tells apart signals of one kind and subject. A `faint`
    one is certain, but too small to open an incident unless something was changed.
    """

    kind: SignalKind
    service: str
    subject: str
    detail: str
    score: float
    confirmed: bool
    since_ns: int
    last_ns: int
    expires_ns: int
    before: float | None
    after: float
    unit: str = ""
    z: float = 0.0
    events: int = 0
    total: int = 0
    trace_id: str = ""
    step: str = ""
    facet: str = ""
    instance: str = ""
    severity: Severity = Severity.LOW
    faint: bool = False
    series: str = ""  # among its service's figures, the one that shows it

    @property
    def key(self) -> str:
        """The same for as long as the same thing is wrong."""
        return "\t".join((self.service, self.kind, self.subject, self.facet))


@dataclass(frozen=True)
class ServiceReport:
    """One service in one window, with every signal that stands at its end.

    `unknown` counts requests without a status, and `roots` those that begin a trace.
    `measured` says that it had metrics.
    Latencies are means. `nodes` is by instance.
    """

    window_ns: int
    service: str
    namespace: str = ""
    requests: int = 0
    failures: int = 0
    unknown: int = 0
    roots: int = 0
    measured: bool = False
    has_latency_metric: bool = False
    has_cpu_metric: bool = False
    has_client_spans: bool = False
    latency_s: float = 0.0
    p95_s: float = 0.0
    calls: dict[str, int] = field(default_factory=dict)
    call_latency_s: dict[str, float] = field(default_factory=dict)
    nodes: dict[str, str] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)  # for charts, by series


@dataclass(frozen=True)
class Report:
    """One detector partition's services in the windows that it has just closed."""

    stream: str
    progress: Progress
    services: list[ServiceReport]
