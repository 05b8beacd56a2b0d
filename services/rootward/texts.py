"""Small pieces of text that the terminal, the pages and the messages all write alike."""

import re

# These would hide or reorder the text around them, or command a terminal.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def spelled_out(text: str, but: str = "") -> str:
    """With its control characters as escapes, `but` for these."""
    return _CONTROLS.sub(lambda found: found[0] if found[0] in but else ascii(found[0])[1:-1], text)


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def entity_name(kind: str, namespace: str, name: str) -> str:
    """A service goes without its kind."""
    path = "/".join(filter(None, (namespace, name)))
    return path if kind == "service" else f"{kind} {path}"
