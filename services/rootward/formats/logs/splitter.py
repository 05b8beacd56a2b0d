"""Splits each line into header and body, learning the headers as it meets them."""

import re
from collections.abc import Sequence

from rootward.events.telemetry import Level
from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.inference import layouts
from rootward.formats.logs.layout import Split, compiled
from rootward.formats.logs.levels import level_marked
from rootward.formats.logs.record import Record
from rootward.formats.logs.structured import structured

MAX_LAYOUTS = 12
SAMPLE_LINES = 400
_NAMED_FIELDS = re.compile(r'\{\s*"|[A-Za-z_@][\w.@/-]*+=')
# What is plainly a header of its own, after the header of syslog or the like.
_CARRIED = re.compile(
    r'\{"|(?:time|ts|level)=|(?P<level>[IWEF])\d{4} \d\d:\d\d:\d\d\.\d++ ++\d++ \S+:\d++\] '
)


class Splitter:
    """With `timed_only`, a level alone makes no header, and named fields stay as they are."""

    def __init__(self, calendar: Calendar, *, timed_only: bool = False) -> None:
        self._calendar = calendar
        self._timed_only = timed_only
        self._splits: dict[str, Split] = {}
        # Text without headers is not searched in every block: the pause doubles with each failure.
        self._failures = self._pause = 0

    def records(self, lines: list[str], numbers: Sequence[int]) -> list[Record]:
        """One for each line. That of a line without a header has the line as its body."""
        splits = iter(self._splits.values())
        found: list[Record | None] = [None] * len(lines)
        if first := next(splits, None):
            found = list(map(first, lines, numbers))
        if not all(found):
            missing = [at for at, record in enumerate(found) if record is None]
            if not self._timed_only:
                missing = self._apply(self._named_fields, lines, numbers, found, missing)
            for split in splits:
                missing = self._apply(split, lines, numbers, found, missing)
            for split in self._learn([lines[at] for at in missing], len(lines)):
                missing = self._apply(split, lines, numbers, found, missing)
            for at in missing:
                found[at] = Record(numbers[at], 1, None, Level.UNKNOWN, "", "", "", lines[at])
        return list(filter(None, found))

    @staticmethod
    def _apply(
        split: Split,
        lines: list[str],
        numbers: Sequence[int],
        found: list[Record | None],
        missing: list[int],
    ) -> list[int]:
        for at in missing:
            found[at] = split(lines[at], numbers[at])
        return [at for at in missing if found[at] is None]

    def _named_fields(self, line: str, number: int) -> Record | None:
        return structured(line, number, self._calendar) if _NAMED_FIELDS.match(line) else None

    def _learn(self, unknown: list[str], of_lines: int) -> list[Split]:
        # Indented lines go on from the one before, and are no vote against a header.
        candidates = [line for line in unknown if line[:4].strip() and line[0] != "\t"]
        if not candidates or len(self._splits) >= MAX_LAYOUTS:
            return []
        if self._pause:
            self._pause -= 1
            return []
        step = -(-len(candidates) // SAMPLE_LINES) | 1  # odd, for files whose lines alternate
        sample = [line[:2000] for line in candidates[::step]]
        voters = of_lines - len(unknown) + len(candidates)
        learned = []
        for layout in layouts(sample, voters / step / 2):
            is_wanted = layout.spelling or not self._timed_only
            if is_wanted and layout.pattern not in self._splits and len(self._splits) < MAX_LAYOUTS:
                split = compiled(layout, self._calendar)
                learned.append(self._carrying(split) if layout.carries else split)
                self._splits[layout.pattern] = learned[-1]
        self._failures = 0 if learned else min(self._failures + 1, 5)
        self._pause = 2**self._failures - 1 if len(candidates) > SAMPLE_LINES else 0
        return learned

    def _carrying(self, split: Split) -> Split:
        def split_twice(line: str, number: int) -> Record | None:
            outer = split(line, number)
            if outer is None or not (match := _CARRIED.match(outer.body)):
                return outer
            if match["level"]:
                return outer._replace(
                    level=level_marked(match["level"]),
                    header=outer.header + match[0],
                    body=outer.body[match.end() :],
                )
            if not (inner := structured(outer.body, number, self._calendar)):
                return outer
            return inner._replace(
                time_ns=inner.time_ns or outer.time_ns,
                level=inner.level or outer.level,
                host=outer.host or inner.host,
                component=outer.component or inner.component,
                header=outer.header + inner.header,
            )

        return split_twice
