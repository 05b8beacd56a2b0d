"""From a file to its records."""

import time
from collections.abc import Iterable, Iterator
from datetime import UTC, tzinfo
from itertools import accumulate, chain

from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.envelopes import Opener, opener_for, unwrapped
from rootward.formats.logs.lines import MAX_BODY_CHARACTERS, blocks, cleaned, clipped
from rootward.formats.logs.record import Record
from rootward.formats.logs.splitter import Splitter
from rootward.formats.logs.stack_traces import Joint
from rootward.formats.text import TextFile

# A record for each line, and the header that the program itself gave that line.
_Block = tuple[list[Record], list[str]]


def read_records(
    file: TextFile, zone: tzinfo = UTC, *, now_ns: int | None = None
) -> Iterator[Record]:
    """Takes any text. The records are in the file's order, and cover each of its lines once.

    `zone` is for times that name none. Times without a year are not taken to be after `now_ns`.
    """
    return records_of(file, calendar_of(file, zone, now_ns))


def calendar_of(file: TextFile, zone: tzinfo, now_ns: int | None = None) -> Calendar:
    return Calendar(zone, now_ns or time.time_ns(), [cleaned(line) for line in file.excerpts()])


def records_of(file: TextFile, calendar: Calendar) -> Iterator[Record]:
    lines = blocks(file.from_start())
    first = next(lines, [])
    lines = chain([first], lines)
    opener = opener_for(first, calendar)
    return _joined(_opened(lines, opener, calendar) if opener else _plain(lines, calendar))


def _plain(lines: Iterable[list[str]], calendar: Calendar) -> Iterator[_Block]:
    splitter, number = Splitter(calendar), 1
    for block in lines:
        records = splitter.records(block, range(number, number + len(block)))
        number += len(block)
        yield records, [record.header for record in records]


def _opened(lines: Iterable[list[str]], opener: Opener, calendar: Calendar) -> Iterator[_Block]:
    # The envelope's time is complete, so nothing that is assumed of the inner one is worth a note.
    splitter, number = Splitter(Calendar(UTC, time.time_ns())), 1
    has_times = False
    for block in unwrapped(lines, opener, calendar):
        if number == 1 and not (has_times := any(one.time_ns for one in block)):
            splitter = Splitter(calendar)
        *numbers, number = accumulate((one.lines for one in block), initial=number)
        inner = splitter.records([one.text for one in block], numbers)
        records = [
            Record(
                record.line,
                outer.lines,
                outer.time_ns if has_times else outer.time_ns or record.time_ns,
                record.level,
                record.host,
                record.component,
                outer.header + record.header,
                record.body,
                record.service or outer.service,
                record.trace,
                record.span_id,
                record.namespace,
                outer.pod or record.pod,
            )
            for outer, record in zip(block, inner, strict=True)
        ]
        yield records, [record.header for record in inner]


def _joined(split: Iterable[_Block]) -> Iterator[Record]:
    held: Record | None = None
    joint: Joint | None = None
    last_ns: int | None = None
    for records, headers in split:
        if last_ns is None:  # what precedes the first time, such as a banner, takes that time
            last_ns = next((one.time_ns for one in records if one.time_ns is not None), None)
        for record, header in zip(records, headers, strict=True):
            if len(record.body) > MAX_BODY_CHARACTERS:
                record = record._replace(body=clipped(record.body))
            if held is not None:
                if not header:
                    joint = joint or Joint(held)
                    if joint.takes(record):
                        continue
                yield joint.record() if joint else held
            held, joint = record, None
            if record.time_ns is not None:
                last_ns = record.time_ns
            elif last_ns is not None:
                held = record._replace(time_ns=last_ns)
    if held is not None:
        yield joint.record() if joint else held
