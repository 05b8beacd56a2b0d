"""Where the line, baseline and onset of a chart go, in the units of its SVG."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor, isfinite, log10
from statistics import median
from typing import NamedTuple

from rootward.console.pages.words import Json, clock, quantity, seconds

_GAP_STEPS = 4  # with no point for this many usual steps, the line is broken
_MOST_HINTS = 40
_ROUND = (1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0)


class Frame(NamedTuple):
    """The whole picture, and within it the sides of the area that holds the line."""

    width: int
    height: int
    left: int
    right: int
    top: int
    bottom: int


TILE = Frame(360, 150, 62, 352, 18, 128)
INSET = Frame(560, 112, 62, 552, 18, 90)


class Mark(NamedTuple):
    at: float
    text: str


class Hint(NamedTuple):
    """What a pointer over this stretch is told."""

    x: float
    width: float
    text: str


class Plot(NamedTuple):
    line: str
    levels: list[Mark]
    times: tuple[str, str]
    baseline: Mark | None
    onset: Mark | None
    hints: list[Hint]
    peak: str
    last: str


class _Point(NamedTuple):
    second: float
    value: float
    time: str


def plot(chart: Json, frame: Frame) -> Plot | None:
    """None if there is nothing to draw."""
    unit, baseline, onset = chart["unit"], chart["baseline"], chart["onset"]
    points = sorted(
        _Point(seconds(time), value, time)
        for time, value in chart["points"]
        if value is not None and isfinite(value)
    )
    if not points:
        return None
    values = [one.value for one in points]
    reach = [0, baseline or 0, *values]
    low, high = 0 - _round_up(-min(reach), unit), _round_up(max(reach), unit)
    high = high if high > low else 1
    times = sorted([points[0].time, points[-1].time, onset or points[0].time], key=seconds)
    first, span = seconds(times[0]), seconds(times[-1]) - seconds(times[0]) or 1

    def x(second: float) -> float:
        return round(frame.left + (frame.right - frame.left) * (second - first) / span, 1)

    def level(value: float) -> Mark:
        y = frame.bottom - (frame.bottom - frame.top) * (value - low) / (high - low)
        return Mark(round(y, 1), quantity(value, unit))

    runs = [[f"{x(one.second)} {level(one.value).at}" for one in run] for run in _runs(points)]
    size = ceil(len(points) / _MOST_HINTS)
    peaks = [
        max(points[at : at + size], key=lambda one: one.value) for at in range(0, len(points), size)
    ]
    edges = [
        frame.left,
        *(x((one.second + other.second) / 2) for one, other in pairwise(peaks)),
        frame.right,
    ]
    return Plot(
        # A step of no length shows a lone point as a dot.
        line="".join(f"M{'L'.join(run)}h0" for run in runs),
        levels=[level(low), level((low + high) / 2), level(high)],
        times=(clock(times[0]), clock(times[-1])),
        baseline=None if baseline is None else level(baseline),
        onset=Mark(x(seconds(onset)), clock(onset)) if onset else None,
        hints=[
            Hint(left, round(right - left, 1), f"{clock(one.time)}: {quantity(one.value, unit)}")
            for one, (left, right) in zip(peaks, pairwise(edges), strict=True)
        ],
        peak=quantity(max(values), unit),
        last=quantity(values[-1], unit),
    )


def _round_up(value: float, unit: str) -> float:
    """To a number whose half is round too."""
    if value < 1e-12:
        return 0
    scale: float = 1024 ** max(0, floor(log10(value) / log10(1024))) if unit == "bytes" else 1
    scale *= 10.0 ** floor(log10(value / scale))
    return next((step for step in _ROUND if step * scale >= value), 10.0) * scale


def _runs(points: Sequence[_Point]) -> list[list[_Point]]:
    steps = [later.second - earlier.second for earlier, later in pairwise(points)]
    runs, longest = [[points[0]]], _GAP_STEPS * median(steps or [0])
    for point, step in zip(points[1:], steps, strict=True):
        if step > longest:
            runs.append([])
        runs[-1].append(point)
    return runs
