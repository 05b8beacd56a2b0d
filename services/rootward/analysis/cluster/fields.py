"""An object's settable part as flat paths and values, which can be compared and put back.

A path is like a JSON pointer. An item of a list is [its name] if all have distinct names, else
[#its position]: /spec/template/spec/containers/[app]/ports/[#0]/containerPort.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from rootward.events.objects import Scalar

Fields = Mapping[str, Scalar]


def step(key: str) -> str:
    """A key of an object as a part of a path."""
    return key.replace("~", "~0").replace("/", "~1").replace("[", "~2")


def item(name: str) -> str:
    """A named item of a list as a part of a path."""
    return f"[{step(name)}]"


def _key(part: str) -> str:
    return part.replace("~2", "[").replace("~1", "/").replace("~0", "~")


def flatten(document: Mapping[str, Any]) -> dict[str, Scalar]:
    return {path: value for path, value in _leaves("", document) if path}


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Scalar]]:
    if isinstance(value, Mapping):
        if not value:
            yield path, None
        for key, inner in value.items():
            yield from _leaves(f"{path}/{step(str(key))}", inner)
    elif isinstance(value, list):
        names = [one.get("name") if isinstance(one, Mapping) else None for one in value]
        is_named = all(isinstance(n, str) and n and n[0] != "#" for n in names)
        is_named = is_named and len(set(names)) == len(names)
        for position, inner in enumerate(value):
            part = item(str(names[position])) if is_named else f"[#{position}]"
            yield from _leaves(f"{path}/{part}", inner)
    elif isinstance(value, bool | float | str) or (isinstance(value, int) and abs(value) < 2**63):
        yield path, value
    elif value is not None:
        yield path, str(value)


def nest(fields: Fields) -> dict[str, Any]:
    """The inverse of `flatten`."""
    root: dict[str, Any] = {}
    for path, value in fields.items():
        *parents, last = path.split("/")[1:]
        node = root
        for part in parents:
            node = node.setdefault(part, {})
        node.setdefault(last, {} if value is None else value)
    nested: dict[str, Any] = _with_lists(root)
    return nested


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(part.startswith("[#") for part in node):
        return [_with_lists(node[part]) for part in sorted(node, key=lambda p: int(p[2:-1]))]
    if node and all(part.startswith("[") for part in node):
        return [_with_lists(inner) for inner in node.values()]
    return {_key(part): _with_lists(inner) for part, inner in node.items()}


def readable(path: str) -> str:
    """As people write it: spec.template.spec.containers[app].image."""
    parts = (
        f"[{_key(part[1:-1].removeprefix('#'))}]" if part.startswith("[") else f".{_key(part)}"
        for part in path.split("/")[1:]
    )
    return "".join(parts).removeprefix(".")


def differing(before: Fields, after: Fields) -> list[str]:
    return [
        path
        for path in {**before, **after}
        if path not in before or path not in after or before[path] != after[path]
    ]
