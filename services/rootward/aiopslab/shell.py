"""Several commands in one exec_shell, each with an answer of its own.

The orchestrator does not read a command as Python, and on kind it passes through a second shell
inside double quotes. So no command holds a backslash, a backtick, a dollar or a line break. It
gives only the errors of a command that fails or writes any, so no script does either.
"""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

from rootward.aiopslab.protocol import Call, Dialogue

_WORD = re.compile(r"[A-Za-z0-9_.,:/=-]+")
_PLAIN_JSON = re.compile(r'[A-Za-z0-9_.,:/=~@{}\[\]"-]+')
_SECTION = re.compile(r"^@@begin (\d+)\n(.*?)^@@end \1 (ok|failed)$", re.MULTILINE | re.DOTALL)


class Said(NamedTuple):
    ok: bool
    text: str


def is_word(text: str) -> bool:
    """Whether every shell, and kubectl, takes it for a name."""
    return _WORD.fullmatch(text) is not None and not text.startswith("-")


def kubectl(namespace: str, *words: str) -> str:
    words = (f"--namespace={namespace}", *words)
    if odd := [word for word in words if not _WORD.fullmatch(word)]:
        raise ValueError(f"{odd[0]!r} cannot be given to kubectl")
    return " ".join(("kubectl", *words))


def printing(document: object) -> str:
    """A command that prints it as JSON: legibly, unless a shell could make something of it."""
    text = json.dumps(document, separators=(",", ":"))
    if _PLAIN_JSON.fullmatch(text):
        return f"echo '{text}'"
    return f"echo {b64encode(text.encode()).decode()} | base64 -d"


def run(commands: Sequence[str], pause_s: float = 0) -> Dialogue[list[Said | None]]:
    """None for a command whose answer did not come, or was cut off."""
    script = "; ".join(
        f"echo @@begin {number}; if ({command}) 2>&1; "
        f"then echo; echo @@end {number} ok; else echo; echo @@end {number} failed; fi"
        for number, command in enumerate(commands)
    )
    answer = yield Call("exec_shell", (script,), pause_s)
    said = {int(one[1]): Said(one[3] == "ok", one[2].strip()) for one in _SECTION.finditer(answer)}
    return [said.get(number) for number in range(len(commands))]
