"""What the detector remembers."""

from dataclasses import dataclass, field

from rootward.analysis.frontier import Frontier
from rootward.analysis.logins import Attempts
from rootward.analysis.series import Series
from rootward.analysis.tracks import Track
from rootward.events.telemetry import Metrics
from rootward.events.windows import SignalKind, Tallies


@dataclass
class TrackedSubject:
    """An operation or a callee, in one respect. `message` is its latest commonest error."""

    kind: SignalKind
    name: str
    step: str
    track: Track
    message: str = ""


@dataclass
class Reading:
    """A running total as it last stood, to take the next one's difference from."""

    time_ns: int
    value: float
    observations: float


@dataclass
class WatchedSeries:
    """A metric, or the latency or error rate of a service's requests."""

    kind: SignalKind
    name: str
    unit: str
    instance: str
    series: Series
    reading: Reading | None = None
    example: str = ""


@dataclass
class ServiceBaselines:
    """All that is known of how one service of one stream usually behaves."""

    stream: str
    service: str
    last_ns: int
    first_ns: int | None = None
    has_spans: bool = False
    subjects: dict[str, TrackedSubject] = field(default_factory=dict)
    series: dict[str, WatchedSeries] = field(default_factory=dict)
    callees: dict[str, str] = field(default_factory=dict)
    logins: dict[str, Attempts] = field(default_factory=dict)


@dataclass
class OpenWindows:
    """The summaries of one stream that wait for the slowest summarizer partition."""

    stream: str
    closed_ns: int = 0
    frontier: Frontier = field(default_factory=Frontier)
    tallies: list[Tallies] = field(default_factory=list)
    metrics: list[Metrics] = field(default_factory=list)
