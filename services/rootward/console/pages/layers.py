"""Arranges a directed graph in columns, callers first, with few crossings (after Sugiyama)."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from math import inf
from statistics import fmean
from typing import NamedTuple

Call = tuple[str, str]
_SWEEPS = 8


class Slot(NamedTuple):
    """A service, or the lane in which its calls pass through a column on their way."""

    name: str
    column: int
    is_lane: bool = False


class Layers(NamedTuple):
    columns: list[list[Slot]]
    routes: dict[Call, list[Slot]]  # from left to right, even if the call goes the other way
    middles: dict[Slot, float]  # how far down each is


Neighbours = Mapping[Slot, Sequence[Slot]]


def arrange(calls: Iterable[Call], box: float, lane: float) -> Layers:
    """`box` and `lane` are the heights that each needs. No call may be to the caller itself."""
    calls = sorted(set(calls))
    column = _columns_of(calls)
    routes = {}
    for call in calls:
        left, right = sorted(call, key=column.__getitem__)
        lanes = [Slot(left, at, True) for at in range(column[left] + 1, column[right])]
        routes[call] = [Slot(left, column[left]), *lanes, Slot(right, column[right])]
    links = sorted({link for route in routes.values() for link in pairwise(route)})
    before: dict[Slot, list[Slot]] = {slot: [] for link in links for slot in link}
    after: dict[Slot, list[Slot]] = {slot: [] for slot in before}
    for start, end in links:
        after[start].append(end)
        before[end].append(start)
    count = max(column.values(), default=-1) + 1
    columns = _ordered(
        [[one for one in before if one.column == at] for at in range(count)], before, after
    )
    heights = {slot: lane if slot.is_lane else box for slot in before}
    return Layers(columns, routes, _middles(columns, before, after, heights))


def _columns_of(calls: Sequence[Call]) -> dict[str, int]:
    """A cycle is cut at the service that those already placed call most."""
    callers: dict[str, set[str]] = {name: set() for call in calls for name in call}
    for caller, callee in calls:
        callers[callee].add(caller)
    column: dict[str, int] = {}
    waiting = {name: set(above) for name, above in callers.items()}
    while waiting:
        ready = [name for name, above in waiting.items() if not above]
        ready = ready or [max(waiting, key=lambda name: len(callers[name] - waiting[name]))]
        for name in ready:
            column[name] = 1 + max(
                (column[one] for one in callers[name] if one in column), default=-1
            )
            del waiting[name]
        for above in waiting.values():
            above.difference_update(ready)
    return column


def _ordered(columns: list[list[Slot]], before: Neighbours, after: Neighbours) -> list[list[Slot]]:
    rank = {slot: at for slots in columns for at, slot in enumerate(slots)}
    attempts = []
    for sweep in range(_SWEEPS):
        near = after if sweep % 2 else before
        for slots in reversed(columns) if sweep % 2 else columns:
            pull = {one: fmean(rank[other] for other in near[one] or [one]) for one in slots}
            slots.sort(key=pull.__getitem__)
            rank.update((slot, at) for at, slot in enumerate(slots))
        attempts.append((_crossings(columns, after, rank), [list(slots) for slots in columns]))
    return min(attempts)[1]


def _crossings(columns: list[list[Slot]], after: Neighbours, rank: Mapping[Slot, int]) -> int:
    """Counts, for each link, those from higher up that end lower down."""
    total = 0
    for slots in columns:
        ends: list[int] = []
        for slot in slots:
            own = [rank[end] for end in after[slot]]
            total += sum(len(ends) - bisect_right(ends, end) for end in own)
            ends = sorted(ends + own)
    return total


def _middles(
    columns: list[list[Slot]], before: Neighbours, after: Neighbours, heights: Mapping[Slot, float]
) -> dict[Slot, float]:
    middles: dict[Slot, float] = {}
    for slots in columns:
        middles.update(_spread(slots, [0.0] * len(slots), heights))
    # Held within the fullest column's height, or the map would stretch to straighten its lines.
    half = max((sum(heights[one] for one in slots) for slots in columns), default=0) / 2
    for sweep in range(_SWEEPS):
        for slots in reversed(columns) if sweep % 2 else columns:
            wanted = [fmean(middles[near] for near in (*before[one], *after[one])) for one in slots]
            middles.update(_spread(slots, wanted, heights, half))
    top = min((middle - heights[slot] / 2 for slot, middle in middles.items()), default=0)
    return {slot: middle - top for slot, middle in middles.items()}


def _spread(
    slots: Sequence[Slot], wanted: Sequence[float], heights: Mapping[Slot, float], half: float = inf
) -> Iterable[tuple[Slot, float]]:
    """As near to where they want to be as their order allows: those that collide move together."""
    offsets, depth = [], 0.0
    for slot in slots:
        offsets.append(depth + heights[slot] / 2)
        depth += heights[slot]
    groups: list[list[float]] = []
    for middle, offset in zip(wanted, offsets, strict=True):
        groups.append([middle - offset])
        while len(groups) > 1 and fmean(groups[-2]) > fmean(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    shifts = [min(max(fmean(group), -half), half - depth) for group in groups for _ in group]
    return zip(slots, map(sum, zip(shifts, offsets, strict=True)), strict=True)
