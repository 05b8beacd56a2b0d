"""Decides which lines of a container's log are taken: each once, and only so many a second."""

import re
import time
from collections import Counter, deque
from collections.abc import Iterable
from datetime import UTC
from typing import NamedTuple

from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.lines import cleaned
from rootward.times import SECOND

LONGEST_LINE_BYTES = 2**16
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)", re.ASCII)
# It follows directly on a last line that was left unfinished.
_KUBELETS_ERROR = re.compile(
    r"(?:unable to retrieve container logs for \S+|rpc error: code = NotFound desc = "
    r'an error occurred when try to find container "\w+": not found)$'
)
_REMEMBERED_LINES = 256
_BURST_S = 10
_CHARACTERS_PER_LINE = 1000  # a longer one counts as several
_LAST_WORDS = 100


class Line(NamedTuple):
    time_ns: int
    text: str


class Cursor:
    """A log resumes at a whole second, and the times of stdout and stderr may cross."""

    def __init__(self) -> None:
        self.newest_ns = 0
        self._calendar = Calendar(UTC, time.time_ns())
        self._recent: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED_LINES)
        self._repeats: Counter[tuple[int, int]] = Counter()
        self._floor_ns = 0

    def resume(self) -> None:
        """What follows may begin with lines that were taken already."""
        self._repeats = Counter(self._recent)
        self._floor_ns = min(self._recent, default=(0, 0))[0]

    def new(self, raw: Iterable[bytes]) -> list[Line]:
        lines = []
        for one in raw:
            stamp, _, text = one.decode(errors="replace").partition(" ")
            time_ns = self._calendar.time_of(stamp) if _STAMP.fullmatch(stamp) else None
            # Without a time it is the kubelet's own, such as "unable to retrieve container logs".
            if not time_ns or time_ns < self._floor_ns:
                continue
            text = _KUBELETS_ERROR.sub("", text) if " container" in text else text
            key = time_ns, hash(text)
            if self._repeats[key]:
                self._repeats[key] -= 1
                continue
            self._recent.append(key)
            self._floor_ns, self.newest_ns = 0, max(self.newest_ns, time_ns)
            lines.append(Line(time_ns, cleaned(text).strip("\r").replace("\r", " ")))
        return lines


class Allowance:
    """It goes by the lines' own times, so catching up after a break loses nothing."""

    def __init__(self, lines_per_s: float) -> None:
        self._rate = lines_per_s
        self._left = 0.0
        self._at_ns = 0
        self._refused: deque[Line] = deque(maxlen=_LAST_WORDS)

    def admit(self, lines: Iterable[Line]) -> tuple[list[Line], int]:
        """Those within the rate, and how many have been dropped for good."""
        admitted, dropped = [], 0
        for line in lines:
            earned = max(0, line.time_ns - self._at_ns) / SECOND * self._rate
            self._left, self._at_ns = min(self._left + earned, self._rate * _BURST_S), line.time_ns
            if self._left >= 1:
                self._left -= 1 + len(line.text) // _CHARACTERS_PER_LINE
                admitted.append(line)
                dropped += len(self._refused)
                self._refused.clear()
            else:
                dropped += len(self._refused) == _LAST_WORDS
                self._refused.append(line)
        return admitted, dropped

    def last_words(self) -> list[Line]:
        """The lines that a flood ended with, since they may say why the container died."""
        lines = list(self._refused)
        self._refused.clear()
        return lines
