"""Compares one window of one service with its baselines, and reports the signals that stand."""

from dataclasses import replace
from math import sqrt

from rootward.analysis import histogram
from rootward.analysis.ewma import severity_of
from rootward.analysis.graphrca.formulas import anomaly
from rootward.analysis.meanings import Role
from rootward.detector.figures import figures_of
from rootward.detector.graphrca import deviations
from rootward.detector.logins import LoginWatch
from rootward.detector.numbers import MIN_FAILURES, NumberWatch
from rootward.detector.state import ServiceBaselines
from rootward.detector.subjects import SubjectWatch
from rootward.detector.window import Window
from rootward.events.telemetry import Metric
from rootward.events.windows import Measure, ServiceReport, Signal, SignalKind, Tally
from rootward.settings.model import Settings
from rootward.times import nanoseconds

_LEAST_REPORTED_SCORE = 2.0
_ABOUT_FAILURES = {SignalKind.ERROR_RATE, SignalKind.OWN_ERRORS, SignalKind.LOST_CALLS}


class ServiceDetector:
    def __init__(self, all_settings: Settings, draws: bool) -> None:
        settings = all_settings.detection
        self._all_settings, self._settings, self._draws = all_settings, settings, draws
        self._subjects = SubjectWatch(settings)
        self._numbers = NumberWatch(settings)
        self._logins = LoginWatch(settings)

    def report(
        self,
        known: ServiceBaselines,
        window_ns: int,
        tallies: list[Tally],
        points: list[Metric],
        is_whole: bool = True,
    ) -> ServiceReport:
        """Moves `known` on by this window."""
        window = Window(
            window_ns, tallies, known.callees, self._starting(known, window_ns, tallies)
        )
        if not is_whole:
            window.excuse_missing_steps()
        for placement in sorted({(one.instance, one.node, one.namespace) for one in points}):
            window.place(*placement)
        known.has_spans |= window.has_spans
        if self._settings.method == "graphrca":
            values, signals = [], list(deviations(known, window, points, self._settings))
        else:
            self._subjects.observe(known, window)
            values = self._numbers.observe(known, window, points)
            self._logins.observe(known, window)
            signals = self._signals(known, window)
        known.last_ns = window_ns
        requests = window.requests
        roles = {one.meaning for one in known.series.values() if one.name and one.series.ewma.count}
        return ServiceReport(
            window_ns,
            known.service,
            window.namespace,
            requests=round(requests.total),
            failures=window.failures,
            unknown=window.unknown,
            roots=window.roots,
            measured=bool(points),
            has_latency_metric=Role.LATENCY in roles,
            has_cpu_metric=bool(roles & {Role.CPU_SHARE, Role.THROTTLED_SHARE}),
            has_client_spans=any(one.kind is SignalKind.GAP for one in window.samples),
            latency_s=histogram.mean(requests.counts),
            p95_s=histogram.quantile(requests.counts, 0.95),
            calls=dict(sorted(window.calls.items())),
            call_latency_s={
                callee: round(seconds / window.calls[callee], 7)
                for callee, seconds in sorted(window.call_seconds.items())
            },
            nodes=window.nodes,
            signals=signals,
            figures=figures_of(window, values, signals) if self._draws else {},
        )

    def _starting(self, known: ServiceBaselines, window_ns: int, tallies: list[Tally]) -> set[str]:
        """Instances that have just joined a service that was already running."""
        working = Measure.SELF_TIME
        for instance in sorted({one.instance for one in tallies if one.measure == working}):
            known.instances[instance] = known.instances.pop(instance, window_ns)
        known.instances = dict(list(known.instances.items())[-self._settings.max_baselines :])
        since_ns = max(
            window_ns - nanoseconds(self._settings.warm_up_s) // 2, known.first_ns or window_ns
        )
        return {name for name, first_ns in known.instances.items() if first_ns > since_ns}

    def _signals(self, known: ServiceBaselines, window: Window) -> list[Signal]:
        return [
            self._with_severity(signal, window)
            for watch in (self._subjects, self._numbers, self._logins)
            for signal in watch.signals(known)
            if signal.expires_ns > window.window_ns
            and signal.score >= _LEAST_REPORTED_SCORE
            and signal.kind not in self._settings.disabled_signals
        ]

    def _with_severity(self, signal: Signal, window: Window) -> Signal:
        requests = max(window.requests.total, 1)
        # Failures beside a slowdown may be another fault's, and have signals of their own.
        failing = signal.kind in _ABOUT_FAILURES and window.failures >= MIN_FAILURES
        error_rate = window.failures / requests if failing else 0.0
        # The square root of twice a log-likelihood ratio is on the scale of a z-score.
        z = signal.z or sqrt(2 * signal.score)
        score = anomaly(z, error_rate, window.unknown / requests, self._all_settings)
        return replace(signal, severity=severity_of(score, self._settings))
