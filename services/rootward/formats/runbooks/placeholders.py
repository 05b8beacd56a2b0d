"""Where a value may stand in a call, and how it is put there so that it stays one value.

Every function raises ValueError with the cause and the remedy.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from typing import Any
from urllib.parse import quote, urlsplit

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
# Go templates' {{end}} and curl's %{http_code} are other programs' business.
_PLACEHOLDER = re.compile(rf"(?<![{{%])\{{({NAME})\}}")
_INTERPRETER = re.compile(r"(?:ba|da|k|z|a)?sh|python[\d.]*|perl|ruby|node|pwsh")
_CODE_FOLLOWS = re.compile(r"-[a-z]*[ce]|--eval|-Command")

Values = Mapping[str, Any]


def names_in_url(url: str) -> list[str]:
    parts = urlsplit(url)
    if "{" in parts.netloc or url.startswith("{"):
        raise ValueError("a parameter cannot choose the host; write one action for each host")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL such as https://admin.example.com/reload")
    if "@" in parts.netloc:
        raise ValueError("must not hold a password; send it in a header, from a variable")
    if "#" in url or re.search(r"[\s\\]", url) or not url.isprintable():
        raise ValueError("must not hold #, a backslash or a space; write %23, %5C or %20")
    return _PLACEHOLDER.findall(url)


def names_in_arguments(arguments: list[str]) -> list[str]:
    if not arguments or not arguments[0] or any("\0" in one for one in arguments):
        raise ValueError('must name a program, as in ["systemctl", "reload", "nginx"]')
    if _PLACEHOLDER.search(arguments[0]):
        raise ValueError("a parameter cannot choose the program; write one action for each")
    for number, argument in enumerate(arguments):
        if _whole(argument, "argument") and _is_run_as_code(arguments[:number]):
            raise ValueError(f"{argument} would be run as code; pass it to a script instead")
    return [name for one in arguments if (name := _whole(one, "argument"))]


def _is_run_as_code(before: list[str]) -> bool:
    """The plain cases only. What a program makes of its arguments cannot be known here."""
    programs = [bool(_INTERPRETER.fullmatch(PurePath(one).name)) for one in before]
    is_script = programs == [True]
    return is_script or (any(programs[:-1]) and bool(_CODE_FOLLOWS.fullmatch(before[-1])))


def names_in_json(body: Any) -> Iterator[str]:
    if isinstance(body, dict):
        for key, value in body.items():
            names_nothing(key, "a JSON key")
            yield from names_in_json(value)
    elif isinstance(body, list):
        for value in body:
            yield from names_in_json(value)
    elif isinstance(body, str) and (name := _whole(body, "JSON value")):
        yield name


def names_nothing(text: str, what: str) -> None:
    if found := _PLACEHOLDER.search(text):
        raise ValueError(f"{found[0]} cannot stand in {what}; use the URL or a JSON value")


def _whole(text: str, what: str) -> str | None:
    found = _PLACEHOLDER.search(text)
    if found and found[0] != text:
        raise ValueError(
            f"{found[0]} must be one whole {what}, not a part of {text!r}; "
            f"if it is no parameter, write {{ {found[1]} }}"
        )
    return found[1] if found else None


def filled_url(url: str, values: Values) -> str:
    """A placeholder that has no value stays, here and below, which is how an offer is shown."""

    def in_path(name: str) -> str:
        text = _text(name, values[name])
        if not text.strip("."):
            raise ValueError(f"{name} is {text!r}, which would lead to another path")
        return quote(text, safe="")

    def fill(template: str, how: Callable[[str], str]) -> str:
        return _PLACEHOLDER.sub(lambda one: how(one[1]) if one[1] in values else one[0], template)

    path, mark, query = url.partition("?")
    in_query = fill(query, lambda name: quote(_text(name, values[name]), safe=""))
    return fill(path, in_path) + mark + in_query


def filled_arguments(arguments: list[str], values: Values) -> list[str]:
    def fill(argument: str) -> str:
        name = _whole(argument, "argument")
        if name is None or name not in values:
            return argument
        text = _text(name, values[name])
        if text.startswith("-"):
            raise ValueError(f"{name} is {text!r}, which a program would take for an option")
        return text

    return list(map(fill, arguments))


def filled_json(body: Any, values: Values) -> Any:
    if isinstance(body, dict):
        return {key: filled_json(value, values) for key, value in body.items()}
    if isinstance(body, list):
        return [filled_json(value, values) for value in body]
    name = _whole(body, "JSON value") if isinstance(body, str) else None
    return body if name is None else values.get(name, body)


def _text(name: str, value: Any) -> str:
    if value is None or isinstance(value, dict | list):
        raise ValueError(f"{name} is not a string, number or boolean, so it fits only in JSON")
    text = value if isinstance(value, str) else json.dumps(value)
    if not text.isprintable():
        raise ValueError(f"{name} holds a control character")
    return text
