"""Turns a window's metric points into one value for each series: a share, if it has a limit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from math import isfinite

from rootward.analysis.meanings import Role, meaning_of
from rootward.analysis.series import Series
from rootward.detector.state import Reading, ServiceBaselines, WatchedSeries
from rootward.events.telemetry import Metric, MetricKind
from rootward.events.windows import NODE_PREFIX
from rootward.settings.model import DetectionSettings
from rootward.times import SECOND

_LARGEST = 1e100  # beyond this, squares overflow
_CONTAINER = re.compile(r"(?:^|,)(?:k8s\.)?container(?:[._]name)?=([^,]*)")
# The collector's shares that a normal start does not raise: it leaves out a container's first CPU.
_SAME_FROM_BIRTH = re.compile(r"container_(?:cpu|throttled)_share|\w+_error_share")
_NO_FRACTION = 2.0
_BASE_UNITS = {Role.CPU: "cores", Role.MEMORY: "bytes"}
_DENOMINATORS = {Role.CPU_LIMIT, Role.MEMORY_LIMIT, Role.CPU_QUOTA, Role.CPU_PERIOD, Role.PERIODS}
_AS_SHARE = {
    Role.CPU: (Role.CPU_LIMIT, Role.CPU_SHARE),
    Role.MEMORY: (Role.MEMORY_LIMIT, Role.MEMORY_SHARE),
    Role.THROTTLED_PERIODS: (Role.PERIODS, Role.THROTTLED_SHARE),
}


def window_values(
    points: Iterable[Metric], known: ServiceBaselines, settings: DetectionSettings
) -> Iterator[tuple[WatchedSeries, float]]:
    """Adds series to `known`, and moves their running totals on."""
    measured = list(_measure(points, known, settings))
    for watched, value in measured:
        if watched.role in _DENOMINATORS:
            known.limits[f"{watched.scope}\t{watched.role}"] = value
            watched.series.last_ns = known.last_ns
    for watched, value in measured:
        if watched.role in _AS_SHARE:
            denominator, share = _AS_SHARE[watched.role]
            if limit := _limit(known, watched.scope, denominator):
                if watched.share_of is None:  # what it learned so far is in another unit
                    watched.share_of, watched.series = share, Series(watched.series.last_ns)
                value /= limit
            elif watched.share_of:
                continue
        if watched.role is Role.SUCCESS_SHARE:
            value = 1 - value
        if watched.role not in _DENOMINATORS:
            yield watched, value


def _limit(known: ServiceBaselines, scope: str, role: Role) -> float:
    def of(part: Role) -> float:
        return max(0.0, known.limits.get(f"{scope}\t{part}", 0.0))

    if role is Role.CPU_LIMIT and not of(role) and of(Role.CPU_PERIOD):
        return of(Role.CPU_QUOTA) / of(Role.CPU_PERIOD)
    return of(role)


def _measure(
    points: Iterable[Metric], known: ServiceBaselines, settings: DetectionSettings
) -> Iterator[tuple[WatchedSeries, float]]:
    # Keyed by time, a point that came twice counts once.
    distinct = {
        (f"{point.name}\t{point.labels}\t{point.instance}", point.time_ns): point
        for point in points
        if abs(point.value) < _LARGEST and isfinite(point.observations)
    }
    values: defaultdict[str, list[float]] = defaultdict(list)
    for (key, _), point in sorted(distinct.items()):
        if not (watched := known.series.get(key)):
            if len(known.series) >= settings.max_baselines:
                continue
            watched = known.series[key] = _watch(point, known.service, settings)
            if _SAME_FROM_BIRTH.fullmatch(point.name):
                _inherit(watched, known)
        if (value := _value(point, watched)) is not None:
            values[key].append(value)
    for key, some in values.items():
        watched = known.series[key]
        yield watched, _scaled(sum(some) / len(some), watched)


def _inherit(new: WatchedSeries, known: ServiceBaselines) -> None:
    """From the busiest other replica, or one that is bad from birth would learn that as usual."""
    others = [one.series for one in known.series.values() if one.name == new.name]
    if learned := [one for one in others if one.ewma.count]:
        elder = max(learned, key=lambda one: one.history.usual)
        new.series.ewma, new.series.history = deepcopy((elder.ewma, elder.history))


def _scaled(value: float, watched: WatchedSeries) -> float:
    if watched.scale == 1 and value > _NO_FRACTION and watched.role.endswith("_share"):
        # Throttled seconds add up over threads, and so pass 1 when a container is starved.
        is_starved = watched.role is Role.THROTTLED_SHARE and watched.series.ewma.count > 0
        if not is_starved or value > 5 * _NO_FRACTION:
            watched.scale, watched.series = 0.01, Series(watched.series.last_ns)  # percent, unsaid
    return value * watched.scale


def _watch(point: Metric, service: str, settings: DetectionSettings) -> WatchedSeries:
    on_node = service.startswith(NODE_PREFIX)
    role, scale = meaning_of(point.name, point.unit, point.labels, on_node, settings.metrics)
    name = f"{point.name}{{{point.labels}}}" if point.labels else point.name
    unit = point.unit.removeprefix("1") if scale == 1 else _BASE_UNITS.get(role, "")
    if point.kind in (MetricKind.COUNTER, MetricKind.DELTA):
        unit += "/s"
    container = _CONTAINER.search(point.labels)
    scope = f"{point.instance}\t{container[1] if container else ''}"
    return WatchedSeries(role, name, unit, point.instance, Series(point.time_ns), scale, scope)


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
