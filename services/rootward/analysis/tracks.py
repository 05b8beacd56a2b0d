"""Follows how one population's outcomes are distributed, and finds when that changed.

The population is, say, an operation's spans, and the outcomes their durations or their errors.
Recent windows are kept apart, so that each can be tried as the start of a change. Older ones
fold into a baseline that decays exponentially, unless they belong to a confirmed change.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import log
from typing import Protocol

from rootward.analysis import histogram
from rootward.analysis.shares import Share, rise_score
from rootward.settings.model import DetectionSettings
from rootward.times import nanoseconds

SLOW = "slow"
_MIN_RECENT = 6  # with little traffic, look further back than scan_s
_MAX_OUTCOMES = 200
# Recovery counts once the fault, had it gone on, would have shown this many more times.
_MISSED_EVENTS = 5


@dataclass
class Sample:
    """A population in one window. `examples` holds a trace id for each outcome."""

    window_ns: int
    total: float = 0.0
    counts: dict[str, float] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)

    def count(self, outcome: str, number: float, example: str = "") -> None:
        self.counts[outcome] = self.counts.get(outcome, 0.0) + number
        if example:
            self.examples[outcome] = min(example, self.examples.get(outcome, example))

    def add(self, other: "Sample") -> None:
        self.total += other.total
        for outcome, number in other.counts.items():
            self.count(outcome, number)


@dataclass
class Shift:
    """An outcome that has been more common since `since_ns`.

    For durations, `limit_s` is what counts as slow, and `bad` is the histogram above it.
    """

    outcome: str
    since_ns: int
    usual_events: float
    usual_total: float
    limit_s: float = 0.0
    usual_s: float = 0.0
    bad: dict[str, float] = field(default_factory=dict)
    total: float = 0.0
    bad_windows: int = 0
    example: str = ""
    streak: int = 0
    confirmed: bool = False
    calm_windows: int = 0
    calm_total: float = 0.0

    @property
    def before(self) -> Share:
        return Share(self.usual_events, self.usual_total)

    @property
    def after(self) -> Share:
        return Share(sum(self.bad.values()), self.total)

    def events_in(self, sample: Sample) -> dict[str, float]:
        if self.outcome == SLOW:
            return histogram.above(sample.counts, self.limit_s)
        return {self.outcome: sample.counts[self.outcome]} if self.outcome in sample.counts else {}

    def extend(self, sample: Sample, rule: "Rule") -> None:
        events = self.events_in(sample)
        self.total += sample.total
        for outcome, number in events.items():
            self.bad[outcome] = self.bad.get(outcome, 0.0) + number
        if events and rule.matters(self.before, Share(sum(events.values()), sample.total)):
            self.bad_windows += 1
            self.example = self.example or sample.examples.get(max(events), "")


class Rule(Protocol):
    def suspects(self, recent: list[Sample]) -> Iterable[str]:
        """The outcomes worth testing."""

    def begin(self, outcome: str, before: Sample, since_ns: int) -> Shift: ...

    def matters(self, before: Share, after: Share) -> bool:
        """Whether the effect is large enough to care about, however certain it is."""

    def score(self, shift: Shift) -> float: ...


@dataclass(frozen=True)
class SlowRule:
    """More of the durations are far above the usual median."""

    settings: DetectionSettings
    weight: float = 1.0

    def suspects(self, recent: list[Sample]) -> Iterable[str]:
        floor_s = self.settings.slow_floor_ms / 1000
        slow = any(histogram.SECONDS[max(sample.counts)] > floor_s for sample in recent)
        return [SLOW] if slow else []

    def begin(self, outcome: str, before: Sample, since_ns: int) -> Shift:
        usual_s, settings = histogram.median(before.counts), self.settings
        limit_s = max(usual_s * settings.slow_factor, usual_s + settings.slow_floor_ms / 1000)
        slow = sum(histogram.above(before.counts, limit_s).values())
        return Shift(outcome, since_ns, slow, before.total, limit_s, usual_s)

    def matters(self, before: Share, after: Share) -> bool:
        return after.rate >= before.rate + self.settings.slow_rise

    def score(self, shift: Shift) -> float:
        how_slow = log(histogram.median(shift.bad) / shift.limit_s, 4)
        return self.weight * rise_score(shift.before, shift.after) * min(3, max(1, how_slow))


@dataclass(frozen=True)
class ErrorRule:
    """One kind of error is a much larger share than it was."""

    settings: DetectionSettings

    def suspects(self, recent: list[Sample]) -> Iterable[str]:
        return sorted({outcome for sample in recent for outcome in sample.counts})

    def begin(self, outcome: str, before: Sample, since_ns: int) -> Shift:
        return Shift(outcome, since_ns, before.counts.get(outcome, 0.0), before.total)

    def matters(self, before: Share, after: Share) -> bool:
        settings = self.settings
        least = max(before.rate * settings.error_factor, before.rate + settings.error_rate)
        return after.rate >= min(least, (1 + before.rate) / 2 + settings.error_rate)

    def score(self, shift: Shift) -> float:
        # With no before, a service is held to the error rate that would be tolerated.
        tolerated = Share(shift.total * self.settings.error_rate, shift.total)
        return rise_score(shift.before if shift.usual_total else tolerated, shift.after)


@dataclass
class Track:
    """`settled` is the baseline; its `window_ns` is the last window folded in."""

    last_ns: int
    settled: Sample
    recent: list[Sample] = field(default_factory=list)
    shifts: dict[str, Shift] = field(default_factory=dict)

    def observe(
        self, sample: Sample, rule: Rule, settings: DetectionSettings, warm_ns: int
    ) -> None:
        """A change that began before `warm_ns` is confirmed only if it is an outage."""
        self.last_ns = sample.window_ns
        self.recent.append(sample)
        standing = {
            outcome: shift
            for outcome, shift in self.shifts.items()
            if shift.confirmed and self._still_stands(shift, sample, rule, settings)
        }
        self._settle(standing, settings)
        found = {}
        for outcome in rule.suspects(self.recent):
            if outcome not in standing and (shift := self._best_shift(outcome, rule, settings)):
                _weigh(shift, self.shifts.get(outcome), rule, settings, warm_ns)
                found[outcome] = shift
        self.shifts = standing | found

    def _still_stands(
        self, shift: Shift, sample: Sample, rule: Rule, settings: DetectionSettings
    ) -> bool:
        excess = shift.after.rate - shift.before.rate
        rate = sum(shift.events_in(sample).values()) / sample.total
        if rate > shift.before.rate + min(excess / 3, settings.slow_rise / 2):
            shift.total += shift.calm_total
            shift.calm_windows, shift.calm_total = 0, 0.0
            shift.extend(sample, rule)
        else:
            shift.calm_windows += 1
            shift.calm_total += sample.total
        if sample.window_ns - shift.since_ns > nanoseconds(settings.relearn_after_s):
            self.settled = Sample(sample.window_ns)
            for kept in self.recent:
                self.settled.add(kept)
        elif (
            shift.calm_windows < settings.min_windows or shift.calm_total * excess < _MISSED_EVENTS
        ):
            return True
        self.recent = [kept for kept in self.recent if kept.window_ns < shift.since_ns]
        return False

    def _settle(self, standing: Mapping[str, Shift], settings: DetectionSettings) -> None:
        oldest_ns = self.last_ns - nanoseconds(settings.scan_s)
        while len(self.recent) > _MIN_RECENT and self.recent[0].window_ns <= oldest_ns:
            sample, settled = self.recent.pop(0), self.settled
            if any(sample.window_ns >= shift.since_ns for shift in standing.values()):
                continue
            # A gap in the data ages the baseline no more than one scan does.
            age_ns = min(sample.window_ns - settled.window_ns, nanoseconds(settings.scan_s))
            kept = 0.5 ** (max(age_ns, 0) / nanoseconds(settings.baseline_half_life_s))
            common = sorted(settled.counts.items(), key=lambda item: -item[1])[:_MAX_OUTCOMES]
            counts = {outcome: number * kept for outcome, number in common}
            self.settled = Sample(sample.window_ns, settled.total * kept, counts)
            self.settled.add(sample)

    def _best_shift(self, outcome: str, rule: Rule, settings: DetectionSettings) -> Shift | None:
        shifts = [
            shift
            for shift in self._candidates(outcome, rule)
            if shift.after.events >= settings.min_windows
            and rule.matters(shift.before, shift.after)
        ]
        return max(shifts, key=rule.score, default=None)

    def _candidates(self, outcome: str, rule: Rule) -> Iterator[Shift]:
        before = Sample(0)
        before.add(self.settled)
        for position, first in enumerate(self.recent):
            if outcome in first.counts or (outcome == SLOW and before.total):
                shift = rule.begin(outcome, before, first.window_ns)
                shift.extend(first, rule)
                if shift.bad_windows:
                    for later in self.recent[position + 1 :]:
                        shift.extend(later, rule)
                    yield shift
            before.add(first)


def _weigh(
    shift: Shift, previous: Shift | None, rule: Rule, settings: DetectionSettings, warm_ns: int
) -> None:
    if rule.score(shift) >= settings.open_score:
        shift.streak = 1 + (previous.streak if previous else 0)
    has_baseline = shift.usual_total > 0 and shift.since_ns >= warm_ns
    is_outage = shift.outcome != SLOW and shift.after.rate >= settings.outage_rate
    lasted = min(shift.streak, shift.bad_windows) >= settings.min_windows
    shift.confirmed = lasted and (has_baseline or is_outage)
