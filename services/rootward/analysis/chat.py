"""What is said to a language model, and how untrusted text is set apart in it."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

Json = Mapping[str, Any]

# The marks with which chat templates begin and end a turn, a call of a tool or its result.
_TEMPLATE_MARKS = r"<(?=[|\uff5c]|/?s>|\w{3,5}_of_turn>|/?tool_)|\[(?=/?(?:INST|TOOL_))"


class Function(NamedTuple):
    """A tool that a model may call. `parameters` is a JSON schema."""

    name: str
    description: str
    parameters: Json


class Call(NamedTuple):
    id: str
    name: str
    arguments: Json


class Message(NamedTuple):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[Call, ...] = ()  # of an assistant
    answers: str = ""  # of a tool: the id of the call


def as_data(tag: str, text: str, id: str = "") -> str:
    """Between tags that nothing in `text` can close."""
    inert = re.sub(rf"(?i)<(?=\s{{0,8}}/?\s{{0,8}}{tag}\b)|{_TEMPLATE_MARKS}", r"\g<0>\\", text)
    opening = f"{tag} {id}" if id else tag
    return f"<{opening}>\n{inert}\n</{tag}>"
