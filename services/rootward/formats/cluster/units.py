"""Reads what `systemctl status` prints."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import PurePath
from typing import NamedTuple

from rootward.events.objects import Ref, Unit
from rootward.times import LATEST, SECOND

_TITLE = r"[\w@:.\\-]++(?<=\.service)(?: - .*)?"
_START = re.compile(rf"^(?:\w+: )? *+(?:\S{{1,3}} )?({_TITLE})\n(?=\s*+Loaded: )", re.MULTILINE)
_NODE = re.compile(r"^ *Node: +(\S+) *$", re.MULTILINE)
_ACTIVE = re.compile(r"^ *Active: +((\w+).*)", re.MULTILINE)
_SINCE = re.compile(r"since \w+ (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) ?([\w+-]*)(?:; (.*) ago)?")
_JOURNAL = re.compile(r"^ *(\S+ +\d\d? \d\d:\d\d:\d\d (\S+) [^\s:]+: .*)", re.MULTILINE)
_SPAN = re.compile(r"(\d{1,4}) ?(year|month|week|day|h|min|s)")
_SECONDS = {"year": 31_557_600, "month": 2_629_800, "week": 604_800, "day": 86_400}
_SECONDS |= {"h": 3600, "min": 60, "s": 1}
_MAX_JOURNAL_LINES = 20
_MAX_CHARACTERS = 600


class UnitStatus(NamedTuple):
    """`since_ns` is a guess unless `is_exact`, since a name such as CST means several zones."""

    name: str
    state: str
    detail: str
    since_ns: int
    is_exact: bool
    age_ns: int | None
    journal: list[str]
    hosts: list[str]  # what the text calls the machine
    file: str

    def unit(self, nodes: Collection[str], now_ns: int | None) -> Unit:
        since_ns = self.since_ns
        if not self.is_exact and self.age_ns is not None and now_ns:
            since_ns = max(now_ns - self.age_ns, 0)
        return Unit(
            ref=Ref("Unit", self._node(nodes), self.name),
            state=self.state,
            detail=self.detail,
            since_ns=since_ns,
            journal=self.journal,
        )

    def _node(self, nodes: Collection[str]) -> str:
        """A Node's name may differ from its host's in case, or by a domain."""
        known = {node.partition(".")[0]: node for node in nodes} | {node: node for node in nodes}
        for host in map(str.lower, self.hosts):
            if node := known.get(host) or known.get(host.partition(".")[0]):
                return node
        for part in reversed(PurePath(self.file.lower()).parts):
            for name in sorted(known, key=len, reverse=True):
                if name in part and re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", part):
                    return known[name]
        return self.hosts[0] if self.hosts else ""


def is_unit_status(head: str) -> bool:
    return "Loaded: " in head and _START.search(head) is not None


def unit_statuses(text: str, file: str, zone: tzinfo) -> Iterator[UnitStatus]:
    starts = list(_START.finditer(text))
    named: list[str] = []
    for at, start in enumerate(starts):
        above = text[starts[at - 1].end() if at else 0 : start.start()]
        named = _NODE.findall(above)[-1:] or named
        block = text[start.end() : starts[at + 1].start() if starts[at + 1 :] else None]
        if not (active := _ACTIVE.search(block)):
            continue
        journal = _JOURNAL.findall(block)[-_MAX_JOURNAL_LINES:]
        hosts = [host for host, _ in Counter(host for _, host in journal).most_common(1)]
        yield UnitStatus(
            start[1].partition(" ")[0].removesuffix(".service"),
            active[2],
            active[1].strip(),
            *_since(active[1], zone),
            [line[:_MAX_CHARACTERS].rstrip() for line, _ in journal],
            hosts + named,
            file,
        )


def _since(detail: str, zone: tzinfo) -> tuple[int, bool, int | None]:
    if not (match := _SINCE.search(detail)):
        return 0, False, None
    clock, zone_name, ago = match.groups()
    offset = "Z" if zone_name in ("UTC", "GMT") else zone_name if zone_name[:1] in "+-" else ""
    age_s = sum(int(number) * _SECONDS[unit] for number, unit in _SPAN.findall(ago or ""))
    since_ns = 0
    with suppress(ValueError, OverflowError):
        when = datetime.fromisoformat(clock + offset)
        since_ns = int(when.replace(tzinfo=when.tzinfo or zone).timestamp()) * SECOND
    return since_ns if 0 < since_ns < LATEST else 0, bool(offset), age_s * SECOND if ago else None
