"""Each service's current window: the statistics that alerts and scores are worked out from."""

from dataclasses import dataclass, field

from rootward.events.windows import ServiceReport, Signal, SignalKind
from rootward.settings.model import Settings


@dataclass(frozen=True)
class Observation:
    """A window in which the service had requests. `latency` has their mean and its z-score."""

    latency: Signal
    requests: int
    failures: int
    unknown: int
    calls: dict[str, int]
    call_latency_s: dict[str, float]


@dataclass
class Activity:
    """`logged` is the commonest error of the latest window that had one."""

    last_ns: int = 0
    current: list[Observation] = field(default_factory=list)
    logged: Signal | None = None

    def learn(self, report: ServiceReport, settings: Settings) -> None:
        self.last_ns = report.window_ns
        current = [one for one in self.current if one.latency.expires_ns > report.window_ns]
        for signal in report.signals:
            if signal.kind is SignalKind.LOG_ERRORS:
                self.logged = signal
            elif signal.kind is SignalKind.LATENCY:
                counts = report.requests, report.failures, report.unknown
                current.append(Observation(signal, *counts, report.calls, report.call_latency_s))
        self.current = current[-settings.graphrca.current_window :]

    @property
    def requests(self) -> int:
        return sum(one.requests for one in self.current)

    @property
    def error_rate(self) -> float:
        return sum(one.failures for one in self.current) / max(1, self.requests)

    @property
    def unknown_share(self) -> float:
        return sum(one.unknown for one in self.current) / max(1, self.requests)

    def most_unusual(self, settings: Settings) -> Signal | None:
        """The latency with the largest |z|."""
        least = least_observations(settings)
        judged = (one.latency for one in self.current if one.latency.total >= least)
        return max(judged, key=lambda one: abs(one.z), default=None)

    def absorbed_by(self, callee: str) -> float:
        """The mean duration of its calls to `callee`, over that of its own requests."""
        timed = [one for one in self.current if callee in one.call_latency_s]
        calls = sum(one.calls[callee] for one in timed)
        waiting_s = sum(one.call_latency_s[callee] * one.calls[callee] for one in timed)
        serving_s = sum(one.latency.after * one.requests for one in self.current)
        return (waiting_s / calls) / (serving_s / self.requests) if calls and serving_s else 0.0


def least_observations(settings: Settings) -> int:
    return min(settings.graphrca.min_observations, settings.detection.ewma_window)
