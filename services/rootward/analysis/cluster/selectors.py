"""Label selectors."""

from collections.abc import Mapping

from rootward.events.objects import Requirement, Selector


def exactly(labels: Mapping[str, str]) -> Selector:
    return [Requirement(key, "In", [value]) for key, value in labels.items()]


def selects(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(holds(requirement, labels) for requirement in selector)


def holds(requirement: Requirement, labels: Mapping[str, str]) -> bool:
    value, operator, values = labels.get(requirement.key), requirement.operator, requirement.values
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    if operator in ("Gt", "Lt"):
        try:
            difference = int(value or "") - int(values[0])
        except (ValueError, IndexError):
            return False
        return difference > 0 if operator == "Gt" else difference < 0
    return (value in values) == (operator == "In")


def spelled_selector(selector: Selector) -> str:
    """As kubectl takes it."""
    return ",".join(map(_spelled, selector))


def _spelled(one: Requirement) -> str:
    if one.operator == "In" and len(one.values) == 1:
        return f"{one.key}={one.values[0]}"
    if one.operator in ("Exists", "DoesNotExist"):
        return one.key if one.operator == "Exists" else f"!{one.key}"
    return f"{one.key} {one.operator.lower()} ({','.join(one.values)})"
