"""One kind of header, compiled. This is the hot path."""

import re
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from rootward.events.telemetry import Level
from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.levels import level_marked, level_of_status
from rootward.formats.logs.record import Record
from rootward.formats.logs.stamps import Spelling
from rootward.formats.names import span_number, trace_text

REQUEST = re.compile(r'"(?:[A-Z]{3,9} [^"]{1,9999}+|-?)" (?P<status>[1-5]\d\d)\b')
_GROUPS = ("to_minute", "second", "fraction", "after", "level", "host", "component", "trace")
_level = lru_cache(maxsize=256)(level_marked)

# From a line and its number. None if the line has no such header.
Split = Callable[[str, int], Record | None]


class Layout(NamedTuple):
    pattern: str  # matches the header
    spelling: Spelling | None
    examples: list[str]
    carries: bool = False  # it stands before what other programs wrote, as syslog's does
    of_requests: bool = False  # an HTTP status gives the level
    is_message: bool = False  # as in an access log, where the client stands before the time


def compiled(layout: Layout, calendar: Calendar) -> Split:
    absent = "".join(f"(?P<{name}>)" for name in _GROUPS if f"(?P<{name}>" not in layout.pattern)
    pattern = re.compile(layout.pattern + absent, re.ASCII)
    examples = list(filter(None, map(pattern.match, layout.examples)))
    clock = calendar.clock(layout.spelling, examples) if layout.spelling and examples else None
    match_line, new = pattern.match, tuple.__new__
    in_order = itemgetter(*(pattern.groupindex[name] - 1 for name in _GROUPS))

    def split(line: str, number: int) -> Record | None:
        match = match_line(line)
        if match is None:
            return None
        to_minute, second, fraction, after, mark, host, name, trace = in_order(match.groups(""))
        time_ns = clock(to_minute, second, fraction, after) if clock else None
        end, name = match.end(), name.rstrip()
        # A third quicker than Record(...).
        record = new(
            Record,
            (
                number,
                1,
                time_ns,
                _level(mark),
                host,
                name,
                line[:end],
                line[end:],
                "",
                "",
                0,
                "",
                "",
            ),
        )
        if trace:
            return record._replace(trace=trace_text(trace), span_id=span_number(match["span"]))
        return record

    def split_request(line: str, number: int) -> Record | None:
        if (record := split(line, number)) is None:
            return None
        request = REQUEST.search(record.body)
        level = level_of_status(request["status"]) if request else Level.UNKNOWN
        header, body = ("", line) if layout.is_message else (record.header, record.body)
        return Record(number, 1, record.time_ns, level, record.host, record.component, header, body)

    return split_request if layout.of_requests else split
