"""GraphRCA's Eq. 2 for a service's latency and metrics. The observer makes alerts of the result.

In these signals `before` is the EWMA and `total` the number of observations behind it. That of a
metric spans one sampling interval, from `since_ns` to `last_ns`.
"""

from collections.abc import Iterator
from dataclasses import replace

from rootward.analysis import histogram
from rootward.analysis.graphrca.baseline import Deviation, SlidingWindow
from rootward.analysis.meanings import Role
from rootward.detector.metrics import window_values
from rootward.detector.state import ServiceBaselines
from rootward.detector.window import Subject, Window
from rootward.events.telemetry import Metric
from rootward.events.windows import Signal, SignalKind
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, nanoseconds

_LATENCY = ""  # the key of its sliding window


def deviations(
    known: ServiceBaselines, window: Window, points: list[Metric], settings: DetectionSettings
) -> Iterator[Signal]:
    """The latency always, each metric that is an outlier, and the commonest logged error."""
    now_ns, requests = window.window_ns, window.requests
    _make_room(known, now_ns, settings)
    expires_ns = now_ns + nanoseconds(settings.silence_s)
    blank = Signal(
        SignalKind.LATENCY, known.service, "", "", 0.0, False, now_ns, now_ns, expires_ns, None, 0.0
    )
    if requests.total:
        mean_s = histogram.mean(requests.counts)
        latencies = known.sliding.setdefault(_LATENCY, SlidingWindow())
        signal = _measured(blank, mean_s, latencies.observe(now_ns, mean_s, settings))
        yield replace(signal, unit="s", trace_id=requests.examples.get(max(requests.counts), ""))
    yield from _outliers(known, blank, points, settings)
    if messages := window.messages.get(Subject(SignalKind.LOG_ERRORS, "")):
        pattern, number = messages.most_common(1)[0]
        yield replace(blank, kind=SignalKind.LOG_ERRORS, detail=pattern, events=number)


def _outliers(
    known: ServiceBaselines, blank: Signal, points: list[Metric], settings: DetectionSettings
) -> Iterator[Signal]:
    for watched, value in window_values(points, known, settings):
        watched.series.last_ns = blank.last_ns
        # A series starts anew when it turns out to be a percentage, or gets a limit.
        key = f"{watched.name}\t{watched.instance}\t{watched.meaning}\t{watched.scale}"
        has_room = key in known.sliding or len(known.sliding) < settings.max_baselines
        if watched.role is Role.IGNORED or not has_room:
            continue
        values = known.sliding.setdefault(key, SlidingWindow())
        deviation = values.observe(blank.last_ns, value, settings)
        if abs(deviation.z) > settings.z_threshold:
            yield replace(
                _measured(blank, value, deviation),
                kind=SignalKind.METRIC,
                subject=watched.name,
                since_ns=deviation.previous_ns,
                unit="share" if watched.meaning.endswith("_share") else watched.unit,
                facet=key,
                instance=watched.instance,
            )


def _measured(blank: Signal, value: float, deviation: Deviation) -> Signal:
    return replace(
        blank, before=deviation.smoothed, after=value, z=deviation.z, total=deviation.observations
    )


def _make_room(known: ServiceBaselines, now_ns: int, settings: DetectionSettings) -> None:
    """Unused series go after a day, or sooner if there is no room for new ones."""
    is_full = max(len(known.series), len(known.sliding)) >= settings.max_baselines
    if is_full or now_ns // DAY != known.last_ns // DAY:
        oldest_ns = known.last_ns - (nanoseconds(settings.silence_s) if is_full else DAY)
        known.sliding = {k: one for k, one in known.sliding.items() if one.last_ns >= oldest_ns}
        known.forget_series(oldest_ns)
    known.bound_callees(settings.max_baselines)
