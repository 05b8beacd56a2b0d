"""Changes an object's flat fields, and changes them back without touching anyone else's work."""

from collections.abc import Iterator, Sequence
from typing import Any

from rootward.analysis.cluster.fields import Fields, differing, nest
from rootward.events.objects import Scalar


def holds(current: Fields, before: Fields, after: Fields) -> bool:
    """Whether the object is as `before` says, wherever that differs from `after`."""
    return all(_part(current, path) == _part(before, path) for path in differing(before, after))


def edited(current: Fields, before: Fields, after: Fields) -> dict[str, Scalar]:
    """`current` with whatever differs between `before` and `after` as it is in `after`."""
    return _with(current, differing(before, after), after)


def reverted(current: Fields, before: Fields, after: Fields) -> tuple[dict[str, Scalar], list[str]]:
    """Puts back what still holds `after`. Also returns the paths that hold neither version."""
    back, left = list[str](), list[str]()
    for unit in dict.fromkeys(_unit(path, before, after) for path in differing(before, after)):
        now, old, new = (_part(fields, unit) for fields in (current, before, after))
        is_orphan = any(_has(after, item) and not _has(current, item) for item in _items(unit))
        if now == new and not is_orphan:
            back += {**old, **new}
        elif now != old:
            left.append(unit.removesuffix("/"))
    return _with(current, back, before), left


def merge_patch(before: Fields, after: Fields) -> dict[str, Any]:
    """As in RFC 7386, where a list is replaced whole."""
    return _difference(nest(before), nest(after))


def _difference(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    patch: dict[str, Any] = {key: None for key in old if key not in new}
    for key, value in new.items():
        if value != old.get(key):
            are_maps = isinstance(value, dict) and isinstance(old.get(key), dict)
            patch[key] = _difference(old[key], value) if are_maps else value
    return patch


def json_patch(before: Fields, after: Fields) -> list[dict[str, Any]]:
    """As in RFC 6902. It names no value that stays, except the names of the items it enters."""
    return list(_operations("", nest(before), nest(after)))


def _operations(at: str, old: Any, new: Any) -> Iterator[dict[str, Any]]:
    if old == new:
        return
    if type(old) is not type(new) or not isinstance(old, dict | list):
        yield {"op": "replace", "path": at, "value": new}
        return
    is_list, old, new = isinstance(old, list), _by_key(old), _by_key(new)

    def pointer(key: Any, among: dict[Any, Any]) -> str:
        part = str(list(among).index(key)) if is_list else key
        return f"{at}/{part.replace('~', '~0').replace('/', '~1')}"

    for key in reversed(old):  # from the end, so that positions hold
        if is_list and isinstance(key, str) and old[key] != new.get(key):
            yield {"op": "test", "path": f"{pointer(key, old)}/name", "value": key}
        if key in new:
            yield from _operations(pointer(key, old), old[key], new[key])
        else:
            yield {"op": "remove", "path": pointer(key, old)}
    for key in new:
        if key not in old:
            yield {"op": "add", "path": pointer(key, new), "value": new[key]}


def _by_key(node: dict[str, Any] | list[Any]) -> dict[Any, Any]:
    if isinstance(node, dict):
        return node
    named = {one.get("name"): one for one in node if isinstance(one, dict) and one.get("name")}
    return named if len(named) == len(node) else dict(enumerate(node))


def _with(current: Fields, paths: Sequence[str], wanted: Fields) -> dict[str, Scalar]:
    changed = set(paths)
    values = {path: value for path, value in current.items() if path not in changed}
    values |= {path: value for path, value in wanted.items() if path in changed}
    order = [path for path in current if path in values]
    for path in wanted:
        if path in changed and path not in current:
            order.insert(_place(path, order, values, wanted), path)
    return {path: values[path] for path in order}


def _place(path: str, order: list[str], values: Fields, wanted: Fields) -> int:
    """A new list item goes before those that follow it in `wanted`, or that use it as $(NAME).

    Order matters to init containers and to variables, and a pod template's hash depends on it.
    """
    item = next((one for one in _items(path) if not any(p.startswith(one) for p in order)), None)
    if item is None:
        return len(order)
    parent, _, name = item.removesuffix("]/").rpartition("/[")
    siblings = [one for p in wanted for one in _items(p) if one.rpartition("/[")[0] == parent]
    later = set(siblings[siblings.index(item) :])
    later |= {
        next(one for one in _items(p) if one.startswith(f"{parent}/["))
        for p in order
        if p.startswith(f"{parent}/[") and f"$({name})" in str(values[p])
    }
    return next((n for n, one in enumerate(order) if one.startswith(tuple(later))), len(order))


def _items(path: str) -> Iterator[str]:
    """The list items that a path lies in, outermost first, each with a slash at its end."""
    parts = path.split("/")
    for depth, part in enumerate(parts[:-1]):
        if part.startswith("["):
            yield "/".join(parts[: depth + 1]) + "/"


def _unit(path: str, before: Fields, after: Fields) -> str:
    """What is put back whole or not at all: a list without names, a whole item, or one field."""
    for item in _items(f"{path}/"):
        parent, _, name = item.rpartition("/[")
        came_or_went = not _has(before, item) or not _has(after, item)
        is_unnamed = any(_has(fields, f"{parent}/[#") for fields in (before, after))
        if name.startswith("#") or is_unnamed:
            return f"{parent}/"
        if came_or_went:
            return item
    return path


def _has(fields: Fields, prefix: str) -> bool:
    return any(path.startswith(prefix) for path in fields)


def _part(fields: Fields, unit: str) -> dict[str, Scalar]:
    if unit.endswith("/"):
        return {path: value for path, value in fields.items() if path.startswith(unit)}
    return {unit: fields[unit]} if unit in fields else {}
