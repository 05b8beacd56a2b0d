"""A series' normal values over the last eight days, in a few buckets that widen as it ages."""

from dataclasses import dataclass, field
from statistics import median

from rootward.times import DAY, HOUR

KEPT_NS = 8 * DAY
_NARROWEST_NS = HOUR // 128
_BUCKETS_BEFORE_WIDENING = 32


def _days_before(earlier_ns: int, later_ns: int) -> bool:
    """Whether it was about the same time of day, on an earlier one."""
    apart_ns = later_ns - earlier_ns
    return apart_ns > DAY // 2 and abs((apart_ns + DAY // 2) % DAY - DAY // 2) <= 1.5 * HOUR


@dataclass
class History:
    """Parallel lists with an entry for each bucket. `usual` is the median of their means."""

    width_ns: int = _NARROWEST_NS
    starts: list[int] = field(default_factory=list)
    lows: list[float] = field(default_factory=list)
    highs: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    usual: float = 0.0

    def add(self, time_ns: int, value: float) -> None:
        if self._merge(time_ns, value, value, value, 1):
            if len(self.starts) > _BUCKETS_BEFORE_WIDENING:
                self._tidy()
            self.usual = median(self.means)

    @property
    def span_ns(self) -> int:
        return self.starts[-1] - self.starts[0] if self.starts else 0

    def range_before(self, time_ns: int) -> tuple[float, float]:
        """Of the buckets that began before then; of all, if none did."""
        count = sum(map(time_ns.__gt__, self.starts)) or len(self.starts)
        return min(self.lows[:count]), max(self.highs[:count])

    def range_without_records(self) -> tuple[float, float]:
        """Once it is a day old, what happened only once does not widen it."""
        skipped = int(self.span_ns >= DAY and len(self.starts) > 2)
        return sorted(self.lows)[skipped], sorted(self.highs)[-1 - skipped]

    def range_at_this_hour(self, time_ns: int) -> tuple[float, float] | None:
        """On earlier days, if there are any."""
        middle_ns = time_ns - self.width_ns // 2
        like = [at for at, start in enumerate(self.starts) if _days_before(start, middle_ns)]
        return (
            (min(self.lows[at] for at in like), max(self.highs[at] for at in like))
            if like
            else None
        )

    def steady_rise(self, at_least_ns: int = 0) -> float:
        """The least rise from each quarter to the next, of its last buckets or of them all."""
        rises = [0.0]
        for count in (8, 16, len(self.means)):
            if 8 <= count <= len(self.means) and count * self.width_ns >= at_least_ns:
                size = count // 4
                lows = self.lows[-4 * size :]
                quarters = [sum(lows[at * size : (at + 1) * size]) / size for at in range(4)]
                rises.append(min(quarters[at + 1] - quarters[at] for at in range(3)))
        return max(rises)

    def _merge(self, time_ns: int, low: float, high: float, mean: float, count: int) -> bool:
        """Returns whether a bucket was begun."""
        start_ns = time_ns - time_ns % self.width_ns
        if self.starts and self.starts[-1] == start_ns:
            self.lows[-1], self.highs[-1] = min(self.lows[-1], low), max(self.highs[-1], high)
            self.counts[-1] += count
            self.means[-1] += (mean - self.means[-1]) * count / self.counts[-1]
            return False
        self.starts.append(start_ns)
        self.lows.append(low)
        self.highs.append(high)
        self.means.append(mean)
        self.counts.append(count)
        return True

    def _tidy(self) -> None:
        columns = self.starts, self.lows, self.highs, self.means, self.counts
        while (
            len(self.starts) > _BUCKETS_BEFORE_WIDENING
            and self.starts[0] < self.starts[-1] - KEPT_NS
        ):
            for column in columns:
                del column[0]
        if len(self.starts) > _BUCKETS_BEFORE_WIDENING and self.width_ns < HOUR:
            buckets = list(zip(*columns, strict=True))
            for column in columns:
                column.clear()
            self.width_ns *= 2
            for bucket in buckets:
                self._merge(*bucket)
