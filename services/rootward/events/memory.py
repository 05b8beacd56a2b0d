"""What is remembered about incidents besides their diagnosis."""

from dataclasses import dataclass, field
from enum import StrEnum


class Verdict(StrEnum):
    NONE = "none"  # only a note, or an earlier verdict withdrawn
    RIGHT = "right"
    WRONG = "wrong"  # a real fault, with another cause
    FALSE = "false"  # nothing was wrong


@dataclass(frozen=True)
class Feedback:
    """What a person says of an incident. The latest replaces the earlier.

    It carries the incident's symptoms, so that the observer knows a repeat when it sees one.
    """

    stream: str
    incident_id: str
    time_ns: int
    verdict: Verdict
    cause: str = ""  # the real one, if it was another
    fix: str = ""  # what put it right
    symptoms: dict[str, float] = field(default_factory=dict)


class TaskStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


@dataclass(frozen=True)
class Task:
    """A piece of work on an incident. A higher revision replaces a lower one."""

    stream: str
    id: str
    incident_id: str
    revision: int
    kind: str
    status: TaskStatus
    updated_ns: int
    priority: float = 0.0
    cost: float = 0.0
    after: list[str] = field(default_factory=list)  # tasks that must be done first
    result: str = ""


@dataclass(frozen=True)
class ToolCall:
    """As a model wrote it: the tool may not exist, and the arguments may not be JSON."""

    name: str
    arguments: str


@dataclass(frozen=True)
class ModelCall:
    """One request to a language model, for the audit log. Its text is as it was sent."""

    id: str
    incident_id: str
    caller: str
    model: str
    time_ns: int
    elapsed_s: float
    prompt: str
    reply: str
    prompt_tokens: int
    reply_tokens: int
    error: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)


@dataclass(frozen=True)
class LogSummary:
    """A model's account of an incident's logs, which passed the check against them."""

    stream: str
    incident_id: str
    time_ns: int
    model: str
    text: str
