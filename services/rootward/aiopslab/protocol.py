"""What the orchestrator asks for, and how it is answered."""

import json
import re
from collections.abc import Generator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeVar

from rootward.errors import BadInput

_PROMPT = "Please take the next action"
_NAMESPACE = re.compile(r"^[ \t]*Namespace:(.*)", re.MULTILINE)
_LABEL = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")


class Task(StrEnum):
    DETECTION = "detection"
    LOCALIZATION = "localization"
    ANALYSIS = "analysis"
    MITIGATION = "mitigation"


_TELLING = {
    Task.MITIGATION: r"mitigat",
    Task.ANALYSIS: r"root cause analysis|system_level",
    Task.LOCALIZATION: r"locali[sz]|submit\(\[",
    Task.DETECTION: r"detect anomalies|submit\(\W*yes",
}


class Call(NamedTuple):
    """One step. It is made after `pause_s`, which costs none."""

    name: str
    arguments: tuple[object, ...] = ()
    pause_s: float = 0


Result = TypeVar("Result")
# Work that yields calls, and is sent the answer to each.
Dialogue = Generator[Call, str, Result]


@dataclass(frozen=True)
class Budget:
    """The `most` calls that may be made, and those that have been."""

    most: int
    calls: list[Call] = field(default_factory=list)

    @property
    def left(self) -> int:
        return self.most - len(self.calls)

    def sparing(self, steps: int) -> "Budget":
        """The same budget, for work that must leave so many steps."""
        return Budget(self.most - steps, self.calls)


def task_in(description: str, instructions: str) -> Task:
    """By the first line, since the rest describes an application in words of its own."""
    for text in (description.strip().partition("\n")[0], instructions):
        for task, words in _TELLING.items():
            if re.search(words, text, re.IGNORECASE):
                return task
    raise BadInput(f"the description names no task; give Agent one as task=: {', '.join(Task)}")


def namespace_in(description: str) -> str:
    if not (match := _NAMESPACE.search(description)):
        raise BadInput("the description has no line 'Namespace: NAME'; give Agent a namespace=")
    return match[1].strip()


def checked_namespace(name: str) -> str:
    if not _LABEL.fullmatch(name):
        raise BadInput(f"{name!r} is no namespace's name: lower case, digits and - only")
    return name


def answer_in(prompt: str) -> str:
    return prompt.removesuffix(_PROMPT).removesuffix("\n")


def reply(call: Call) -> str:
    """One line in one fence. Its arguments are JSON that is also Python: text, numbers, lists."""
    arguments = ", ".join(json.dumps(one, ensure_ascii=False) for one in call.arguments)
    escaped = "".join(
        char if char.isprintable() and char != "`" else f"\\U{ord(char):08x}" for char in arguments
    )
    return f"```\n{call.name}({escaped})\n```"
