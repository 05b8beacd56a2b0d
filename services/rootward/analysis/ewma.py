"""GraphRCA's streaming baseline (Eq. 2), and the severity of an anomaly."""

from dataclasses import dataclass
from math import sqrt

from rootward.events.alerts import Severity
from rootward.settings.model import DetectionSettings


@dataclass
class Ewma:
    """`smoothed` is Eq. 2's S. `level` and `variance` span about `ewma_window` observations."""

    smoothed: float = 0.0
    level: float = 0.0
    variance: float = 0.0
    count: int = 0

    def z(self, value: float) -> float:
        # The floor keeps a constant series from making its first wobble infinitely unusual.
        sigma = max(sqrt(self.variance), abs(self.level) / 100, 1e-9)
        return (value - self.smoothed) / sigma

    def learn(self, value: float, settings: DetectionSettings) -> None:
        self.count += 1
        alpha = settings.ewma_alpha if self.count > 1 else 1.0
        self.smoothed = alpha * value + (1 - alpha) * self.smoothed
        weight = 1 / min(self.count, settings.ewma_window)
        deviation = value - self.level
        self.level += weight * deviation
        self.variance = (1 - weight) * (self.variance + weight * deviation * deviation)


def severity_of(anomaly: float, settings: DetectionSettings) -> Severity:
    return list(Severity)[sum(anomaly >= cutoff for cutoff in settings.severity_cutoffs)]
