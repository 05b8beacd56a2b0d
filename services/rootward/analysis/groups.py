"""Finds the rows that agree in several integer columns, without a loop over rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]

_MIXER, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)


def mix(*columns: NDArray[Any]) -> NDArray[np.uint64]:
    """One 64-bit key for each row."""
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key ^= column.astype(np.uint64, copy=False)
        key *= _MIXER
        key ^= key >> _SHIFT
    return key


def run_starts(sorted_keys: NDArray[Any]) -> Mask:
    starts = np.ones(len(sorted_keys), bool)
    starts[1:] = sorted_keys[1:] != sorted_keys[:-1]
    return starts


class Groups:
    """Each method gives one value for each group, in the order of `one_of_each`."""

    def __init__(self, *columns: NDArray[Any]) -> None:
        keys = mix(*columns)
        self._order = keys.argsort()
        self._starts = run_starts(keys[self._order]).nonzero()[0]
        self.one_of_each: Rows = self._order[self._starts]

    def sizes(self) -> Rows:
        ends: Rows = np.append(self._starts[1:], len(self._order))
        return ends - self._starts

    def sums(self, column: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.add.reduceat(column[self._order], self._starts)

    def least_but_zero(self, column: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """Zero only where there is nothing else: subtracting one wraps it round to the top."""
        one = np.uint32(1)
        return np.minimum.reduceat(column[self._order] - one, self._starts) + one
