"""Takes the variable parts out of text, so that what is left can be counted."""

import re
from functools import lru_cache

VARIABLE = "<*>"
_MAX_PATTERN = 300

_WORD_WITH_DIGIT = re.compile(r"(?<![\w.:/-])[\w.:/-]*?\d[\w.:/-]*")
_ID_IN_NAME = re.compile(r"(?<![\w.-])(?:\d+|(?=[a-f-]*\d)[0-9a-f-]{8,})(?![\w.-])", re.IGNORECASE)


def log_pattern(text: str) -> str:
    """Depends on the line alone, so that all workers agree on it."""
    first_line = text[: 4 * _MAX_PATTERN].partition("\n")[0]
    return _WORD_WITH_DIGIT.sub(VARIABLE, first_line).strip()[:_MAX_PATTERN]


@lru_cache(maxsize=4096)
def operation_name(name: str) -> str:
    """GET /orders/1234?page=2 and GET /orders/77 are one operation."""
    path = name.partition("?")[0] if "/" in name else name
    return _ID_IN_NAME.sub(VARIABLE, path[:_MAX_PATTERN])
