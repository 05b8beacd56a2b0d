"""Notices a service or a call that has stopped, while the traffic that used to bring it goes on.

Judged against that traffic and not the clock, a quiet night or a gap in the data is no silence.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import log

from rootward.analysis.topology import Topology
from rootward.events.alerts import Severity
from rootward.events.gaps import Gaps
from rootward.events.windows import ServiceReport, Signal, SignalKind
from rootward.settings.model import DetectionSettings
from rootward.times import nanoseconds

_MIN_WINDOWS = 6
_MOST_MISSED = 0.1
_MIN_EXPECTED = 20
_KEPT = 0.99


@dataclass
class Pulse:
    """How regularly something followed its traffic, and how long it has now failed to."""

    windows: float = 0.0
    missed: float = 0.0
    own: float = 0.0
    traffic: float = 0.0
    since_ns: int = 0
    last_ns: int = 0
    silent_windows: int = 0
    expected: float = 0.0
    surprise: float = 0.0

    def beat(self, window_ns: int, own: int, traffic: int, settings: DetectionSettings) -> None:
        if own:
            missed = 0 if self.is_silent(settings) else self.silent_windows
            self.windows, self.missed = (
                self.windows * _KEPT + 1 + missed,
                self.missed * _KEPT + missed,
            )
            self.own, self.traffic = self.own * _KEPT + own, self.traffic * _KEPT + max(traffic, 1)
            self.silent_windows, self.expected, self.surprise = 0, 0.0, 0.0
        elif traffic and self.own:
            self.since_ns = self.since_ns if self.silent_windows else window_ns
            self.last_ns, self.silent_windows = window_ns, self.silent_windows + 1
            expected = traffic * self.own / self.traffic
            self.expected += expected
            # Calls come in clumps, so a miss is no more surprising than misses have been rare.
            self.surprise += min(expected, -log((self.missed + 0.5) / (self.windows + 1)))

    def is_silent(self, settings: DetectionSettings) -> bool:
        was_steady = self.windows >= _MIN_WINDOWS and self.missed <= _MOST_MISSED * self.windows
        lasted = self.silent_windows >= settings.min_windows and self.expected >= _MIN_EXPECTED
        return was_steady and lasted and self.surprise >= settings.open_score


@dataclass
class Pulses:
    """By service, then by callee; the service's own pulse is under the empty name."""

    by_service: dict[str, dict[str, Pulse]] = field(default_factory=dict)

    def observe(
        self,
        reports: Mapping[str, ServiceReport],
        topology: Topology,
        settings: DetectionSettings,
        gaps: Gaps,
    ) -> None:
        """Takes all the reports of one window."""
        window_ns = next(iter(reports.values())).window_ns
        if not any(report.requests for report in reports.values()):
            return
        begun = sum(report.roots for report in reports.values())
        called = {callee for service in topology.services.values() for callee in service.callees}
        attempts: Counter[str] = Counter()
        for report in reports.values():
            # If calls are known to succeed, the callee lives, and only its telemetry is missing.
            is_sure = not (report.unknown or report.failures)
            attempts.update(
                {k: n for k, n in report.calls.items() if not is_sure or _serves(reports, k)}
            )
        pulses, self.by_service = self.by_service, {}
        for name, service in topology.services.items():
            report, known = (
                reports.get(name) or ServiceReport(window_ns, name),
                pulses.get(name, {}),
            )
            own = self.by_service[name] = {
                key: known.get(key) or Pulse() for key in ("", *service.callees)
            }
            if gaps.covers(name, window_ns):
                continue
            if name in called or not service.begins_traces:
                own[""].beat(window_ns, report.requests, attempts[name], settings)
            elif others := begun - report.roots:  # an entry point is held to the other ones
                own[""].beat(window_ns, report.requests, others, settings)
            for callee in (one for one in service.callees if not gaps.covers(one, window_ns)):
                # A request that failed has a reason to leave a call out.
                succeeded = report.requests - report.failures
                own[callee].beat(window_ns, report.calls.get(callee, 0), succeeded, settings)

    def signals(self, settings: DetectionSettings) -> Iterator[Signal]:
        for name, pulses in self.by_service.items():
            for callee, pulse in pulses.items():
                if pulse.is_silent(settings):
                    yield Signal(
                        SignalKind.SILENCE,
                        name,
                        callee,
                        "",
                        score=round(min(pulse.surprise, 4 * settings.open_score), 3),
                        confirmed=True,
                        since_ns=pulse.since_ns,
                        last_ns=pulse.last_ns,
                        # What stays away has been removed, more likely than not.
                        expires_ns=pulse.since_ns + nanoseconds(settings.silence_s),
                        before=pulse.own / pulse.windows,
                        after=0.0,
                        unit="a window",
                        events=round(pulse.expected),
                        severity=Severity.MEDIUM,
                    )


def _serves(reports: Mapping[str, ServiceReport], name: str) -> bool:
    return name in reports and reports[name].requests > 0
