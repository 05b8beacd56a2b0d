"""The numbers of one service's window that a chart may show."""

from collections.abc import Iterable, Iterator

from rootward.analysis import histogram
from rootward.analysis.meanings import Role
from rootward.analysis.trends import ERROR_LOGS, series_id
from rootward.detector.state import WatchedSeries
from rootward.detector.window import ANY_ERROR, Window
from rootward.events.windows import Signal, SignalKind

_MOST = 100
_DURATIONS = (SignalKind.GAP, SignalKind.SLOW_DEPENDENCY, SignalKind.SELF_TIME)
_OF_STEPS = (SignalKind.ENDS_EARLY, SignalKind.STEP_FAILS)
_LIKELY, _UNLIKELY = 0, 1  # to be asked for


def id_of(watched: WatchedSeries) -> str:
    return series_id(watched.name, watched.instance, watched.operation)


def figures_of(
    window: Window, values: Iterable[tuple[WatchedSeries, float]], signals: Iterable[Signal]
) -> dict[str, float]:
    """Where there are too many, those behind a signal come first."""
    wanted = {ERROR_LOGS, *(signal.series for signal in signals)}
    found = [*_of_samples(window), *_of_series(values)]
    if len(found) > _MOST:
        found.sort(key=lambda one: (one[1] not in wanted, one[:2]))
    return {series: value for _, series, value in found[:_MOST]}


def _of_series(values: Iterable[tuple[WatchedSeries, float]]) -> Iterator[tuple[int, str, float]]:
    for watched, value in values:
        if watched.name or watched.role is Role.LATENCY:  # the report itself has the failures
            yield _UNLIKELY if watched.role is Role.UNKNOWN else _LIKELY, id_of(watched), value


def _of_samples(window: Window) -> Iterator[tuple[int, str, float]]:
    for subject, sample in window.samples.items():
        if subject.kind is SignalKind.LOG_ERRORS:
            yield _LIKELY, ERROR_LOGS, sample.counts.get(ANY_ERROR, 0.0)
        elif subject.kind in _DURATIONS:
            yield _LIKELY, series_id(*subject), histogram.mean(sample.counts)
        elif sample.total:
            share = min(1.0, sum(sample.counts.values()) / sample.total)
            yield _UNLIKELY if subject.kind in _OF_STEPS else _LIKELY, series_id(*subject), share
