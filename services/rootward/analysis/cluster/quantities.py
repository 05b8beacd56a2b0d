"""Kubernetes quantities, such as 250m and 64Mi."""

import re

_BINARY = {f"{letter}i": 2.0 ** (10 * n) for n, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {letter: 1000.0**n for n, letter in enumerate("num kMGTPE", -3)}
_QUANTITY = re.compile(
    r"([+-]?(?:\d{1,30}(?:\.\d*+)?|\.\d++)(?:[eE][+-]?\d{1,2})?)([KMGTPE]i|[numkMGTPE])?"
)


def amount(quantity: object) -> float | None:
    """None for what is no quantity."""
    match = _QUANTITY.fullmatch(str(quantity).strip())
    return float(match[1]) * (_BINARY | _DECIMAL).get(match[2], 1.0) if match else None


def spelled(value: float, resource: str) -> str:
    """As it would be written in a manifest."""
    if "cpu" in resource:
        return f"{value:.0f}" if value == round(value) else f"{value * 1000:.0f}m"
    if "memory" in resource or "storage" in resource:
        for suffix, size in reversed(_BINARY.items()):
            if value >= size and (value % size == 0 or value >= 100 * size):
                return f"{value / size:.0f}{suffix}"
    return f"{value:.0f}"
