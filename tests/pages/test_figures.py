"""The layout of maps and charts."""

import random
import re
from itertools import combinations

import pytest

from rootward.console.pages import chart_layout, words
from rootward.console.pages.chart_layout import TILE
from rootward.console.pages.map_layout import BOX_HEIGHT, MOST_BOXES, lay_out


def graph_of(calls, alone=()):
    names = sorted({*alone, *(name for call in calls for name in call)})
    figures = {"rate": 12.5, "error_rate": 0.25, "p95_s": 0.04, "external": False}
    return {
        "services": [{"name": name, **figures} for name in names],
        "calls": [{"caller": caller, "callee": callee} for caller, callee in calls],
    }


def tangle(seed, size):
    """With cycles, calls of a service to itself, and services that call nothing."""
    chance = random.Random(seed)
    names = [f"service-{number}" + "x" * chance.randrange(40) for number in range(size)]
    return graph_of({tuple(chance.choices(names, k=2)) for _ in range(size * 3 // 2)}, names)


def level_stretches(line):
    """Each as y, left and right. Between them a line only bends, in the gap between two columns."""
    x = y = 0
    for command, numbers in re.findall(r"([MHC])([^MHC]+)", line):
        *_, last = values = list(map(int, numbers.split()))
        if command == "H":
            yield y, x, last
        x, y = (last, y) if command == "H" else values[-2:]


@pytest.mark.parametrize(("seed", "size"), [(1, 0), (2, 1), (3, 5), (4, 20), (5, 45), (6, 80)])
def test_no_box_is_covered_by_another_or_crossed_by_a_call(seed, size):
    graph = tangle(seed, size)
    drawn = lay_out(graph, [])
    assert len(drawn.boxes) == size
    assert len(drawn.arrows) == sum(one["caller"] != one["callee"] for one in graph["calls"])
    for one, other in combinations(drawn.boxes, 2):
        is_beside = one.x + one.width < other.x or other.x + other.width < one.x
        assert is_beside or abs(one.y - other.y) > BOX_HEIGHT
    stretches = [one for arrow in drawn.arrows for one in level_stretches(arrow.line)]
    for box in drawn.boxes:
        assert 0 < box.x < drawn.width - box.width and 0 < box.y < drawn.height - BOX_HEIGHT
        for y, left, right in stretches:
            is_level = box.y <= y <= box.y + BOX_HEIGHT
            assert not (is_level and left < box.x + box.width and right > box.x)


def test_a_tree_is_drawn_without_crossings_and_the_same_whatever_its_order():
    names = random.Random(1).sample(range(1000), 45)
    calls = [(f"s{names[(at - 1) // 4]}", f"s{names[at]}") for at in range(1, 45)]
    drawn = lay_out(graph_of(calls), [])
    assert drawn == lay_out(graph_of(calls[::-1]), [])
    box = {one.service["name"]: one for one in drawn.boxes}
    assert all(box[caller].x < box[callee].x for caller, callee in calls)
    for (a, b), (c, d) in combinations(calls, 2):
        assert box[a].x != box[c].x or (box[a].y - box[c].y) * (box[b].y - box[d].y) >= 0


def test_the_fault_is_marked_along_its_path_to_the_first_cause():
    incident = {
        "causes": [{"entity": {"kind": "service", "name": name}} for name in ("db", "cache")],
        "affected": ["web", "api"],
        "fault_tree": [{"path": ["web", "cache"]}, {"path": ["web", "api", "db"]}],
    }
    calls = [("web", "api"), ("api", "db"), ("web", "cache"), ("db", "api")]
    drawn = lay_out(graph_of(calls), [incident])
    roles = {box.label: box.role for box in drawn.boxes}
    assert roles == {"web": "affected", "api": "affected", "db": "cause", "cache": ""}
    faulty = {tuple(arrow.call.values()) for arrow in drawn.arrows if arrow.is_faulty}
    assert faulty == {("web", "api"), ("api", "db")}


def test_a_huge_map_keeps_the_cause_however_quiet_it_is():
    graph = tangle(7, MOST_BOXES + 50)
    quiet = graph["services"][-1]
    quiet["rate"] = None
    cause = {"entity": {"kind": "service", "name": quiet["name"]}}
    drawn = lay_out(graph, [{"causes": [cause], "affected": [], "fault_tree": []}])
    assert len(drawn.boxes) == MOST_BOXES
    assert [box.service for box in drawn.boxes if box.role] == [quiet]


def time(second):
    return f"2026-01-05T10:{second // 60:02}:{second % 60:02}Z"


def plot(values, baseline=None, onset=None, unit="s"):
    points = [[time(second), value] for second, value in values.items()]
    return chart_layout.plot(
        {"unit": unit, "points": points, "baseline": baseline, "onset": onset}, TILE
    )


def test_a_chart_is_to_scale_and_breaks_its_line_where_data_is_missing():
    drawn = plot({0: 0.1, 10: 0.1, 20: 0.4, 90: 0.4, 100: 0.2}, 0.1, time(50))
    assert [level.text for level in drawn.levels] == ["0 s", "200 ms", "400 ms"]
    assert drawn.onset == ((TILE.left + TILE.right) / 2, "10:00:50")
    assert drawn.baseline.at == (drawn.levels[0].at + drawn.levels[1].at) / 2
    assert drawn.line.startswith(f"M{TILE.left:.1f} {drawn.baseline.at}L")
    assert drawn.line.count("M") == 2
    assert (drawn.peak, drawn.last) == ("400 ms", "200 ms")


@pytest.mark.parametrize("unit", ["s", "share", "bytes", ""])
@pytest.mark.parametrize("values", [[0], [5, 5], [-3, 2], [-1, -7], [1e-30], [1e300, float("nan")]])
def test_any_values_stay_within_the_frame(values, unit):
    drawn = plot(dict(enumerate(values)), 9, time(600), unit)
    points = re.findall(r"[ML]([\d.-]+) ([\d.-]+)", drawn.line)
    assert points
    for x, y in [*points, (drawn.onset.at, drawn.baseline.at)]:
        assert TILE.left <= float(x) <= TILE.right
        assert TILE.top <= float(y) <= TILE.bottom
    assert plot({}) is None


@pytest.mark.parametrize(
    ("value", "unit", "said"),
    [
        (0.00047, "s", "0.47 ms"),
        (0.29, "share", "29%"),
        (3 * 2**20, "bytes", "3 MiB"),
        (12345.6, "1/s", "12,346/s"),
    ],
)
def test_a_quantity_is_short(value, unit, said):
    assert words.quantity(value, unit) == said
