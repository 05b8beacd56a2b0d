"""Whether one service's latency moves before another's: Granger's test, on logarithms.

On a log scale a queue that fills steadily and then tips into timeouts is still a near-linear
relation, which cross-correlation of the raw values misses.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

_LAGS = 3
_MIN_WINDOWS = 18
_SIGNIFICANT_F = 8.0
_CLEARLY_MORE = 4.0


def leads(first: Mapping[int, float], second: Mapping[int, float]) -> bool:
    """Each maps a window to a latency. True if `first` foretells `second`, and not the reverse."""
    windows = sorted(first.keys() & second.keys())
    if len(windows) < _MIN_WINDOWS:
        return False
    x, y = (np.log([max(series[at], 1e-6) for at in windows]) for series in (first, second))
    forward = granger_f(x, y)
    return forward >= _SIGNIFICANT_F and forward >= _CLEARLY_MORE * granger_f(y, x)


def granger_f(cause: NDArray[np.float64], effect: NDArray[np.float64]) -> float:
    """The F statistic of what the past of `cause` adds to the past of `effect`."""

    def past(series: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        return [series[_LAGS - lag : -lag] for lag in range(1, _LAGS + 1)]

    def unexplained(columns: list[NDArray[np.float64]]) -> float:
        design = np.column_stack([np.ones(len(present)), *columns])
        fit = np.linalg.lstsq(design, present, rcond=None)[0]
        return float(np.sum((present - design @ fit) ** 2)) + 1e-9

    present = effect[_LAGS:]
    alone, helped = unexplained(past(effect)), unexplained(past(effect) + past(cause))
    return (alone - helped) / _LAGS / (helped / (len(present) - 2 * _LAGS - 1))
