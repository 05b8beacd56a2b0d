"""Stage 3: a z-score or an error rate that is too high in the current window is an alert."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rootward.analysis.ewma import severity_of
from rootward.analysis.graphrca.activity import Activity, least_observations
from rootward.analysis.graphrca.formulas import anomaly
from rootward.events.windows import ServiceReport, Signal, SignalKind
from rootward.settings.model import Settings
from rootward.times import LATEST, nanoseconds


def alerts(
    report: ServiceReport, activity: Activity, standing: Sequence[Signal], settings: Settings
) -> list[Signal]:
    """Those that stand after `report`, each with its peak. Moves `activity` on by the report."""
    earlier_rate = activity.error_rate if activity.current else None
    activity.learn(report, settings)
    known = {one.key: one for one in standing if one.expires_ns > report.window_ns}
    # A metric that is not in this report is still in its own current window.
    result = {key: one for key, one in known.items() if one.kind is SignalKind.METRIC}
    firing = [*_of_requests(activity, earlier_rate, settings), *_of_metrics(report, settings)]
    for signal in firing:
        if signal.kind not in settings.detection.disabled_signals:
            score = anomaly(signal.z, activity.error_rate, activity.unknown_share, settings)
            severity = severity_of(score, settings.detection)
            alert = replace(signal, score=score, severity=severity, confirmed=True)
            result[alert.key] = _continued(known.get(alert.key, alert), alert)
    return sorted(result.values(), key=height, reverse=True)[: settings.detection.max_baselines]


def height(alert: Signal) -> tuple[float, float]:
    """Eq. 3 gives every large deviation the same score, so |z| breaks ties."""
    return alert.score, abs(alert.z)


def _of_requests(
    activity: Activity, earlier_rate: float | None, settings: Settings
) -> Iterator[Signal]:
    if not activity.current:
        return
    latest, unusual = activity.current[-1].latency, activity.most_unusual(settings)
    if unusual and abs(unusual.z) > settings.detection.z_threshold:
        yield replace(unusual, last_ns=latest.last_ns, expires_ns=latest.expires_ns)
    if activity.error_rate > settings.detection.error_rate:
        yield replace(
            latest,
            kind=SignalKind.ERROR_RATE,
            before=earlier_rate,
            after=activity.error_rate,
            unit="share",
            z=unusual.z if unusual else 0.0,
            trace_id="",
        )


def _of_metrics(report: ServiceReport, settings: Settings) -> Iterator[Signal]:
    windows = settings.windows
    for signal in report.signals:
        if signal.kind is SignalKind.METRIC and signal.total >= least_observations(settings):
            # Only outliers are reported, so the current window is counted in sampling intervals.
            interval_ns = signal.last_ns - signal.since_ns
            known_ns = signal.last_ns + nanoseconds(windows.length_s + windows.skew_s)
            lasts_ns = min(
                settings.graphrca.current_window * interval_ns,
                nanoseconds(settings.detection.relearn_after_s),
            )
            expires_ns = min(known_ns + lasts_ns, LATEST)
            yield replace(signal, since_ns=signal.last_ns, expires_ns=expires_ns)


def _continued(old: Signal, new: Signal) -> Signal:
    return replace(
        max(old, new, key=height),
        since_ns=old.since_ns,
        before=old.before,
        last_ns=new.last_ns,
        expires_ns=new.expires_ns,
    )
