"""Follows a metric in constant memory, as a few stretches that each keep one level."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import inf, isfinite, sqrt

from rootward.analysis.masking import pattern_id
from rootward.events.contexts import Finding, FindingKind, Place
from rootward.events.telemetry import Level, Metric, MetricKind
from rootward.times import iso, to_datetime

_MAX_STRETCHES = 64
_MAX_LEVELS = 5
_SETTLED = 3  # points that make a level; fewer are a spike
_MATERIAL = 0.25  # of the larger of two levels
_LARGEST = 1e100  # its square is still a float


@dataclass(slots=True)
class Stretch:
    """Consecutive points. `spread` is the sum of their squared distances from `mean`."""

    from_ns: int
    count: int
    mean: float
    spread: float = 0.0

    def joined(self, other: "Stretch") -> "Stretch":
        count = self.count + other.count
        mean = self.mean + (other.mean - self.mean) * other.count / count
        spread = self.spread + other.spread + _cost(self, other)
        return Stretch(min(self.from_ns, other.from_ns), count, mean, spread)


@dataclass(slots=True)
class Extent:
    """The points since the last report."""

    first_ns: int
    first: float
    last_ns: int
    last: float
    low: float
    high: float
    count: int = 0


@dataclass
class Course:
    """One series. `jitter` is the mean step between its `steps` pairs of successive values."""

    service: str
    name: str
    seen_ns: int = -1
    seen_total: float = 0.0
    seen_observations: float = 0.0
    previous: float = 0.0
    steps: int = -1
    jitter: float = 0.0
    stretches: list[Stretch] = field(default_factory=list)
    extent: Extent | None = None

    def add(self, point: Metric) -> None:
        value, time_ns = self._value_of(point), point.time_ns
        if value is None or not isfinite(value) or abs(value) > _LARGEST:
            return
        self.steps += 1
        if self.steps:
            self.jitter += (abs(value - self.previous) - self.jitter) / min(self.steps, 1000)
        self.previous = value
        extent = self.extent = self.extent or Extent(time_ns, value, time_ns, value, value, value)
        extent.count += 1
        extent.low, extent.high = min(extent.low, value), max(extent.high, value)
        if time_ns >= extent.last_ns:
            extent.last_ns, extent.last = time_ns, value
        elif time_ns < extent.first_ns:
            extent.first_ns, extent.first = time_ns, value
        new, stretches = Stretch(time_ns, 1, value), self.stretches
        if stretches and abs(value - stretches[-1].mean) <= abs(value) * _MATERIAL / 3:
            stretches[-1] = stretches[-1].joined(new)
        else:
            stretches.append(new)
        if len(stretches) > _MAX_STRETCHES:
            self.stretches = _reduced(stretches, _MAX_STRETCHES // 2)

    def _value_of(self, point: Metric) -> float | None:
        """A counter's rate, a histogram's mean, or the value itself."""
        total, observations = point.value, point.observations
        rise, calls = total - self.seen_total, observations - self.seen_observations
        seconds = (point.time_ns - self.seen_ns) / 1e9 if self.seen_ns >= 0 else 0.0
        self.seen_ns, self.seen_total, self.seen_observations = point.time_ns, total, observations
        if point.kind == MetricKind.COUNTER:
            return rise / seconds if seconds and rise / seconds >= 0 else None
        if point.kind == MetricKind.HISTOGRAM:
            return rise / calls if calls * seconds > 0 else None
        if point.kind == MetricKind.DELTA_HISTOGRAM:
            return total / observations if observations else None
        return total

    def report(self) -> Finding | None:
        """On the points since the last report, if any. The levels stay, as a baseline."""
        extent, self.extent = self.extent, None
        if extent is None:
            return None
        levels = self.stretches = _levels(self.stretches, self.jitter)
        moves = [(old, new) for old, new in pairwise(levels) if new.from_ns >= extent.first_ns]
        if self.steps < _SETTLED:
            moves = []
        one_day = to_datetime(extent.first_ns).date() == to_datetime(extent.last_ns).date()
        said = [
            f"{'rose' if new.mean > old.mean else 'fell'} {f'from {old.mean:.4g} ' * (not at)}"
            f"to {new.mean:.4g} at {_time(new.from_ns, one_day)}"
            for at, (old, new) in enumerate(moves)
        ]
        about = (
            f"range {extent.low:.4g} to {extent.high:.4g}, "
            f"first {extent.first:.4g}, last {extent.last:.4g}"
            if extent.low < extent.high
            else f"at {extent.low:.4g}"
        )
        text = f"{self.name} {', '.join(said)}; {about}" if moves else f"{self.name} {about}"
        first = Place(moves[0][1].from_ns if moves else extent.first_ns)
        kind = FindingKind.METRIC if moves else FindingKind.STEADY
        id, level = pattern_id(f"{self.service}\0{self.name}"), int(Level.INFO)
        last = Place(extent.last_ns)
        finding = Finding(
            id, kind, self.service, level, level, extent.count, first, last, self.name
        )
        return replace(finding, example=text, size=max(map(_size, moves), default=0.0))


def series_name(point: Metric) -> str:
    labels = ",".join(filter(None, [point.labels, point.instance or point.node]))
    measure = {
        MetricKind.COUNTER: " per second",
        MetricKind.HISTOGRAM: " mean",
        MetricKind.DELTA_HISTOGRAM: " mean",
    }.get(MetricKind(min(point.kind, MetricKind.DELTA_HISTOGRAM)), "")
    unit = f" ({point.unit})" if point.unit and f"({point.unit})" not in point.name else ""
    return f"{point.name}{f'{{{labels}}}' if labels else ''}{measure}{unit}"


def _time(time_ns: int, one_day: bool) -> str:
    return iso(time_ns)[11 if one_day else 5 : 19].replace("T", " ")


def _size(move: tuple[Stretch, Stretch]) -> float:
    """A spike counts for less than a level that stays."""
    old, new = move
    lasting = min(old.count, new.count)
    return abs(new.mean - old.mean) / (abs(new.mean) + abs(old.mean)) * lasting / (lasting + 2)


def _cost(one: Stretch, other: Stretch) -> float:
    """What joining them adds to the spread."""
    return (one.mean - other.mean) ** 2 * one.count * other.count / (one.count + other.count)


def _differ(one: Stretch, other: Stretch, jitter: float) -> bool:
    short, long = sorted((one, other), key=lambda stretch: stretch.count)
    noise = max(sqrt(long.spread / long.count), 0.8 * jitter)
    gap = abs(one.mean - other.mean)
    material = gap > _MATERIAL * max(abs(one.mean), abs(other.mean))
    return material and gap > noise * (3 if short.count >= _SETTLED else 6)


def _levels(stretches: list[Stretch], jitter: float) -> list[Stretch]:
    levels = _reduced(stretches, 1, jitter)
    while len(levels) > _MAX_LEVELS:
        levels = _reduced(_reduced(levels, len(levels) - 1), 1, jitter)
    return levels


def _reduced(stretches: list[Stretch], least: int, jitter: float | None = None) -> list[Stretch]:
    """Joins the most alike neighbours first; given `jitter`, only those that do not differ."""

    def cost(one: Stretch, other: Stretch) -> float:
        return inf if jitter is not None and _differ(one, other, jitter) else _cost(one, other)

    stretches = sorted(stretches, key=lambda stretch: stretch.from_ns)
    costs = [cost(*pair) for pair in pairwise(stretches)]
    while len(stretches) > least and (cheapest := min(costs)) < inf:
        at = costs.index(cheapest)
        stretches[at : at + 2] = [stretches[at].joined(stretches[at + 1])]
        del costs[at]
        for near in range(max(0, at - 1), min(at + 1, len(costs))):
            costs[near] = cost(stretches[near], stretches[near + 1])
    return stretches
