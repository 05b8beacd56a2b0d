"""Signals from series of numbers: a service's metrics, latency and error rate."""

from collections.abc import Iterator
from math import log2

from rootward.analysis import histogram
from rootward.analysis import series_rules as rules
from rootward.analysis.meanings import Role
from rootward.analysis.series import Excursion, Series
from rootward.analysis.shares import Share, rise_score
from rootward.detector.figures import id_of
from rootward.detector.metrics import window_values
from rootward.detector.state import ServiceBaselines, WatchedSeries
from rootward.detector.window import Window
from rootward.events.telemetry import Metric
from rootward.events.windows import Signal, SignalKind
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, SECOND, nanoseconds

_MIN_REQUESTS = 5  # in fewer, a window's latency and error rate are mostly chance
MIN_FAILURES = 3
_PRIOR = 200  # requests that the usual error rate is taken to rest on
_BEYOND_CHANCE = 4.0
_REPLACED_NS = 30 * SECOND
_STOPPED_NS = 300 * SECOND
_STOPPED_KEPT = 100  # for each service: some will report again

_JUDGED = {
    Role.CPU_SHARE: (SignalKind.CPU, rules.CPU),
    Role.THROTTLED_SHARE: (SignalKind.THROTTLING, rules.THROTTLING),
    Role.MEMORY_SHARE: (SignalKind.MEMORY, rules.MEMORY),
    Role.CPU: (SignalKind.CPU_USE, rules.CPU_USE),
    Role.MEMORY: (SignalKind.MEMORY_USE, rules.MEMORY_USE),
    Role.LATENCY: (SignalKind.LATENCY, rules.LATENCY_METRIC),
    Role.RETRANSMITS: (SignalKind.RETRANSMITS, rules.RETRANSMITS),
    Role.OOM_KILLS: (SignalKind.OOM_KILLS, rules.OOM_KILLS),
    Role.ERROR_SHARE: (SignalKind.ERROR_RATE, rules.ERROR_RATE),
    Role.SUCCESS_SHARE: (SignalKind.ERROR_RATE, rules.ERROR_RATE),
    Role.UNKNOWN: (SignalKind.METRIC, rules.ANY_METRIC),
    Role.TRAFFIC: (SignalKind.METRIC, rules.ANY_METRIC),
}
_SATURATION = {Role.CPU_SHARE, Role.THROTTLED_SHARE, Role.MEMORY_SHARE}


