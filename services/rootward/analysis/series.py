"""Follows one number over time, and notices when it stays away from its baseline."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from rootward.analysis.ewma import Ewma
from rootward.analysis.history import KEPT_NS, History
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, HOUR, nanoseconds

_MOST_PEAKS = 30
_MISSED_VALUES = 5  # make a gap, across which bad values are not in a row


@dataclass
class Excursion:
    """A run of bad values. `value` and `z` are of the one furthest from `usual`."""

    since_ns: int
    last_ns: int
    usual: float
    value: float
    z: float
    first_z: float
    bad: int = 0
    calm: int = 0
    confirmed: bool = False


@dataclass
class Series:
    """Bad values are not learned, so a fault does not become the baseline.

    Only the extreme of each excursion is kept, in `peaks`: one that keeps coming back is normal.
    """

    last_ns: int
    interval_ns: int = 0
    ewma: Ewma = field(default_factory=Ewma)
    history: History = field(default_factory=History)
    excursion: Excursion | None = None
    peaks: list[Excursion] = field(default_factory=list)
    accepted: float | None = None  # the level of an excursion that lasted so long it is normal

    def observe(
        self,
        time_ns: int,
        value: float,
        rule: "SeriesRule",
        settings: DetectionSettings,
        telling: bool = True,
    ) -> None:
        """A value that is not `telling`, as one from few events, is learned but not judged."""
        self._keep_time(time_ns, settings)
        if self.accepted is not None and not self._is_like(self.accepted, value):
            self.accepted = None
        is_judged = telling and self.accepted is None and self.ewma.count >= rule.warm_up
        if is_judged and rule.is_bad(self, value, settings):
            self._stray(time_ns, value, rule)
            return
        if excursion := self.excursion:
            excursion.calm += 1
            if not excursion.confirmed or excursion.calm >= rule.persistence:
                self._end(excursion)
        self.ewma.learn(value, settings)
        self.history.add(time_ns, value)

    def recurring(self, settings: DetectionSettings, at_this_hour: bool) -> tuple[float, float]:
        """How low and how high it has been more than once. A gradual climb counts as twice."""
        values = [self.history.usual] * 3
        for peak in self.peaks:
            age_ns, length_ns = self.last_ns - peak.since_ns, peak.last_ns - peak.since_ns
            same_hour = age_ns > DAY // 2 and (age_ns + HOUR) % DAY <= length_ns + 2 * HOUR
            if age_ns < KEPT_NS and (same_hour or not at_this_hour):
                values += [peak.value] * (2 if abs(peak.first_z) <= settings.z_threshold else 1)
        values.sort()
        return values[1], values[-2]

    def _is_like(self, level: float, value: float) -> bool:
        """From half as far out as that level to twice as far."""
        usual = self.history.usual
        return level != usual and 0.5 <= (value - usual) / (level - usual) <= 2

    def _keep_time(self, time_ns: int, settings: DetectionSettings) -> None:
        elapsed_ns, excursion = time_ns - self.last_ns, self.excursion
        is_gap = 0 < _MISSED_VALUES * self.interval_ns < elapsed_ns
        self.last_ns, self.interval_ns = time_ns, 2 * self.interval_ns if is_gap else elapsed_ns
        if excursion is None:
            return
        expired = elapsed_ns > nanoseconds(settings.silence_s)
        if is_gap and (expired or not excursion.confirmed):
            self._end(excursion)
        elif time_ns - excursion.since_ns > nanoseconds(settings.relearn_after_s):
            self.accepted = excursion.value
            for hour_ns in range(excursion.since_ns, time_ns, HOUR // 4):
                self.history.add(hour_ns, excursion.value)
            self._end(excursion)

    def _stray(self, time_ns: int, value: float, rule: "SeriesRule") -> None:
        z, usual = self.ewma.z(value), self.history.usual
        excursion = self.excursion = self.excursion or Excursion(
            time_ns, time_ns, usual, value, z, z
        )
        if abs(value - usual) > abs(excursion.value - usual):
            excursion.value, excursion.z = value, z
        excursion.last_ns, excursion.bad, excursion.calm = time_ns, excursion.bad + 1, 0
        lasted = rule.enough_ns is not None and excursion.bad * self.interval_ns >= rule.enough_ns
        excursion.confirmed |= lasted or excursion.bad >= rule.persistence

    def _end(self, excursion: Excursion) -> None:
        self.excursion, self.peaks = None, [*self.peaks, excursion][-_MOST_PEAKS:]


class SeriesRule(NamedTuple):
    is_bad: Callable[[Series, float, DetectionSettings], bool]
    warm_up: int  # values learned before any is judged
    persistence: int  # bad values in a row that confirm, and good ones that clear
    enough_ns: int | None = None  # fewer confirm if they stand for this much time
