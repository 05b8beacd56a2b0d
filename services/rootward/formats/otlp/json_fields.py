"""The several spellings of OTLP's keys, ids, enums and values in JSON."""

import base64
import re
from collections.abc import Container, Mapping
from functools import cache
from typing import Any

from rootward.formats.decoded import Malformed, as_float, as_integer, as_list, as_object, as_text
from rootward.formats.otlp.rows import bytes_text, value_text

MAX_NESTING = 32

_HEX = re.compile(r"[0-9a-fA-F]+")


@cache
def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def get(message: Mapping[str, Any], name: str) -> Any:
    """A field by its camel-case name, in either case."""
    value = message.get(name)
    return message.get(snake_case(name)) if value is None else value


def integer(message: Mapping[str, Any], name: str) -> int:
    return as_integer(get(message, name), name)


def enum(value: object, numbers: Mapping[str, int]) -> int:
    """By number, or by the last word of its name. Unknown is 0, as in protobuf."""
    if type(value) is int:
        return value
    word = as_text(value).rpartition("_")[2].upper()
    return int(word) if len(word) <= 2 and word.isdecimal() else numbers.get(word, 0)


def hex_id(message: Mapping[str, Any], name: str, size: int) -> str:
    """An id of `size` bytes in lower-case hex; empty if it is absent or all zeros.

    Base64 cannot be taken for hex: at these sizes it ends in padding.
    """
    text = get(message, name)
    if text is None or text == "":
        return ""
    if isinstance(text, str):
        if not _HEX.fullmatch(text):
            raw = _from_base64(text) if text.endswith("=") else None
            text = raw.hex() if raw else ""
        if 0 < len(text) <= 2 * size:
            return text.lower() if text.strip("0") else ""
    raise Malformed(f"{name} must be {size} bytes in hex or base64")


def _from_base64(text: str) -> bytes | None:
    try:
        return base64.b64decode(text, altchars=b"-_", validate=True)
    except ValueError:
        return None


def attributes(message: Mapping[str, Any], wanted: Container[str] | None = None) -> dict[str, str]:
    found = {}
    for pair in as_list(message.get("attributes"), "attributes"):
        key = as_object(pair, "an attribute").get("key")
        if isinstance(key, str) and (wanted is None or key in wanted):
            found[key] = text_of(pair.get("value"))
    return found


def text_of(value: object) -> str:
    return value_text(_plain(value, MAX_NESTING))


def _plain(value: object, depth: int) -> object:
    """An AnyValue as plain Python. A bare scalar in its place is taken as it is."""
    if value is None or isinstance(value, str | int | float):
        return value
    if not depth:
        raise Malformed(f"a value is nested more than {MAX_NESTING} deep")
    tagged = as_object(value, "a value")
    if (text := get(tagged, "stringValue")) is not None:
        return as_text(text)
    if (number := get(tagged, "intValue")) is not None:
        return as_integer(number, "intValue")
    if (number := get(tagged, "doubleValue")) is not None:
        return as_float(number, "doubleValue")
    if (encoded := get(tagged, "bytesValue")) is not None:
        raw = _from_base64(as_text(encoded))
        return as_text(encoded) if raw is None else bytes_text(raw)
    if (array := get(tagged, "arrayValue")) is not None:
        return [_plain(item, depth - 1) for item in _values(array)]
    if (kvlist := get(tagged, "kvlistValue")) is not None:
        pairs = (as_object(pair, "an entry of kvlistValue") for pair in _values(kvlist))
        return {as_text(pair.get("key")): _plain(pair.get("value"), depth - 1) for pair in pairs}
    truth = get(tagged, "boolValue")
    return None if truth is None else truth in (True, "true")


def _values(holder: object) -> list[Any]:
    return as_list(as_object(holder, "arrayValue or kvlistValue").get("values"), "values")
