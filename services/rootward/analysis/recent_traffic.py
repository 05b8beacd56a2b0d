"""Each service's traffic in the last minute or so of event time."""

from dataclasses import dataclass, field

from rootward.events.windows import ServiceReport
from rootward.times import SECOND

PERIOD_NS = 30 * SECOND


@dataclass
class Totals:
    """`judged` requests had a status. `p95_s` adds each window's, weighted by its requests."""

    requests: int = 0
    judged: int = 0
    failures: int = 0
    p95_s: float = 0.0
    calls: dict[str, int] = field(default_factory=dict)

    def add(self, other: "Totals") -> None:
        self.requests += other.requests
        self.judged += other.judged
        self.failures += other.failures
        self.p95_s += other.p95_s
        for callee, calls in other.calls.items():
            self.calls[callee] = self.calls.get(callee, 0) + calls


@dataclass
class RecentTraffic:
    """Totals by service for the period that began at `since_ns`, and for the one before."""

    first_ns: int | None = None
    since_ns: int = 0
    current: dict[str, Totals] = field(default_factory=dict)
    previous: dict[str, Totals] = field(default_factory=dict)

    def learn(self, report: ServiceReport, window_ns: int) -> None:
        self._move_to(report.window_ns, window_ns)
        if self.first_ns is None:
            self.first_ns = report.window_ns
        if report.requests or report.calls:
            judged, p95_s = report.requests - report.unknown, report.p95_s * report.requests
            totals = Totals(report.requests, judged, report.failures, p95_s, report.calls)
            self.current.setdefault(report.service, Totals()).add(totals)

    def until(self, through_ns: int, window_ns: int) -> tuple[dict[str, Totals], float]:
        """The totals, and the seconds that they cover. `window_ns` is a window's length."""
        period_ns = self._move_to(through_ns - 1, window_ns)
        both: dict[str, Totals] = {}
        for name, totals in (*self.previous.items(), *self.current.items()):
            both.setdefault(name, Totals()).add(totals)
        since_ns = max(self.since_ns - period_ns, self.first_ns or 0)
        return both, max(through_ns - since_ns, window_ns) / SECOND

    def _move_to(self, time_ns: int, window_ns: int) -> int:
        period_ns = max(1, PERIOD_NS // window_ns) * window_ns
        if (since_ns := time_ns - time_ns % period_ns) > self.since_ns:
            self.previous = self.current if since_ns - self.since_ns == period_ns else {}
            self.since_ns, self.current = since_ns, {}
        return period_ns
