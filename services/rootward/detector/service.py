"""Compares one window of one service with its baselines, and reports the signals that stand."""

from collections.abc import Iterator
from dataclasses import replace
from math import sqrt

from rootward.analysis import histogram, series
from rootward.analysis.ewma import anomaly_score, severity_of
from rootward.analysis.series import Series
from rootward.analysis.tracks import SLOW, ErrorRule, Rule, Sample, Shift, SlowRule, Track
from rootward.detector.metrics import window_values
from rootward.detector.state import ServiceBaselines, TrackedSubject, WatchedSeries
from rootward.detector.window import Window
from rootward.events.telemetry import Metric
from rootward.events.windows import ServiceReport, Signal, SignalKind, Tally
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, nanoseconds

_LEAST_REPORTED_SCORE = 2.0
_MIN_REQUESTS = 5  # in fewer, a window's latency says more about the mix than about the service
_MIN_FAILURES = 3
_ABOUT_FAILURES = {SignalKind.ERROR_RATE, SignalKind.OWN_ERRORS, SignalKind.LOST_CALLS}

_SERIES_RULES = {
    SignalKind.LATENCY: series.LATENCY,
    SignalKind.ERROR_RATE: series.ERROR_RATE,
    SignalKind.CPU: series.CPU,
    SignalKind.MEMORY: series.MEMORY,
    SignalKind.METRIC: series.ANY_METRIC,
}


