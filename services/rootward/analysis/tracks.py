"""Follows how one population's outcomes are distributed, and finds when that changed.

Recent windows are kept apart, so that each can be tried as the start of a change. Older ones
fold into a baseline that decays exponentially, unless they belong to a change.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf

from rootward.analysis import histogram
from rootward.analysis.rules import Rule
from rootward.analysis.samples import Sample, Shift
from rootward.analysis.shares import Share
from rootward.settings.model import DetectionSettings
from rootward.times import DAY, HOUR, nanoseconds

_MIN_RECENT = 6  # with little traffic, look further back than scan_s
_MAX_RECENT = 30  # while a change is gathering evidence
_MAX_OUTCOMES = 500
# Recovery counts once the fault, had it gone on, would have shown this many more times.
_MISSED_EVENTS = 5
_LULL_WINDOWS = 6
_ALREADY_USUAL = 0.9  # a share that cannot rise enough to matter
_ANCHOR_EVENTS = 50
_ANCHOR_DOUBLES_NS = 2 * HOUR


@dataclass(slots=True)
class Track:
    """`settled` is the baseline, and its `window_ns` the last window folded in.

    `anchor_s` is its median duration, but rises only slowly, so that a drift still stands out.
    """

    last_ns: int
    settled: Sample
    anchor_s: float = inf
    recent: list[Sample] = field(default_factory=list)
    shifts: dict[str, Shift] = field(default_factory=dict)

    def observe(self, sample: Sample, rule: Rule, warm_ns: int) -> None:
        """A change that began before `warm_ns` is believed only if it stands alone and lasts."""
        if self.shifts and sample.window_ns >= self.expires_ns(rule.settings):
            self.give_up()
        self.last_ns = sample.window_ns
        self.recent.append(sample)
        shifts: dict[str, Shift] = {}
        for outcome, old in self.shifts.items():
            if old.confirmed and self._still_stands(old, sample, rule):
                shifts[outcome] = old
        self._settle(shifts, rule.settings)
        if not self.shifts and not rule.may_show(sample):
            return  # as most windows do: one that shows nothing cannot make a change stand out
        for outcome in rule.suspects(self.recent):
            if outcome not in shifts and (shift := self._best_shift(outcome, rule)):
                shift.confirmed = _is_confirmed(shift, rule, warm_ns)
                shifts[outcome] = self._after_last_lull(shift, rule) if shift.confirmed else shift
        self.shifts = shifts

    @property
    def interval_ns(self) -> int:
        """The usual time between its recent samples."""
        times = [sample.window_ns for sample in self.recent]
        gaps = sorted(later - earlier for earlier, later in pairwise(times))
        return gaps[(len(gaps) - 1) // 2] if gaps else 0

    def expires_ns(self, settings: DetectionSettings) -> int:
        """When its changes are no longer news, if no more samples come."""
        return self.last_ns + max(nanoseconds(settings.silence_s), 3 * self.interval_ns)

    def give_up(self) -> None:
        """Ends its changes without having seen a recovery."""
        for shift in self.shifts.values():
            if shift.confirmed:
                self._forget_samples_of(shift)
        self.shifts = {}

    def _forget_samples_of(self, shift: Shift) -> None:
        self.recent = [kept for kept in self.recent if kept.window_ns < shift.since_ns]

    def _still_stands(self, shift: Shift, sample: Sample, rule: Rule) -> bool:
        settings, events = rule.settings, shift.events_in(sample)
        excess = shift.after.rate - shift.before.rate
        rate = sum(events.values()) / sample.total
        if rate > shift.before.rate + max(0, min(excess / 3, settings.slow_rise / 2)):
            shift.total += shift.calm_total
            shift.calm_windows, shift.calm_total = 0, 0.0
            shift.extend(sample, events, is_bad=True)
        else:
            shift.calm_windows += 1
            shift.calm_total += sample.total
        missed = shift.calm_total * excess if excess > 0 else inf
        if sample.window_ns - shift.since_ns > nanoseconds(settings.relearn_after_s):
            self._accept(shift)
        elif shift.calm_windows < settings.min_windows or missed < _MISSED_EVENTS:
            return True
        self._forget_samples_of(shift)
        return False

    def _accept(self, shift: Shift) -> None:
        """Makes the change the new normal."""
        if shift.limit_s or not self.settled.total:
            self.settled, self.anchor_s = Sample(self.last_ns), inf
            for kept in self.recent:
                self.settled.add(kept)
        else:
            self.settled.counts[shift.outcome] = shift.after.rate * self.settled.total

    def _settle(self, standing: dict[str, Shift], settings: DetectionSettings) -> None:
        oldest_ns = self.last_ns - nanoseconds(settings.scan_s)
        if self.shifts and len(self.recent) <= _MAX_RECENT:
            growing = (one for one in self.shifts.values() if one.usual_total and not one.confirmed)
            oldest_ns = min([oldest_ns, *(shift.since_ns - 1 for shift in growing)])
        while self.recent and (
            self.recent[0].window_ns < self.last_ns - DAY
            or (len(self.recent) > _MIN_RECENT and self.recent[0].window_ns <= oldest_ns)
        ):
            sample = self.recent.pop(0)
            if not standing or all(sample.window_ns < one.since_ns for one in standing.values()):
                self._fold(sample, settings)

    def _fold(self, sample: Sample, settings: DetectionSettings) -> None:
        settled = self.settled
        # A gap in the data ages the baseline no more than one scan does.
        age_ns = max(0, min(sample.window_ns - settled.window_ns, nanoseconds(settings.scan_s)))
        kept = 0.5 ** (age_ns / nanoseconds(settings.baseline_half_life_s))
        counts: Iterable[tuple[str, float]] = settled.counts.items()
        if len(settled.counts) > _MAX_OUTCOMES:
            counts = sorted(counts, key=lambda item: (-item[1], item[0]))[:_MAX_OUTCOMES]
        if counts:
            settled.counts = {outcome: number * kept for outcome, number in counts}
        settled.window_ns, settled.total = sample.window_ns, settled.total * kept
        settled.add(sample)
        is_durations = next(iter(sample.counts), "") in histogram.SECONDS
        if is_durations and self.settled.total >= _ANCHOR_EVENTS:
            risen_s = self.anchor_s * 2 ** (age_ns / _ANCHOR_DOUBLES_NS)
            self.anchor_s = min(histogram.median(self.settled.counts), risen_s)

    def _best_shift(self, outcome: str, rule: Rule) -> Shift | None:
        if self._cannot_rise(outcome, rule):
            return None
        shifts = [
            shift
            for shift in self._candidates(outcome, rule)
            if shift.after.events >= rule.settings.min_windows and rule.matters(shift)
        ]
        return max(shifts, key=rule.score, default=None)

    def _after_last_lull(self, shift: Shift, rule: Rule) -> Shift:
        """An earlier blip helps to confirm a change, but must not date it before its cause."""
        excess = shift.after.rate - shift.before.rate
        since_ns, calm_windows, calm_total = shift.since_ns, 0, 0.0
        for sample in self._samples_from(shift.since_ns):
            if _shows(shift, sample, shift.events_in(sample), rule):
                if calm_windows >= _LULL_WINDOWS and calm_total * excess >= _MISSED_EVENTS:
                    since_ns = sample.window_ns
                calm_windows, calm_total = 0, 0.0
            else:
                calm_windows, calm_total = calm_windows + 1, calm_total + sample.total
        if since_ns == shift.since_ns:
            return shift
        usual = shift.usual_events, shift.usual_total, shift.limit_s, shift.usual_s
        later = Shift(shift.outcome, since_ns, *usual, confirmed=True)
        for sample in self._samples_from(since_ns):
            _extend(later, sample, rule)
        return later

    def _samples_from(self, since_ns: int) -> Iterator[Sample]:
        return (sample for sample in self.recent if sample.window_ns >= since_ns)

    def _cannot_rise(self, outcome: str, rule: Rule) -> bool:
        if self.settled.total:
            return self.settled.counts.get(outcome, 0) > _ALREADY_USUAL * self.settled.total
        is_all = (one.counts.get(outcome) == one.total for one in self.recent)
        return rule.needs_a_before and all(is_all)

    def _candidates(self, outcome: str, rule: Rule) -> Iterator[Shift]:
        before = Sample(0)
        before.add(self.settled)
        for position, first in enumerate(self.recent):
            shift = rule.begin(outcome, before, first, self.anchor_s)
            if shift and _extend(shift, first, rule):
                for later in self.recent[position + 1 :]:
                    _extend(shift, later, rule)
                yield shift
            before.add(first)


def _shows(shift: Shift, sample: Sample, events: dict[str, float], rule: Rule) -> bool:
    return bool(events) and rule.shows(shift, Share(sum(events.values()), sample.total))


def _extend(shift: Shift, sample: Sample, rule: Rule) -> bool:
    """Returns whether the sample looks like the change."""
    events = shift.events_in(sample)
    is_bad = _shows(shift, sample, events, rule)
    if is_bad or shift.bad_windows:
        shift.extend(sample, events, is_bad)
    return is_bad


def _is_confirmed(shift: Shift, rule: Rule, warm_ns: int) -> bool:
    settings, needed = rule.settings, rule.windows_needed(shift)
    if not (shift.usual_total and shift.since_ns >= warm_ns):
        if not rule.stands_alone(shift):
            return False
        needed = 2 * max(needed, settings.min_windows)
    return shift.bad_windows >= needed and rule.score(shift) >= settings.open_score
