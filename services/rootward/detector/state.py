"""What the detector remembers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rootward.analysis.frontier import Frontier
from rootward.analysis.graphrca.baseline import SlidingWindow
from rootward.analysis.logins import Attempts
from rootward.analysis.meanings import Role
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
    """A metric, or with no name the latency or error rate of a service's requests.

    `scope` is its container. Once that has a limit, the series is the share `share_of` of it.
    """

    role: Role
    name: str
    unit: str
    instance: str
    series: Series
    scale: float = 1.0
    scope: str = ""
    share_of: Role | None = None
    reading: Reading | None = None
    example: str = ""
    operation: str = ""

    @property
    def meaning(self) -> Role:
        return self.share_of or self.role

    @property
    def heard_ns(self) -> int:
        """An idle histogram has readings, but no values."""
        return max(self.series.last_ns, self.reading.time_ns if self.reading else 0)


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
    instances: dict[str, int] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)
    callees: dict[str, str] = field(default_factory=dict)
    logins: dict[str, Attempts] = field(default_factory=dict)
    sliding: dict[str, SlidingWindow] = field(default_factory=dict)  # of the graphrca method

    def forget_series(self, oldest_ns: int) -> None:
        """Those that missed their turn before then."""
        self.drop_series(
            key
            for key, one in self.series.items()
            if one.series.last_ns < oldest_ns - one.series.interval_ns
        )

    def drop_series(self, keys: Iterable[str]) -> None:
        """And the limits that only they needed."""
        dropped = set(keys)
        self.series = {key: one for key, one in self.series.items() if key not in dropped}
        scopes = {one.scope for one in self.series.values()}
        self.limits = {k: v for k, v in self.limits.items() if k.rpartition("\t")[0] in scopes}

    def bound_callees(self, limit: int) -> None:
        if len(self.callees) > limit:
            self.callees = dict(list(self.callees.items())[-limit // 2 :])


@dataclass
class OpenWindows:
    """The summaries of one stream that wait for the slowest summarizer partition."""

    stream: str
    closed_ns: int = 0
    frontier: Frontier = field(default_factory=Frontier)
    tallies: list[Tallies] = field(default_factory=list)
    metrics: list[Metrics] = field(default_factory=list)
