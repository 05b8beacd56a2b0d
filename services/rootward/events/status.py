"""What services say of themselves. Each has a key, under which only the latest is kept."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """When data last came from a source, if ever, and why it cannot be read, if that is known.

    `kind` is traces, logs, metrics, kubernetes, alerts or replays. `every_ns` is the usual pause
    between its data, and 0 for one that may be quiet for as long as it likes.
    """

    name: str
    kind: str
    every_ns: int
    said_ns: int
    last_ns: int | None = None
    problem: str = ""


@dataclass(frozen=True)
class RepairStatus:
    """The executor's mode and stop switch. `by` is a person, or the setting that stops repairs."""

    said_ns: int
    mode: str
    stopped: bool
    by: str = ""
    switched_ns: int | None = None
