"""One message of a log."""

from typing import NamedTuple

from rootward.events.telemetry import Level


class Record(NamedTuple):
    """In a text format, `header + body` is what was written, without colour codes."""

    line: int  # the number of its first line, from 1
    lines: int  # how many lines of the input it covers
    time_ns: int | None  # None if the file has no times
    level: Level
    host: str
    component: str  # the logger or program
    header: str
    body: str
    service: str = ""  # this and what follows only where the record names it
    trace: str = ""
    span_id: int = 0
    namespace: str = ""
    pod: str = ""
