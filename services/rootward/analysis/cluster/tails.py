"""Boils a container's log down to the few lines that the rules read."""

import re

from rootward.events.objects import LogLine

_MAX_CHARACTERS = 600
_KEPT = 15
_TROUBLE = re.compile(
    r"err|exception|fail|fatal|panic|denied|refused|emerg|crit|cannot|can't|could ?n[o']t|unable"
    r"|time[d ]*out|too many|exhaust|read.?only|not found|no such|unknown ?host|unreachable"
    r"|unavailable|in use|noauth|wrongpass|unauthori[sz]ed|forbidden",
    re.IGNORECASE,
)
_LISTENING = re.compile(r"listen|serving|started on|running on|on port|bound to", re.IGNORECASE)
_LONG_NUMBERS = re.compile(r"[0-9a-f]{8,}|\d+")


class Tail:
    """Keeps the latest troubled lines, those that say where it listens, and the very last."""

    def __init__(self) -> None:
        self._troubled: dict[str, tuple[int, LogLine]] = {}
        self._listening: dict[str, tuple[int, LogLine]] = {}
        self._others: dict[str, tuple[int, LogLine]] = {}
        self._added = 0

    def add(self, record: str, time_ns: int) -> bool:
        """Takes a line, or a joined stack trace. Returns whether it is more than routine."""
        lines = record.strip().splitlines()
        # Of a stack trace, the ends and the causes say what went wrong.
        causes = [line for line in lines[1:-1] if line.lstrip().startswith("Caused by")]
        is_notable = False
        for line in (*lines[:1], *causes[-2:], *lines[1:][-1:]):
            line = line.strip()[:_MAX_CHARACTERS]
            if _TROUBLE.search(line):
                kept = self._troubled
            else:
                kept = self._listening if _LISTENING.search(line) else self._others
            is_notable |= kept is not self._others
            self._keep(kept, line, time_ns)
        return is_notable

    def _keep(self, kept: dict[str, tuple[int, LogLine]], line: str, time_ns: int) -> None:
        shape = line if kept is self._listening else _LONG_NUMBERS.sub("", line)
        count = kept.pop(shape)[1].count if shape in kept else 0
        self._added += 1
        kept[shape] = self._added, LogLine(line, time_ns, count + 1)
        if len(kept) > (_KEPT if kept is self._troubled else _KEPT // 3):
            del kept[next(iter(kept))]

    def lines(self) -> list[LogLine]:
        kept = (*self._troubled.values(), *self._listening.values(), *self._others.values())
        return [line for _, line in sorted(kept, key=lambda pair: pair[0])]
