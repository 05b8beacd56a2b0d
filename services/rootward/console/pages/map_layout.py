"""Where each box and arrow of a service map goes, in pixels."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple
from unicodedata import east_asian_width

from rootward.console.pages.layers import Call, Slot, arrange
from rootward.console.pages.words import Json, quantity, visible

BOX_HEIGHT = 40
_ROW, _LANE, _GAP, _MARGIN, _PADDING = 54, 12, 52, 12, 10
# Of a monospace font at the sizes in console.css, so that no text needs measuring.
_NAME_LETTER, _NOTE_LETTER = 7.9, 6.7
_LONGEST_LABEL = 28
MOST_BOXES = 120  # more can be neither read nor drawn every few seconds
_LEAST_WIDTH = 720  # of the rows of services that call nothing


class Box(NamedTuple):
    service: Json
    label: str
    note: str
    role: str  # cause, affected, or empty
    x: int
    y: int
    width: int


class Arrow(NamedTuple):
    call: Json
    line: str
    head: str
    is_faulty: bool


class Map(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]  # the faulty last, so that they lie on top


def lay_out(graph: Json, incidents: Sequence[Json]) -> Map:
    """Marks the first cause of each incident, the path down to it, and who suffers."""
    roles, faulty = _marks(incidents)

    def importance(service: Json) -> tuple[bool, bool, float]:
        return roles.get(service["name"]) == "cause", service["name"] in roles, service["rate"] or 0

    drawn = sorted(graph["services"], key=importance, reverse=True)[:MOST_BOXES]
    services = {one["name"]: one for one in drawn}
    calls = {
        (one["caller"], one["callee"]): one
        for one in graph["calls"]
        if one["caller"] != one["callee"] and {one["caller"], one["callee"]} <= services.keys()
    }
    layers = arrange(calls, _ROW, _LANE)
    widths = [
        max((_width(services[slot.name]) for slot in slots if not slot.is_lane), default=0)
        for slots in layers.columns
    ]
    lefts = list(accumulate((width + _GAP for width in widths), initial=_MARGIN))

    def place(slot: Slot) -> tuple[int, int, int]:
        return lefts[slot.column], round(layers.middles[slot]) + _MARGIN, widths[slot.column]

    places = {slot.name: place(slot) for slot in layers.middles if not slot.is_lane}
    depth = max((place(slot)[1] for slot in layers.middles), default=_MARGIN - _ROW // 2)
    alone = {name: _width(one) for name, one in sorted(services.items()) if name not in places}
    places |= _in_rows(alone, depth + _ROW, max(_LEAST_WIDTH, lefts[-1] - _GAP))
    boxes = [
        Box(
            services[name],
            _label(name),
            _note(services[name]),
            roles.get(name, ""),
            x,
            y - BOX_HEIGHT // 2,
            width,
        )
        for name, (x, y, width) in sorted(places.items(), key=lambda item: item[1])
    ]
    arrows = [
        _arrow(calls[call], list(map(place, route)), route[0].name == call[0], call in faulty)
        for call, route in layers.routes.items()
    ]
    return Map(
        max((box.x + box.width for box in boxes), default=0) + _MARGIN,
        max([depth, *(box.y + BOX_HEIGHT for box in boxes)]) + _MARGIN,
        boxes,
        sorted(arrows, key=lambda arrow: arrow.is_faulty),
    )


def fault_path(incident: Json) -> list[str]:
    """From an entry point down to the first cause. Empty if the traces show none."""
    blamed = [cause["entity"]["name"] for cause in incident["causes"][:1]]
    return next((one["path"] for one in incident["fault_tree"] if one["path"][-1:] == blamed), [])


def _marks(incidents: Sequence[Json]) -> tuple[dict[str, str], set[Call]]:
    roles = {name: "affected" for one in incidents for name in one["affected"]}
    blamed = [cause["entity"] for one in incidents for cause in one["causes"][:1]]
    roles |= {one["name"]: "cause" for one in blamed if one["kind"] == "service"}
    return roles, {call for one in incidents for call in pairwise(fault_path(one))}


def _label(name: str) -> str:
    """Long names tend to differ at their ends."""
    name, half = " ".join(visible(name).split()), _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"


def _note(service: Json) -> str:
    rate, errors, p95_s = service["rate"], service["error_rate"], service["p95_s"]
    parts = [
        "" if rate is None else quantity(float(f"{rate:.2g}"), "1/s"),
        "" if p95_s is None else quantity(float(f"{p95_s:.2g}"), "s"),
        f"{errors:.0%} fail" if errors and errors > 0.005 else "",
    ]
    return ", ".join(filter(None, parts)) or ("external" if service["external"] else "no traces")


def _width(service: Json) -> int:
    letters = sum(1 + (east_asian_width(one) in "WF") for one in _label(service["name"]))
    return round(max(letters * _NAME_LETTER, len(_note(service)) * _NOTE_LETTER, 64)) + 2 * _PADDING


def _in_rows(widths: Mapping[str, int], y: int, right: int) -> dict[str, tuple[int, int, int]]:
    places, x = {}, _MARGIN
    for name, width in widths.items():
        if x > _MARGIN and x + width > right:
            x, y = _MARGIN, y + _ROW
        places[name] = x, y, width
        x += width + _MARGIN
    return places


def _arrow(
    call: Json, stops: Sequence[tuple[int, int, int]], is_forward: bool, is_faulty: bool
) -> Arrow:
    """It bends only between columns, and so never crosses a box."""
    drop = 0 if is_forward else 8  # clear of the call that goes the other way
    ends = [(x, y + drop * (at in (0, len(stops) - 1)), w) for at, (x, y, w) in enumerate(stops)]
    line = f"M{ends[0][0] + ends[0][2]} {ends[0][1]}"
    for (x, y, width), (next_x, next_y, _) in pairwise(ends):
        bend = x + width + _GAP // 2
        line += f"H{x + width}C{bend} {y} {bend - 8} {next_y} {next_x - 8} {next_y}H{next_x}"
    if is_forward:
        return Arrow(call, line, f"M{ends[-1][0]} {ends[-1][1]}l-8 -4v8z", is_faulty)
    return Arrow(call, line, f"M{ends[0][0] + ends[0][2]} {ends[0][1]}l8 -4v8z", is_faulty)
