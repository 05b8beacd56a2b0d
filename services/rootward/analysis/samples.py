"""A population's outcomes in one window, and a change in how common one of them is.

The population is, say, an operation's spans, and the outcomes their durations or their errors.
"""

from dataclasses import dataclass, field

from rootward.analysis import histogram
from rootward.analysis.shares import Share

_MAX_INSTANCES = 100
_ENOUGH_TO_ACQUIT = 5


@dataclass(slots=True)
class Sample:
    """`examples` holds a trace id for each outcome. The `_by` fields split by instance."""

    window_ns: int
    total: float = 0.0
    counts: dict[str, float] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)
    total_by: dict[str, float] = field(default_factory=dict)
    counts_by: dict[str, dict[str, float]] = field(default_factory=dict)

    def grow(self, number: float, instance: str = "") -> None:
        self.total += number
        if instance:
            self.total_by[instance] = self.total_by.get(instance, 0.0) + number

    def count(self, outcome: str, number: float, example: str = "", instance: str = "") -> None:
        self.counts[outcome] = self.counts.get(outcome, 0.0) + number
        if example and example <= self.examples.get(outcome, example):
            self.examples[outcome] = example
        if instance:
            counts = self.counts_by.setdefault(outcome, {})
            counts[instance] = counts.get(instance, 0.0) + number

    def add(self, other: "Sample") -> None:
        self.total += other.total
        add_to(self.counts, other.counts)


def add_to(sums: dict[str, float], more: dict[str, float]) -> None:
    for key, number in more.items():
        sums[key] = sums.get(key, 0.0) + number


@dataclass(slots=True)
class Shift:
    """An outcome that was more common from `since_ns` to `last_ns`.

    For durations, `limit_s` is what counts as slow, and `bad` is the histogram above it.
    """

    outcome: str
    since_ns: int
    usual_events: float
    usual_total: float
    limit_s: float = 0.0
    usual_s: float = 0.0
    last_ns: int = 0
    bad: dict[str, float] = field(default_factory=dict)
    total: float = 0.0
    bad_by: dict[str, float] = field(default_factory=dict)
    total_by: dict[str, float] = field(default_factory=dict)
    bad_windows: int = 0
    example: str = ""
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
        if self.limit_s:
            return histogram.above(sample.counts, self.limit_s)
        return {self.outcome: sample.counts[self.outcome]} if self.outcome in sample.counts else {}

    def extend(self, sample: Sample, events: dict[str, float], is_bad: bool) -> None:
        self.total += sample.total
        add_to(self.bad, events)
        if len(self.total_by) < _MAX_INSTANCES:
            add_to(self.total_by, sample.total_by)
            for outcome in events:
                add_to(self.bad_by, sample.counts_by.get(outcome, {}))
        if is_bad:
            self.bad_windows, self.last_ns = self.bad_windows + 1, sample.window_ns
            self.example = self.example or sample.examples.get(max(events), "")

    @property
    def lone_instance(self) -> str:
        """The one instance that has the change, if others are seen not to."""
        if not self.bad_by:
            return ""
        worst = max(sorted(self.bad_by), key=self.bad_by.__getitem__)
        own = Share(self.bad_by[worst], self.total_by.get(worst, 0.0))
        rest = Share(
            sum(self.bad_by.values()) - own.events, sum(self.total_by.values()) - own.total
        )
        is_alone = rest.rate - self.before.rate < (own.rate - self.before.rate) / 5
        return worst if is_alone and rest.total * own.rate >= _ENOUGH_TO_ACQUIT else ""
