"""What makes a change in a population's outcomes worth noticing."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import log
from typing import ClassVar

from rootward.analysis import histogram
from rootward.analysis.samples import Sample, Shift, add_to
from rootward.analysis.shares import Share, rise_score
from rootward.settings.model import DetectionSettings
from rootward.times import HOUR

_MOST_SUSPECTS = 12
_ENOUGH_EVENTS = 10  # for a change that is large as a ratio, but a small share
_A_FLOOD = 50
_FAINT_FACTOR = 5


@dataclass(frozen=True)
class Rule:
    """The basic rule: an outcome's share is several times what it was, and a good deal more."""

    settings: DetectionSettings
    weight: float = 1.0
    needs_a_before: ClassVar = True

    def may_show(self, sample: Sample) -> bool:
        return bool(sample.counts)

    def suspects(self, recent: list[Sample]) -> Iterable[str]:
        """The outcomes worth testing."""
        seen: dict[str, float] = {}
        for sample in recent:
            add_to(seen, sample.counts)
        common = [
            outcome for outcome, number in seen.items() if number >= self.settings.min_windows
        ]
        return sorted(common, key=lambda outcome: (-seen[outcome], outcome))[:_MOST_SUSPECTS]

    def begin(self, outcome: str, before: Sample, first: Sample, anchor_s: float) -> Shift | None:
        """None if it cannot begin with `first`, or cannot be judged against this before."""
        if outcome not in first.counts or (self.needs_a_before and not before.total):
            return None
        return Shift(outcome, first.window_ns, before.counts.get(outcome, 0.0), before.total)

    def shows(self, shift: Shift, share: Share) -> bool:
        """Whether one window's share looks like the change."""
        usual, settings = shift.before.rate, self.settings
        return share.rate >= max(usual * settings.error_factor, usual + settings.error_rate)

    def matters(self, shift: Shift) -> bool:
        """Whether the whole effect is large enough to care about, however certain it is."""
        return self.shows(shift, shift.after)

    def score(self, shift: Shift) -> float:
        return self.weight * rise_score(shift.before, shift.after)

    def windows_needed(self, shift: Shift) -> int:
        return self.settings.min_windows

    def stands_alone(self, shift: Shift) -> bool:
        """Whether it is a fault even though too little came before it."""
        return shift.usual_total >= _A_FLOOD

    def is_faint(self, shift: Shift, latest: Sample) -> bool:
        """Whether it is real, but too small to be an incident in itself."""
        return False


class SpanErrorRule(Rule):
    """Also knows that to fail is bad, with no baseline, and from one that was already high."""

    needs_a_before: ClassVar = False

    def shows(self, shift: Shift, share: Share) -> bool:
        least = max(shift.before.rate * _FAINT_FACTOR, self.settings.faint_error_rate)
        return self._is_plain(shift, share) or (shift.usual_total > 0 and share.rate >= least)

    def _is_plain(self, shift: Shift, share: Share) -> bool:
        halfway_to_all = (1 + shift.before.rate) / 2 + self.settings.error_rate
        return share.rate >= halfway_to_all or super().shows(shift, share)

    def is_faint(self, shift: Shift, latest: Sample) -> bool:
        # After hours of few failures, an outage would take long to move the average.
        now = Share(sum(shift.events_in(latest).values()), latest.total)
        is_worse = now.events >= _ENOUGH_EVENTS and now.rate >= 2 * self.settings.error_rate
        return not (is_worse or self._is_plain(shift, shift.after))

    def score(self, shift: Shift) -> float:
        # With no before, a service is held to the error rate that would be tolerated.
        tolerated = Share(shift.total * self.settings.error_rate, shift.total)
        return rise_score(shift.before if shift.usual_total else tolerated, shift.after)

    def stands_alone(self, shift: Shift) -> bool:
        return shift.after.rate >= self.settings.outage_rate or super().stands_alone(shift)


class LogErrorRule(Rule):
    """An error that was never logged before counts however much else is logged."""

    def shows(self, shift: Shift, share: Share) -> bool:
        return _is_new(shift) or super().shows(shift, share)

    def matters(self, shift: Shift) -> bool:
        many = shift.after.events >= _ENOUGH_EVENTS
        if not many and shift.last_ns - shift.since_ns > HOUR // 2:
            return False  # a few stragglers in a log that says little
        return (_is_new(shift) and many) or super().shows(shift, shift.after)

    def windows_needed(self, shift: Shift) -> int:
        # A process that floods its log and dies gets no second window.
        return 1 if shift.after.events >= _A_FLOOD else self.settings.min_windows


def _is_new(shift: Shift) -> bool:
    return shift.usual_events < 0.5


class BurstRule(LogErrorRule):
    """For a log of little but errors, where the population is time: ten times as many."""

    def shows(self, shift: Shift, share: Share) -> bool:
        return share.events >= _ENOUGH_EVENTS and share.rate >= 10 * shift.before.rate

    def matters(self, shift: Shift) -> bool:
        return self.shows(shift, shift.after)


class SlowRule(Rule):
    """Durations. They are far above the usual median, or somewhat above it for a long time."""

    FAR: ClassVar = "far"
    SOMEWHAT: ClassVar = "somewhat"

    def may_show(self, sample: Sample) -> bool:
        return bool(sample.counts) and self._is_above_floor(max(sample.counts))

    def suspects(self, recent: list[Sample]) -> Iterable[str]:
        return self.FAR, self.SOMEWHAT

    def _is_above_floor(self, bucket: str) -> bool:
        return histogram.SECONDS[bucket] > self.settings.slow_floor_ms / 1000

    def begin(self, outcome: str, before: Sample, first: Sample, anchor_s: float) -> Shift | None:
        if not before.total or not self._is_above_floor(slowest := max(first.counts)):
            return None
        settings = self.settings
        usual_s = min(histogram.median(before.counts), anchor_s)
        factor = settings.slow_factor if outcome == self.FAR else settings.slower_factor
        limit_s = max(usual_s * factor, usual_s + settings.slow_floor_ms / 1000)
        if outcome == self.SOMEWHAT and limit_s >= usual_s * settings.slow_factor:
            return None  # the floor makes the two tests one
        if histogram.SECONDS[slowest] <= limit_s:
            return None
        slow = sum(histogram.above(before.counts, limit_s).values())
        return Shift(outcome, first.window_ns, slow, before.total, limit_s, usual_s)

    def shows(self, shift: Shift, share: Share) -> bool:
        usual, settings = shift.before.rate, self.settings
        if shift.outcome == self.SOMEWHAT:
            return share.rate >= usual + 2 * settings.slow_rise
        # One bad replica of many makes only a few requests slow.
        stands_out = share.rate >= max(10 * usual, usual + settings.error_rate)
        return stands_out or share.rate >= usual + settings.slow_rise

    def matters(self, shift: Shift) -> bool:
        after = shift.after
        if after.rate >= shift.before.rate + self.settings.slow_rise:
            return self.shows(shift, after)
        # A few slow spans are ordinary, unless they are very slow or all on one replica.
        very_slow = histogram.median(shift.bad) >= 8 * shift.limit_s or bool(shift.lone_instance)
        return after.events >= _ENOUGH_EVENTS and very_slow and self.shows(shift, after)

    def score(self, shift: Shift) -> float:
        how_slow = log(histogram.median(shift.bad) / shift.limit_s, 4)
        weight = 0.5 if shift.outcome == self.SOMEWHAT else min(3, max(1, how_slow))
        return weight * super().score(shift)

    def windows_needed(self, shift: Shift) -> int:
        return self.settings.min_windows * (3 if shift.outcome == self.SOMEWHAT else 1)
