"""Signals from series of numbers: a service's metrics, latency and error rate."""

from collections.abc import Iterator

from rootward.analysis import histogram, series
from rootward.analysis.series import Series
from rootward.detector.metrics import window_values
from rootward.detector.state import ServiceBaselines, WatchedSeries
from rootward.detector.window import Window
from rootward.events.telemetry import Metric
from rootward.events.windows import Signal, SignalKind
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, nanoseconds

_MIN_REQUESTS = 5  # in fewer, a window's latency says more about the mix than about the service
MIN_FAILURES = 3

_RULES = {
    SignalKind.LATENCY: series.LATENCY,
    SignalKind.ERROR_RATE: series.ERROR_RATE,
    SignalKind.CPU: series.CPU,
    SignalKind.MEMORY: series.MEMORY,
    SignalKind.METRIC: series.ANY_METRIC,
}


class NumberWatch:
    def __init__(self, settings: DetectionSettings) -> None:
        self._settings = settings

    def observe(self, known: ServiceBaselines, window: Window, points: list[Metric]) -> None:
        settings, now_ns = self._settings, window.window_ns
        self._make_room(known, now_ns)
        measured = window_values(points, known.series, settings.max_baselines)
        for watched, value in (*self._request_values(known, window), *measured):
            watched.series.observe(now_ns, value, _RULES[watched.kind], settings)

    def signals(self, known: ServiceBaselines) -> Iterator[Signal]:
        for key, watched in known.series.items():
            if (excursion := watched.series.excursion) is None:
                continue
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
                last_ns=watched.series.last_ns,
                expires_ns=watched.series.last_ns + lasts_ns,
                before=excursion.usual,
                after=excursion.value,
                unit=watched.unit,
                events=excursion.bad,
                trace_id=watched.example,
                facet=key,
                instance=watched.instance,
            )

    def _make_room(self, known: ServiceBaselines, now_ns: int) -> None:
        is_full = len(known.series) >= self._settings.max_baselines
        if is_full or now_ns // DAY != known.last_ns // DAY:
            oldest_ns = known.last_ns - (nanoseconds(self._settings.silence_s) if is_full else DAY)
            known.series = {
                key: one
                for key, one in known.series.items()
                if one.series.last_ns >= oldest_ns - one.series.interval_ns
            }

    def _request_values(
        self, known: ServiceBaselines, window: Window
    ) -> Iterator[tuple[WatchedSeries, float]]:
        requests = window.requests
        if requests.total < _MIN_REQUESTS:
            return
        latency = histogram.geometric_mean(requests.counts)
        slowest = requests.examples.get(max(requests.counts), "")
        values = [(SignalKind.LATENCY, latency, "s", slowest)]
        if not 0 < window.failures < MIN_FAILURES or window.failures < requests.total / 100:
            rate = window.failures / requests.total
            values.append((SignalKind.ERROR_RATE, rate, "share", window.failed_example))
        for kind, value, unit, example in values:
            if kind not in known.series:
                known.series[kind] = WatchedSeries(kind, "", unit, "", Series(window.window_ns))
            watched = known.series[kind]
            if watched.series.excursion is None:
                watched.example = example
            yield watched, value


def _is_understood(known: ServiceBaselines) -> bool:
    recognised = any(one.kind is not SignalKind.METRIC for one in known.series.values())
    return recognised or known.has_spans
