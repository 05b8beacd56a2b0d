"""Counts a request's items before reading them: two bytes may become hundreds in memory."""

from collections.abc import Iterable, Iterator, Sequence

from rootward.errors import TooLarge
from rootward.formats.otlp import Signal

MAX_ITEMS = 250_000
# Usual batches are smaller, and so pay nothing for the count.
_UNCOUNTED_BYTES = 2 * MAX_ITEMS

_ITEM_KEYS = frozenset(
    {"spans", "logs", "logRecords", "log_records", "dataPoints", "data_points", "alerts"}
)
_LENGTH_DELIMITED = 2
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
# The field numbers that lead through resources and scopes to the items, level by level.
_TO_ITEMS = [{1}, {2}, {2}]
_PATHS: dict[Signal, list[set[int]]] = {
    "traces": _TO_ITEMS,
    "logs": _TO_ITEMS,
    "metrics": [*_TO_ITEMS, {5, 7, 9, 10, 11}, {1}],
}


def check_counts(counts: Iterable[int]) -> None:
    """Stops at the limit. What holds the items counts too."""
    total = 0
    for count in counts:
        if (total := total + count) > MAX_ITEMS:
            raise TooLarge(
                f"the body has more than {MAX_ITEMS:,} spans, records, points or alerts; "
                "send smaller batches"
            )


def check_json(document: object) -> None:
    if isinstance(document, list):  # Zipkin's spans, or its traces
        check_counts(len(one) or 1 if isinstance(one, list) else 1 for one in document)
    else:
        check_counts(_in_json(document, len(_PATHS["metrics"])))


def _in_json(node: object, levels: int) -> Iterator[int]:
    for key, value in node.items() if levels and isinstance(node, dict) else ():
        if isinstance(value, list):
            yield len(value)
            for inner in () if key in _ITEM_KEYS else value:
                yield from _in_json(inner, levels - 1)
        elif key not in ("resource", "scope"):
            yield from _in_json(value, levels - 1)


def check_protobuf(signal: Signal, body: bytes) -> None:
    if len(body) > _UNCOUNTED_BYTES:
        check_counts(_in_protobuf(body, 0, len(body), _PATHS[signal]))


def _in_protobuf(body: bytes, at: int, end: int, path: Sequence[set[int]]) -> Iterator[int]:
    """Damage is left to the parser, which names it."""
    while at < end:
        tag, at = _varint(body, at)
        if tag & 7 in _FIXED_BYTES:
            at += _FIXED_BYTES[tag & 7]
        elif tag & 7 in (0, _LENGTH_DELIMITED):
            size, at = _varint(body, at)
            if tag & 7 == _LENGTH_DELIMITED:
                if tag >> 3 in path[0] and path[1:]:
                    yield from _in_protobuf(body, at, min(at + size, end), path[1:])
                at += size
        yield 1


def _varint(body: bytes, at: int) -> tuple[int, int]:
    number = 0
    for place, byte in enumerate(body[at : at + 10]):
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number, at + place + 1
    return 0, len(body)
