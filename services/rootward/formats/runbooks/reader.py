"""Reads one runbook action file."""

import tomllib
from typing import Any

from pydantic import ValidationError

from rootward.errors import BadInput
from rootward.formats.runbooks.model import Definition, File

_REMEDIES = {
    "missing": "is missing; add it",
    "list_type": 'must be a list, such as ["a", "b"]',
    "string_type": "must be text; put it in quotes",
    "bool_type": "must be true or false, without quotes",
    "model_type": "must be a table, such as {key = 1}",
    "dict_type": "must be a table, such as {key = 1}",
}


def read_actions(name: str, content: bytes) -> list[Definition]:
    """All of the file's actions, or BadInput that names the file, the key and the remedy."""
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{name} is not in UTF-8, which TOML must be; save it as that") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} is not TOML: {error}") from None
    if "name" in document and "action" not in document:
        raise BadInput(f"{name}: begin each action with a line that says [[action]]")
    try:
        return File.model_validate(document).action
    except ValidationError as error:
        problems = dict.fromkeys(_explain(one, document) for one in error.errors())
        raise BadInput(f"{name}: {'; '.join(problems)}") from None


def _explain(error: Any, document: dict[str, Any]) -> str:
    place, path = [], list(error["loc"])
    if len(path) > 1:
        actions = document["action"]
        action = actions[path[1]] if isinstance(actions, list) else actions
        called = action.get("name") if isinstance(action, dict) else None
        place.append(f"action {called!r}" if isinstance(called, str) else f"action {path[1] + 1}")
        path = path[2:]
    if path:
        place.append(".".join(str(key) for key in path if key != "[key]"))
    problem = _REMEDIES.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{', '.join(place)}: {problem}" if place else str(problem)
