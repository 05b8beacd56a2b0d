"""What comes along when output is copied from a terminal or a ticket."""

import re

from rootward.formats.log_text import uncoloured

# A shell's prompt with a command, or a fence of Markdown.
FRAME = re.compile(
    r"^(?:```\w*|(?:[^\s#][^\n]{0,120}?[$#%>] ?|[$#%>\u276f\u279c] )?(?:sudo )?"
    r"(?:kubectl|oc|k|systemctl) [a-z-][^\n]*)$",
    re.MULTILINE,
)
_NARROWED = re.compile(r" (?:-l|--selector|--field-selector)")
_MESSAGE = re.compile(
    r"(?:Error: )?(?:No resources found|Error from server(?: \(\w+\))?: |Defaulted container \""
    r"|error: (?:container \S+ is not valid for pod|a container name must be specified"
    r"|the server doesn't have a resource type)|unable to retrieve container logs for "
    r"|Request log error: |Unit \S+ could not be found\.|Warning: \S+ \w+ is deprecated in v1)"
)


def plain(text: str) -> str:
    """Without a terminal's colours, and with the spaces that a web page made unbreakable."""
    return uncoloured(text).replace("\xa0", " ")


def is_narrowed(head: str) -> bool:
    """Whether a command that is shown asked for only some of the objects."""
    return any(_NARROWED.search(match[0]) for match in FRAME.finditer(head))


def is_tool_message(line: str) -> bool:
    """Whether kubectl or systemctl said it, in place of what was asked for."""
    return _MESSAGE.match(line) is not None
