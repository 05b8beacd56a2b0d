"""What a tool brings back, before it is redacted and cut down to a budget."""

from dataclasses import dataclass, field

from rootward.analysis.compression.marking import Entry
from rootward.errors import BadInput
from rootward.events.objects import AnyObject
from rootward.events.probes import Culprit


class NotAllowed(BadInput):
    """A step asks for more than the probe may do, so nothing of its script is run."""


@dataclass(frozen=True)
class Reading:
    """`summary` is kept word for word, room permitting, and `lines` are compressed.

    `gaps` say why there may be more. `logs` has the record behind each line, if they are a log's,
    and `skipped` counts the records that were read but not wanted.
    """

    summary: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    status: int = 0
    logs: list[Entry] = field(default_factory=list)
    skipped: int = 0
    culprits: list[Culprit] = field(default_factory=list)
    objects: list[AnyObject] = field(default_factory=list)


def cut(text: str, characters: int) -> str:
    """At a space, because half a secret is no longer recognised as one."""
    if len(text) <= characters:
        return text
    return text[: max(0, text.rfind(" ", 0, characters), text.rfind(",", 0, characters))] + " ..."
