"""Reads values out of Kubernetes' JSON, in which anything may be absent or of another type."""

from datetime import UTC, datetime
from typing import Any

from rootward.analysis.cluster.quantities import amount
from rootward.events.objects import Condition, Requirement, Selector
from rootward.formats.decoded import as_text
from rootward.times import LATEST, SECOND

Json = dict[str, Any]
MAX_DEPTH = 100


def at(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def text(document: Any, path: str, default: str = "") -> str:
    return as_text(at(document, path)) or default


def optional_number(document: Any, path: str) -> int | None:
    digits = text(document, path).removesuffix(".0")
    is_number = digits.isascii() and digits.removeprefix("-").isdecimal() and len(digits) < 19
    return int(digits) if is_number else None


def number(document: Any, path: str, default: int = 0) -> int:
    found = optional_number(document, path)
    return default if found is None else found


def flag(document: Any, path: str) -> bool:
    return at(document, path) is True


def items(document: Any, path: str) -> list[Any]:
    found = at(document, path)
    return found if isinstance(found, list) else []


def texts(document: Any, path: str) -> list[str]:
    return [as_text(one) for one in items(document, path)]


def mapping(document: Any, path: str) -> dict[str, str]:
    found = at(document, path)
    return {str(k): as_text(v) for k, v in found.items()} if isinstance(found, dict) else {}


def amounts(document: Any, path: str) -> dict[str, float]:
    read = {key: amount(value) for key, value in mapping(document, path).items()}
    return {key: value for key, value in read.items() if value is not None}


def moment(document: Any, path: str) -> int:
    """0 if there is none. YAML may have made a datetime of it already."""
    found = at(document, path)
    try:
        when = found if isinstance(found, datetime) else datetime.fromisoformat(found)
        time_ns = round((when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp() * 1000)
    except (TypeError, ValueError, OverflowError):
        return 0
    time_ns *= SECOND // 1000
    return time_ns if 0 < time_ns <= LATEST else 0


def requirements(document: Any, path: str) -> Selector:
    return [
        Requirement(text(one, "key"), text(one, "operator"), texts(one, "values"))
        for one in items(document, path)
    ]


def selector(document: Any, path: str) -> Selector:
    labels = mapping(document, f"{path}.matchLabels")
    exact = [Requirement(key, "In", [value]) for key, value in labels.items()]
    return exact + requirements(document, f"{path}.matchExpressions")


def conditions(document: Json) -> list[Condition]:
    return [
        Condition(
            text(one, "type"),
            text(one, "status").capitalize(),  # YAML reads an unquoted True as a boolean
            text(one, "reason"),
            text(one, "message"),
            moment(one, "lastTransitionTime"),
        )
        for one in items(document, "status.conditions")
    ]