class NumberWatch:
    def __init__(self, settings: DetectionSettings) -> None:
        self._settings = settings

    def observe(
        self, known: ServiceBaselines, window: Window, points: list[Metric]
    ) -> list[tuple[WatchedSeries, float]]:
        """Returns the values that it judged."""
        settings, now_ns = self._settings, window.window_ns
        self._make_room(known, now_ns)
        judged = []
        for watched, value in self._request_values(known, window):
            judged.append((watched, value))
            if watched.role is Role.LATENCY:
                watched.series.observe(now_ns, value, rules.LATENCY, settings)
            else:
                usual = Share(_PRIOR * watched.series.history.usual, _PRIOR)
                score = rise_score(usual, Share(window.failures, window.requests.total))
                telling = window.failures >= MIN_FAILURES and score >= _BEYOND_CHANCE
                watched.series.observe(now_ns, value, rules.ERROR_RATE, settings, telling)
        before = len(known.series)
        values = list(window_values(points, known, settings))
        no_traffic = any(not value and one.role is Role.TRAFFIC for one, value in values)
        for watched, value in values:
            # Tables write a success rate of 0 for a time without requests.
            is_idle = no_traffic and value == 1 and watched.role is Role.SUCCESS_SHARE
            if (how := _JUDGED.get(watched.meaning)) and not is_idle:
                watched.series.observe(now_ns, value, how[1], settings)
                judged.append((watched, value))
            else:
                watched.series.last_ns = now_ns
        _end_replaced(known, {watched.name for watched, _ in values}, now_ns)
        _displace_stopped(known, len(known.series) - before, now_ns)
        return judged

    def signals(self, known: ServiceBaselines) -> Iterator[Signal]:
        settings = self._settings
        for key, watched in known.series.items():
            if (excursion := watched.series.excursion) is None:
                continue
            z = max(abs(excursion.z), settings.z_threshold)
            lasts_ns = max(nanoseconds(settings.silence_s), 3 * watched.series.interval_ns)
            yield Signal(
                _JUDGED[watched.meaning][0],
                known.service,
                watched.name,
                "",
                score=round(settings.open_score * log2(1 + min(z, 1e4)) / 2, 3),
                confirmed=excursion.confirmed and _may_open(watched, excursion, known),
                since_ns=excursion.since_ns,
                last_ns=excursion.last_ns,
                expires_ns=watched.series.last_ns + lasts_ns,
                before=excursion.usual,
                after=excursion.value,
                unit="share" if watched.meaning.endswith("_share") else watched.unit,
                z=z,
                events=excursion.bad,
                trace_id=watched.example,
                step=watched.operation,
                facet=key,
                instance=watched.instance,
                series=id_of(watched),
            )

    def _make_room(self, known: ServiceBaselines, now_ns: int) -> None:
        is_full = len(known.series) >= self._settings.max_baselines
        if is_full or now_ns // DAY != known.last_ns // DAY:
            oldest_ns = known.last_ns - (nanoseconds(self._settings.silence_s) if is_full else DAY)
            known.forget_series(oldest_ns)

    def _request_values(
        self, known: ServiceBaselines, window: Window
    ) -> Iterator[tuple[WatchedSeries, float]]:
        def watched(role: Role, operation: str, unit: str, example: str) -> WatchedSeries:
            key = f"{role}\t{operation}"
            if key not in known.series:
                series = Series(window.window_ns)
                known.series[key] = WatchedSeries(role, "", unit, "", series, operation=operation)
            if known.series[key].series.excursion is None:
                known.series[key].example = example
            return known.series[key]

        # Each operation apart, or a change in the mix of requests would look like a slowdown.
        for operation, own in window.requests_by.items():
            has_room = len(known.series) < self._settings.max_baselines
            if own.total >= _MIN_REQUESTS and (has_room or f"latency\t{operation}" in known.series):
                slowest = own.examples.get(max(own.counts), "")
                yield (
                    watched(Role.LATENCY, operation, "s", slowest),
                    histogram.geometric_mean(own.counts),
                )
        total, failures = window.requests.total, window.failures
        if total >= _MIN_REQUESTS:
            yield watched(Role.ERROR_SHARE, "", "", window.failed_example), failures / total


def _end_replaced(known: ServiceBaselines, measured: set[str], now_ns: int) -> None:
    """A pod's trouble is over when it stops reporting while other replicas go on."""
    for watched in known.series.values():
        if (series := watched.series).excursion and watched.instance and watched.name in measured:
            is_gone = now_ns - series.last_ns > max(3 * series.interval_ns, _REPLACED_NS)
            series.excursion = None if is_gone else series.excursion


def _displace_stopped(known: ServiceBaselines, added: int, now_ns: int) -> None:
    """Each new metric takes the place of one that stopped, or churn would fill the memory."""
    if not added or len(known.series) <= _STOPPED_KEPT:
        return
    stopped = sorted(
        (one.heard_ns, key)
        for key, one in known.series.items()
        if one.name
        and now_ns - one.heard_ns > max(_STOPPED_NS, 3 * one.series.interval_ns)
        and not one.series.excursion
    )
    if spare := stopped[:-_STOPPED_KEPT]:
        known.drop_series(key for _, key in spare[:added])


def _may_open(watched: WatchedSeries, excursion: Excursion, known: ServiceBaselines) -> bool:
    """Of many metrics one is always odd. So a vague one counts only if none better is known."""
    role = watched.meaning
    if role in _SATURATION or role is Role.OOM_KILLS or not watched.name:
        return True
    if known.has_spans or role is Role.RETRANSMITS:  # TCP hides a little loss from users
        return False
    roles = {one.meaning for one in known.series.values()}
    if role is Role.TRAFFIC:  # more of it is no fault
        return len(known.series) == 1 and excursion.value < excursion.usual
    if role is Role.UNKNOWN:
        is_all = roles <= {Role.UNKNOWN, Role.TRAFFIC, Role.IGNORED}
        return is_all and not _follows_traffic(excursion, known)
    if role in (Role.CPU, Role.MEMORY):
        return not (roles & _SATURATION or _follows_traffic(excursion, known))
    return True


def _follows_traffic(excursion: Excursion, known: ServiceBaselines) -> bool:
    """Whether it rose no more than twice as much as the service's traffic did."""
    return any(
        busy.usual < busy.value and excursion.value * busy.usual <= 2 * excursion.usual * busy.value
        for one in known.series.values()
        if one.role is Role.TRAFFIC and (busy := one.series.excursion)
    )
