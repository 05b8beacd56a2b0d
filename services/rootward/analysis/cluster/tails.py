"""Boils a container's log down to the few lines that the rules read."""

import re

from rootward.analysis.complaints import complaint_in
from rootward.events.objects import LogLine
from rootward.times import SECOND

_MAX_CHARACTERS = 800
_RUN_ENDS_AFTER_NS = 360 * SECOND  # longer than the kubelet waits to restart a container
_KEPT = 10
_KEPT_OF_ROUTINE = 5
_TROUBLE = re.compile(
    r"err|exception|fail|fatal|panic|denied|refused|emerg|crit|cannot|can't|could ?n[o']t|unable"
    r"|time[d ]*out|too many|exhaust|read.?only|not found|no such|unknown ?host|unreachable"
    r"|unavailable|in use|noauth|wrongpass|authori[sz]ed|forbidden|not permitted|out of memory"
    r"|no (?:healthy|live) upstream|no route to|not (?:primary|master|known|enough)|slots are"
    r"|deadline.?exceeded|enotfound|eai_again|nxdomain|misbehaving|ehostunreach|eaddrinuse"
    r"|bad_alloc|clients reached",
    re.IGNORECASE,
)
_LISTENING = re.compile(
    r"listen|serving|started on|running on|on port|bound to|server at", re.IGNORECASE
)
_NUMBERS = re.compile(r"[0-9a-f]{8,}|\d+")
# Java's and .NET's inner exceptions, Python's earlier ones, and gRPC's details.
_CAUSE = re.compile(r"\s*(?:Caused by|---> |details = |[\w.]{1,200}(?:Error|Exception): )")

_Kept = dict[object, tuple[int, LogLine]]


def is_troubled(line: str) -> bool:
    return bool(_TROUBLE.search(line))


class Tail:
    """Keeps the latest complaints, other troubled lines, where it listens, and the very last.

    A line that repeats keeps its first wording, so that a finding which quotes it stays the same.
    """

    def __init__(self) -> None:
        self._complaints: _Kept = {}
        self._troubled: _Kept = {}
        self._listening: _Kept = {}
        self._others: _Kept = {}
        self._added = 0

    def add(self, record: str, time_ns: int) -> bool:
        """Takes a line, or a joined stack trace. Returns whether it is more than routine."""
        lines = record.strip().splitlines()
        # Of a stack trace, the ends and the causes say what went wrong.
        causes = [line for line in lines[1:-1] if _CAUSE.match(line)]
        is_notable = False
        for whole in (*lines[:1], *causes[-3:], *lines[1:][-1:]):
            line = _shortened(whole.strip())
            kept, shape = self._place(line)
            is_notable |= kept is not self._others
            earlier = kept.pop(shape, (0, None))[1]
            if earlier is None or time_ns - earlier.time_ns > _RUN_ENDS_AFTER_NS:
                earlier = LogLine(line, count=0)
            self._added += 1
            kept[shape] = self._added, LogLine(earlier.text, time_ns, earlier.count + 1)
            if len(kept) > (_KEPT_OF_ROUTINE if kept is self._others else _KEPT):
                del kept[next(iter(kept))]
        return is_notable

    def _place(self, line: str) -> tuple[_Kept, object]:
        """Where it is kept, and what it has in common with its repeats."""
        if is_troubled(line):
            if complaint := complaint_in(line):
                return self._complaints, complaint
            return self._troubled, _NUMBERS.sub("", line)
        if _LISTENING.search(line):
            return self._listening, line
        return self._others, _NUMBERS.sub("", line)

    def lines(self) -> list[LogLine]:
        groups = (self._complaints, self._troubled, self._listening, self._others)
        kept = (pair for group in groups for pair in group.values())
        return [line for _, line in sorted(kept, key=lambda pair: pair[0])]


def _shortened(line: str) -> str:
    """Without its middle: a wrapped error has its cause at the end."""
    half = _MAX_CHARACTERS // 2
    return line if len(line) <= _MAX_CHARACTERS else f"{line[:half]} ... {line[-half:]}"
