"""Follows one number over time, and notices when it stays away from its baseline."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from rootward.analysis.ewma import Ewma
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, nanoseconds

_DAYS_OF_RANGE = 7
_RANGE_MARGIN = 0.3


@dataclass
class Excursion:
    """A run of bad values. `value` and `z` are of the one furthest from the baseline."""

    since_ns: int
    usual: float
    value: float
    z: float
    bad: int = 0
    calm: int = 0
    confirmed: bool = False


@dataclass
class DayRange:
    """The least and the greatest value of one day."""

    day: int
    low: float
    high: float


@dataclass
class Series:
    """Bad values are not learned, so a fault does not become the baseline."""

    last_ns: int
    interval_ns: int = 0
    ewma: Ewma = field(default_factory=Ewma)
    days: list[DayRange] = field(default_factory=list)
    excursion: Excursion | None = None

    def observe(
        self, time_ns: int, value: float, rule: "SeriesRule", settings: DetectionSettings
    ) -> None:
        self.interval_ns, self.last_ns = time_ns - self.last_ns, time_ns
        excursion = self.excursion
        if excursion and time_ns - excursion.since_ns > nanoseconds(settings.relearn_after_s):
            self.ewma, self.excursion = Ewma(), None
        if self.ewma.count >= rule.warm_up and rule.is_bad(self, value, settings):
            self._stray(time_ns, value, rule)
            return
        if excursion := self.excursion:
            excursion.calm += 1
            if not excursion.confirmed or excursion.calm >= rule.persistence:
                self.excursion = None
        self._learn(time_ns, value, settings)

    def _stray(self, time_ns: int, value: float, rule: "SeriesRule") -> None:
        z = self.ewma.z(value)
        excursion = self.excursion = self.excursion or Excursion(time_ns, self.ewma.level, value, z)
        if abs(z) > abs(excursion.z):
            excursion.value, excursion.z = value, z
        excursion.bad, excursion.calm = excursion.bad + 1, 0
        excursion.confirmed = excursion.bad >= rule.persistence

    def _learn(self, time_ns: int, value: float, settings: DetectionSettings) -> None:
        self.ewma.learn(value, settings)
        if not self.days or self.days[-1].day != time_ns // DAY:
            self.days = [*self.days[-_DAYS_OF_RANGE:], DayRange(time_ns // DAY, value, value)]
        today = self.days[-1]
        today.low, today.high = min(today.low, value), max(today.high, value)


class SeriesRule(NamedTuple):
    is_bad: Callable[[Series, float, DetectionSettings], bool]
    warm_up: int  # values learned before any is judged
    persistence: int  # bad values in a row that confirm, and good ones that clear


def _slower(series: Series, seconds: float, settings: DetectionSettings) -> bool:
    usual = series.ewma.level
    material = seconds >= max(2 * usual, usual + settings.slow_floor_ms / 2000)
    return material and series.ewma.z(seconds) > settings.z_threshold


def _failing(series: Series, rate: float, settings: DetectionSettings) -> bool:
    material = rate >= series.ewma.level + settings.error_rate
    return material and series.ewma.z(rate) > settings.z_threshold


def _out_of_cpu(series: Series, share: float, settings: DetectionSettings) -> bool:
    return share >= max(settings.cpu_saturation, series.ewma.level + settings.cpu_rise)


def _out_of_memory(series: Series, share: float, settings: DetectionSettings) -> bool:
    return share >= max(settings.memory_saturation, series.ewma.level + settings.memory_rise)


def _out_of_range(series: Series, value: float, settings: DetectionSettings) -> bool:
    if abs(series.ewma.z(value)) <= settings.z_threshold:
        return False
    low, high = min(day.low for day in series.days), max(day.high for day in series.days)
    margin = _RANGE_MARGIN * max(high - low, abs(series.ewma.level) / 2)
    return not low - margin <= value <= high + margin


LATENCY = SeriesRule(_slower, warm_up=5, persistence=6)
ERROR_RATE = SeriesRule(_failing, warm_up=3, persistence=3)
CPU = SeriesRule(_out_of_cpu, warm_up=1, persistence=2)
MEMORY = SeriesRule(_out_of_memory, warm_up=3, persistence=3)
ANY_METRIC = SeriesRule(_out_of_range, warm_up=30, persistence=3)
