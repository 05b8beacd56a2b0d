"""Durations on a log scale: four buckets for each doubling, from one microsecond up."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

_PER_DOUBLING = 4
_BUCKETS = 160

# Buckets are named so that their names sort in their order.
NAMES = [f"{bucket:03}" for bucket in range(_BUCKETS)]
SECONDS = {name: 2 ** ((int(name) + 0.5) / _PER_DOUBLING) / 1e6 for name in NAMES}


def bucket_of(duration_ns: NDArray[np.int64]) -> NDArray[np.uint8]:
    doublings = np.log2(np.maximum(duration_ns, 1000) / 1000)
    return np.asarray(np.minimum(doublings * _PER_DOUBLING, _BUCKETS - 1), np.uint8)


def median(counts: Mapping[str, float]) -> float:
    return quantile(counts, 0.5)


def quantile(counts: Mapping[str, float], share: float) -> float:
    """In seconds; 0 if nothing was counted."""
    remaining = sum(counts.values()) * share
    for name in sorted(counts):
        remaining -= counts[name]
        if remaining <= 0:
            return SECONDS[name]
    return 0.0


def mean(counts: Mapping[str, float]) -> float:
    """In seconds; 0 if nothing was counted."""
    total = sum(SECONDS[name] * counts[name] for name in sorted(counts))
    return total / sum(counts.values()) if counts else 0.0


def geometric_mean(counts: Mapping[str, float]) -> float:
    """In seconds. Unlike the plain mean, it hardly moves for one very slow request."""
    bucket = sum(int(name) * count for name, count in counts.items()) / sum(counts.values())
    return float(2 ** ((bucket + 0.5) / _PER_DOUBLING) / 1e6)


def above(counts: Mapping[str, float], seconds: float) -> dict[str, float]:
    return {name: count for name, count in counts.items() if SECONDS[name] > seconds}
