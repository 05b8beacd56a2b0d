"""Eq. 2: an EWMA over a sliding window, and the z-score of the next observation."""

from dataclasses import dataclass, field
from math import fsum, sqrt
from typing import NamedTuple

from rootward.settings.model import DetectionSettings

_ROUNDING = 1e-12  # of a series' level: a spread below this is the arithmetic's, not the data's


class Deviation(NamedTuple):
    """Of one observation from the `observations` before it, the last of them at `previous_ns`."""

    z: float
    smoothed: float
    observations: int
    previous_ns: int


@dataclass
class SlidingWindow:
    last_ns: int = 0
    values: list[float] = field(default_factory=list)

    def observe(self, time_ns: int, value: float, settings: DetectionSettings) -> Deviation:
        earlier, alpha = self.values or [value], settings.ewma_alpha
        smoothed = earlier[0]
        for one in earlier[1:]:
            smoothed = alpha * one + (1 - alpha) * smoothed
        sigma = _sigma(earlier)
        z = (value - smoothed) / sigma if sigma else 0.0
        deviation = Deviation(z, smoothed, len(self.values), self.last_ns)
        self.last_ns, self.values = time_ns, [*self.values, value][-settings.ewma_window :]
        return deviation


def _sigma(values: list[float]) -> float:
    mean = fsum(values) / len(values)
    sigma = sqrt(fsum([(one - mean) ** 2 for one in values]) / max(1, len(values) - 1))
    return sigma if sigma > _ROUNDING * abs(mean) else 0.0
