"""Turns a window's metric points into one value for each series."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import isfinite

from rootward.analysis.meanings import meaning_of
from rootward.analysis.series import Series
from rootward.detector.state import Reading, WatchedSeries
from rootward.events.telemetry import Metric, MetricKind
from rootward.events.windows import SignalKind
from rootward.times import SECOND

_LARGEST = 1e100  # beyond this, squares overflow


def window_values(
    points: Iterable[Metric], watched: dict[str, WatchedSeries], limit: int
) -> Iterator[tuple[WatchedSeries, float]]:
    """Adds series to `watched`, up to `limit`, and moves their running totals on."""
    by_series: defaultdict[str, dict[int, Metric]] = defaultdict(dict)
    for point in points:
        if abs(point.value) < _LARGEST and isfinite(point.observations):
            # Keyed by time, a point that came twice counts once.
            by_series[f"{point.name}\t{point.labels}\t{point.instance}"][point.time_ns] = point
    for key, by_time in sorted(by_series.items()):
        in_order = [by_time[time_ns] for time_ns in sorted(by_time)]
        first = in_order[0]
        meaning = meaning_of(first.name, first.unit, first.labels)
        if key not in watched:
            if len(watched) >= limit:
                continue
            watched[key] = _watch(first, meaning.kind)
        values = [value for point in in_order if (value := _value(point, watched[key])) is not None]
        if values:
            yield watched[key], sum(values) / len(values) * meaning.scale


def _watch(point: Metric, kind: SignalKind) -> WatchedSeries:
    name = f"{point.name}{{{point.labels}}}" if point.labels else point.name
    is_rate = point.kind in (MetricKind.COUNTER, MetricKind.DELTA)
    unit = point.unit if point.unit != "1" else ""
    unit = "share" if kind is not SignalKind.METRIC else f"{unit}/s" if is_rate else unit
    return WatchedSeries(kind, name, unit, point.instance, Series(point.time_ns))


def _value(point: Metric, watched: WatchedSeries) -> float | None:
    """A gauge's value, a counter's rate or a histogram's mean; None if there is none yet."""
    if point.kind == MetricKind.GAUGE:
        return point.value
    last, watched.reading = watched.reading, Reading(point.time_ns, point.value, point.observations)
    if point.kind == MetricKind.DELTA_HISTOGRAM:
        return point.value / point.observations if point.observations >= 1 else None
    if last is None or point.time_ns <= last.time_ns:
        return None
    seconds = (point.time_ns - last.time_ns) / SECOND
    if point.kind == MetricKind.DELTA:
        return point.value / seconds
    # A total that fell was reset, at an unknown moment: skip one value rather than guess.
    if point.kind == MetricKind.COUNTER:
        return (point.value - last.value) / seconds if point.value >= last.value else None
    observed = point.observations - last.observations
    return (point.value - last.value) / observed if observed >= 1 else None
