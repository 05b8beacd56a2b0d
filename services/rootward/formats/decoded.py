"""What a reader returns, and the checks by which it leaves out one item and goes on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rootward.errors import BadInput
from rootward.events.telemetry import Telemetry
from rootward.times import LATEST


@dataclass(frozen=True)
class Rejection:
    """One span, record or point that was left out."""

    where: str
    reason: str


@dataclass
class Decoded:
    """No table is empty."""

    tables: list[Telemetry] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)

    def add(self, table: type[Telemetry], rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            self.tables.append(table.of(rows))

    def reject(self, where: str, problem: "Malformed") -> None:
        self.rejected.append(Rejection(where, str(problem)))


class Malformed(BadInput):
    """Caught around one item it becomes a Rejection; anywhere else it refuses the document."""


def as_object(value: object, name: str) -> dict[str, Any]:
    """Here and below, null counts as absent, and absent as empty."""
    if isinstance(value, dict):
        return value
    if value is None:
        return {}
    raise Malformed(f"{name} must be a JSON object")


def as_list(value: object, name: str) -> list[Any]:
    if isinstance(value, list):
        return value
    if value is None:
        return []
    raise Malformed(f"{name} must be a JSON array")


def as_integer(value: object, name: str) -> int:
    """JSON spells 64-bit integers as numbers or as strings."""
    if value is None:
        return 0
    if isinstance(value, int | str | float) and not isinstance(value, bool):
        try:
            return int(value)
        except (ValueError, OverflowError):
            pass
    raise Malformed(f"{name} must be an integer")


def as_float(value: object, name: str) -> float:
    if isinstance(value, int | str | float) and not isinstance(value, bool):
        try:
            return float(value)
        except (ValueError, OverflowError):
            pass
    raise Malformed(f"{name} must be a number")


def as_text(value: object) -> str:
    """A scalar in its shortest JSON, without quotes. Anything else is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():  # a port or a status, through a script
        return repr(value).removesuffix(".0")
    return json.dumps(value) if isinstance(value, int | float) else ""


def checked_time(time_ns: int) -> int:
    if not 0 <= time_ns <= LATEST:
        raise Malformed("its time lies outside the years 1970 to 2200; check the unit")
    return time_ns
