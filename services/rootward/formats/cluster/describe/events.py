"""The table of events that ends a description. It gives ages, not times."""

import re
from typing import NamedTuple

from rootward.times import SECOND

_AGE = r"(?:\d{1,9}[ydhms])+|<\w+>"
_ROW = re.compile(
    rf"\s+(Normal|Warning)\s+(\S+)\s+({_AGE})(?: \(x(\d{{1,9}}) over ({_AGE})\))?"
    r"\s+(?:\S+(?:, \S+)?\s{2,})?(.*)"
)
_PART = re.compile(r"(\d+)([ydhms])")
_SECONDS = {"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}


class AgedEvent(NamedTuple):
    """An age is None if kubectl did not know it, and otherwise rounded down."""

    type: str
    reason: str
    message: str
    times: int
    first_age_ns: int | None
    last_age_ns: int | None


def events_in(table: str) -> list[AgedEvent]:
    events: list[AgedEvent] = []
    goes_on = False
    for line in table.split("\n"):
        if match := _ROW.match(line):
            kind, reason, last, times, first, message = match.groups()
            ages = _age_ns(first or last), _age_ns(last)
            events.append(AgedEvent(kind, reason, message.strip(), int(times or 1), *ages))
            goes_on = True
        elif goes_on := goes_on and bool(line.strip()) and len(events[-1].message) < 2000:
            events[-1] = events[-1]._replace(message=f"{events[-1].message}\n{line.rstrip()}")
    return events


def _age_ns(text: str) -> int | None:
    parts = _PART.findall(text)
    return sum(int(number) * _SECONDS[unit] for number, unit in parts) * SECOND if parts else None
