"""The layout that all descriptions share: `Key: value` lines, indented blocks and tables."""

import re
from collections.abc import Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

from rootward.formats.cluster.values import Json

# Stands for a line break in a value that kubectl printed without indenting its later lines.
BREAK = "\0"
_KEY = re.compile(r"(.*?):(?:\s+|$)")
_NOTHING = ("<none>", "<unset>", "<nil>", "<unknown>")
_TERM = re.compile(r"(!?)([\w./-]+)(?:(==?|!=)([\w.-]*)| (in|notin) \(([^)]*)\))?")
_NUMBER = re.compile(r"\d{1,10}")


class Entry:
    """A line, and those indented below it. One that is absent is false, and empty throughout."""

    def __init__(self, line: str = "", below: list[str] | None = None) -> None:
        self.line = line.strip()
        self.below = below or []
        match = _KEY.match(self.line)
        self.key = match[1] if match else self.line
        self.raw_value = self.line[match.end() :].replace(BREAK, "\n") if match else ""

    def __bool__(self) -> bool:
        return bool(self.line)

    @cached_property
    def _entries(self) -> list["Entry"]:
        entries: list[Entry] = []
        margin = 0
        for line in self.below:
            indent = len(line) - len(line.lstrip())
            if entries and (indent > margin or indent == len(line)):
                entries[-1].below.append(line)
            elif indent < len(line):
                entries.append(Entry(line))
                margin = indent
        return entries

    @cached_property
    def _by_key(self) -> dict[str, "Entry"]:
        return {one.key: one for one in reversed(self._entries)}

    def __iter__(self) -> Iterator["Entry"]:
        return iter(self._entries)

    def __contains__(self, key: str) -> bool:
        return key in self._by_key

    def __getitem__(self, key: str) -> "Entry":
        return self._by_key.get(key, _ABSENT)

    @property
    def value(self) -> str:
        return "" if self.raw_value.startswith(_NOTHING) else self.raw_value

    @property
    def values(self) -> list[str]:
        """Of a list that has an item on each line."""
        return list(filter(None, (self.value, *map(str.strip, self.below))))

    @property
    def number(self) -> int | None:
        return int(self.value) if _NUMBER.fullmatch(self.value) else None

    @property
    def time(self) -> datetime | None:
        return time_of(self.value)

    @property
    def labels(self) -> dict[str, str]:
        return {key: value for key, _, value in (one.partition("=") for one in self.values)}

    @property
    def pairs(self) -> dict[str, str]:
        return {one.key: one.value for one in self}

    def count(self, word: str) -> int | None:
        """Of "desired" in "3 desired | 2 total"."""
        match = re.search(rf"\b(\d{{1,9}}) {word}", self.value)
        return int(match[1]) if match else None

    def table(self) -> list[dict[str, str]]:
        """Cells may be empty or hold spaces, so they are cut where the heading's words begin."""
        lines = [line for line in self.below if line.strip(" -") and line.strip()[:1] != "("]
        columns = list(re.finditer(r"\S+", lines[0])) if lines else []
        ends = [*(one.start() for one in columns[1:]), None]
        return [
            {
                one[0]: line[one.start() : end].strip()
                for one, end in zip(columns, ends, strict=True)
            }
            for line in lines[1:]
        ]


_ABSENT = Entry()


def time_of(text: str) -> datetime | None:
    try:
        if text[:1].isdigit():  # Go's own spelling, which ends in the zone's name
            return datetime.strptime(text[:25], "%Y-%m-%d %H:%M:%S %z")
        return parsedate_to_datetime(text) if text else None
    except (ValueError, OverflowError):
        return None


def shown(**values: Any) -> Json:
    """Without what is empty, as the API leaves it out."""
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def port_of(text: str) -> int | str:
    return int(text) if _NUMBER.fullmatch(text) else text


def selector_of(text: str) -> Json:
    labels, expressions = {}, []
    for negated, key, sign, value, word, values in _TERM.findall(text):
        if sign and sign != "!=":
            labels[key] = value
        elif sign or word:
            operator = "In" if word == "in" else "NotIn"
            expressions.append(
                shown(key=key, operator=operator, values=(value or values).split(","))
            )
        else:
            expressions.append(shown(key=key, operator="DoesNotExist" if negated else "Exists"))
    return shown(matchLabels=labels, matchExpressions=expressions)


def conditions_of(entry: Entry) -> list[Json]:
    return [
        shown(
            type=row.get("Type"),
            status=row.get("Status"),
            reason=row.get("Reason"),
            message=row.get("Message"),
            lastHeartbeatTime=time_of(row.get("LastHeartbeatTime", "")),
            lastTransitionTime=time_of(row.get("LastTransitionTime", "")),
        )
        for row in entry["Conditions"].table()
    ]


def taint_of(text: str) -> Json:
    """From key=value:Effect, of which any part may be missing."""
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return shown(key=key, value=value, effect=effect)
