"""Chooses an incident's charts, and turns window figures into their points."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

from rootward.analysis.trends import ERROR_LOGS, ERROR_SHARE, P95, REQUESTS, standard
from rootward.events.incidents import EntityKind, Incident, Trend
from rootward.times import SECOND

MOST_CHARTS, MOST_POINTS = 8, 180
_BEFORE_NS, _AFTER_NS = 600 * SECOND, 120 * SECOND
_FOR_EACH_CAUSE = (3, 1, 1)  # of its evidence
_COUNTS = (REQUESTS, ERROR_LOGS)
_FAILURES = (ERROR_SHARE, ERROR_LOGS)

Period = tuple[int, int]


class Wanted(NamedTuple):
    trend: Trend
    onset_ns: int


class Chart(NamedTuple):
    trend: Trend
    points: list[tuple[int, float]]
    baseline: float | None
    onset_ns: int


def wanted_for(incident: Incident) -> list[Wanted]:
    """The first cause's evidence, then what users see, that cause's own requests, and the rest."""

    def usual(service: str, *series: str) -> list[Wanted]:
        return [Wanted(standard(service, one), incident.began_ns) for one in series if service]

    shown = [
        [Wanted(e.trend, e.since_ns or incident.began_ns) for e in cause.evidence if e.trend][:most]
        for cause, most in zip(incident.causes, _FOR_EACH_CAUSE, strict=False)
    ]
    first = (one.entity for one in incident.causes[:1])
    blamed = next((one.name for one in first if one.kind is EntityKind.SERVICE), "")
    entries = [branch.path[0] for branch in incident.fault_tree if branch.path]
    entry = next(iter([*entries, *incident.affected]), "")
    found: dict[tuple[str, str], Wanted] = {}
    for one in (
        *(one for some in shown[:1] for one in some),
        *usual(entry, ERROR_SHARE, P95),
        *usual(blamed, ERROR_SHARE, P95, ERROR_LOGS),
        *usual(entry, REQUESTS),
        *(one for some in shown[1:] for one in some),
        *usual(blamed, REQUESTS),
    ):
        found.setdefault((one.trend.service, one.trend.series), one)
    return list(found.values())


def period_of(incident: Incident, through_ns: int) -> Period:
    """What was slow to show, as in hourly data, needs a longer look back."""
    onset_ns = min(incident.began_ns, incident.opened_ns)
    since_ns = max(0, onset_ns - max(_BEFORE_NS, 4 * (incident.opened_ns - onset_ns)))
    if incident.resolved_ns is None:
        return since_ns, through_ns
    return since_ns, min(through_ns, incident.resolved_ns + _AFTER_NS)


def chart_of(
    wanted: Wanted, figures: Mapping[int, float], read: Sequence[Period], window_ns: int
) -> Chart | None:
    """`figures` are by window, and are all that there are within the periods `read`."""
    trend, onset_ns = wanted
    has_failures = any(value for at_ns, value in figures.items() if at_ns + window_ns > onset_ns)
    if not figures or (trend.series in _FAILURES and not has_failures):
        return None
    since_ns, until_ns = min(figures), read[-1][1]
    step_ns = window_ns * max(1, -((since_ns - until_ns) // (window_ns * (MOST_POINTS - 1))))
    steps = defaultdict(list)
    for time_ns, value in figures.items():
        steps[time_ns - time_ns % step_ns].append(value)
    if trend.series in _COUNTS:  # a window with nothing to count has no figure
        covered = _covered(read, since_ns, step_ns, window_ns)
        points = [(at_ns, sum(steps[at_ns]) * SECOND / ns) for at_ns, ns in covered]
    else:
        points = [(at_ns, fmean(values)) for at_ns, values in sorted(steps.items())]
    before = [value for at_ns, value in points if at_ns + step_ns <= onset_ns]
    baseline = trend.baseline
    if baseline is None and before:
        # The median forgets an earlier fault, but is 0 for a rate of less than one a window.
        baseline = fmean(before) if trend.series == REQUESTS else median(before)
    return Chart(trend, points, baseline, onset_ns)


def _covered(
    read: Sequence[Period], since_ns: int, step_ns: int, window_ns: int
) -> Iterator[tuple[int, int]]:
    """The start of each step, and how long the windows are that begin in it and were read."""
    windows = [(-(-max(start, since_ns) // window_ns), -(-end // window_ns)) for start, end in read]
    for at_ns in range(since_ns - since_ns % step_ns, read[-1][1], step_ns):
        first, after = at_ns // window_ns, (at_ns + step_ns) // window_ns
        if count := sum(max(0, min(after, end) - max(first, start)) for start, end in windows):
            yield at_ns, count * window_ns