class ServiceDetector:
    def __init__(self, settings: DetectionSettings) -> None:
        self._settings = settings
        self._rules: dict[SignalKind, Rule] = {
            SignalKind.GAP: SlowRule(settings),
            SignalKind.SELF_TIME: SlowRule(settings, weight=0.5),
            SignalKind.SLOW_DEPENDENCY: SlowRule(settings),
            SignalKind.OWN_ERRORS: ErrorRule(settings),
            SignalKind.LOST_CALLS: ErrorRule(settings),
        }

    def report(
        self, known: ServiceBaselines, window_ns: int, tallies: list[Tally], points: list[Metric]
    ) -> ServiceReport:
        """Moves `known` on by this window."""
        self._forget(known, window_ns)
        known.last_ns = window_ns
        window = Window(window_ns, tallies, known.peers)
        for placement in sorted({(one.instance, one.node, one.namespace) for one in points}):
            window.place(*placement)
        self._observe_subjects(known, window)
        self._observe_requests(known, window)
        for watched, value in window_values(points, known.series, self._settings.max_baselines):
            watched.series.observe(window_ns, value, _SERIES_RULES[watched.kind], self._settings)
        signals = [
            self._with_severity(signal, window)
            for signal in (*self._subject_signals(known), *self._series_signals(known))
            if signal.expires_ns > window_ns and signal.score >= _LEAST_REPORTED_SCORE
        ]
        return ServiceReport(
            window_ns,
            known.service,
            window.namespace,
            round(window.requests.total),
            window.failures,
            dict(sorted(window.calls.items())),
            window.nodes,
            signals,
        )

    def _forget(self, known: ServiceBaselines, now_ns: int) -> None:
        """Makes room for new names. The fuller a service, the sooner unused ones go."""
        limit = self._settings.max_baselines
        if len(known.subjects) >= limit or now_ns // DAY != known.last_ns // DAY:
            idle_ns = nanoseconds(self._settings.scan_s) if len(known.subjects) >= limit else DAY
            known.subjects = {
                key: one
                for key, one in known.subjects.items()
                if one.track.last_ns >= known.last_ns - idle_ns
            }
        if len(known.series) >= limit or now_ns // DAY != known.last_ns // DAY:
            idle_ns = nanoseconds(self._settings.silence_s) if len(known.series) >= limit else DAY
            known.series = {
                key: one
                for key, one in known.series.items()
                if one.series.last_ns >= known.last_ns - idle_ns - one.series.interval_ns
            }
        if len(known.peers) > limit:
            known.peers = dict(list(known.peers.items())[-limit // 2 :])

    def _observe_subjects(self, known: ServiceBaselines, window: Window) -> None:
        settings, now_ns = self._settings, window.window_ns
        for subject, sample in window.samples.items():
            if known.first_span_ns is None:
                known.first_span_ns = now_ns
            key = f"{subject.kind}\t{subject.name}"
            if key not in known.subjects:
                if len(known.subjects) >= settings.max_baselines:
                    continue
                known.subjects[key] = TrackedSubject(*subject, Track(now_ns, Sample(now_ns)))
            tracked = known.subjects[key]
            if subject in window.messages:
                tracked.message = window.messages[subject].most_common(1)[0][0]
            warm_ns = known.first_span_ns + nanoseconds(settings.warm_up_s)
            if sample.total:
                tracked.track.observe(sample, self._rules[subject.kind], settings, warm_ns)

    def _observe_requests(self, known: ServiceBaselines, window: Window) -> None:
        requests = window.requests
        if requests.total < _MIN_REQUESTS:
            return
        latency = histogram.geometric_mean(requests.counts)
        slowest = requests.examples.get(max(requests.counts), "")
        values = [(SignalKind.LATENCY, latency, "s", slowest)]
        if not 0 < window.failures < _MIN_FAILURES or window.failures < requests.total / 100:
            rate = window.failures / requests.total
            values.append((SignalKind.ERROR_RATE, rate, "share", window.failed_example))
        for kind, value, unit, example in values:
            if kind not in known.series:
                known.series[kind] = WatchedSeries(kind, "", unit, "", Series(window.window_ns))
            watched = known.series[kind]
            if watched.series.excursion is None:
                watched.example = example
            watched.series.observe(window.window_ns, value, _SERIES_RULES[kind], self._settings)

    def _subject_signals(self, known: ServiceBaselines) -> Iterator[Signal]:
        for tracked in known.subjects.values():
            for shift in tracked.track.shifts.values():
                yield self._shift_signal(known.service, tracked, shift)

    def _shift_signal(self, service: str, tracked: TrackedSubject, shift: Shift) -> Signal:
        lasts_s = self._settings.silence_s if shift.confirmed else self._settings.scan_s
        is_duration = shift.outcome == SLOW
        before = shift.usual_s if is_duration else shift.before.rate
        return Signal(
            tracked.kind,
            service,
            tracked.name,
            tracked.message,
            score=round(self._rules[tracked.kind].score(shift), 3),
            confirmed=shift.confirmed,
            since_ns=shift.since_ns,
            expires_ns=tracked.track.last_ns + nanoseconds(lasts_s),
            before=before if shift.usual_total else None,
            after=histogram.median(shift.bad) if is_duration else shift.after.rate,
            unit="s" if is_duration else "share",
            events=round(shift.after.events),
            total=round(shift.total),
            usual_share=shift.before.rate,
            trace_id=shift.example,
        )

    def _series_signals(self, known: ServiceBaselines) -> Iterator[Signal]:
        for watched in known.series.values():
            if (excursion := watched.series.excursion) is None:
                continue
            # Of many metrics of unknown meaning, one is always odd. They open an incident
            # only for an entity of which nothing better is known.
            may_open = watched.kind is not SignalKind.METRIC or not _is_understood(known)
            lasts_ns = max(nanoseconds(self._settings.silence_s), 3 * watched.series.interval_ns)
            yield Signal(
                watched.kind,
                known.service,
                watched.name,
                "",
                score=round(min(abs(excursion.z), 10) ** 2 / 2, 3),
                confirmed=excursion.confirmed and may_open,
                since_ns=excursion.since_ns,
                expires_ns=watched.series.last_ns + lasts_ns,
                before=excursion.usual,
                after=excursion.value,
                unit=watched.unit,
                events=excursion.bad,
                trace_id=watched.example,
                instance=watched.instance,
            )

    def _with_severity(self, signal: Signal, window: Window) -> Signal:
        requests = max(window.requests.total, 1)
        # Failures beside a slowdown may be another fault's, and have signals of their own.
        failing = signal.kind in _ABOUT_FAILURES and window.failures >= _MIN_FAILURES
        error_rate = window.failures / requests if failing else 0.0
        # The square root of twice a log-likelihood ratio is on the scale of a z-score.
        z = sqrt(2 * signal.score)
        anomaly = anomaly_score(z, error_rate, window.unknown / requests, self._settings)
        return replace(signal, severity=severity_of(anomaly, self._settings))


def _is_understood(known: ServiceBaselines) -> bool:
    recognised = any(one.kind is not SignalKind.METRIC for one in known.series.values())
    return recognised or known.first_span_ns is not None
