"""From a file to its records."""

import time
from collections.abc import Iterable, Iterator
from datetime import UTC, tzinfo
from itertools import accumulate, chain
from operator import attrgetter

from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.envelopes import Opener, opener_for, unwrapped
from rootward.formats.logs.lines import MAX_BODY_CHARACTERS, blocks, cleaned, clipped
from rootward.formats.logs.record import Record
from rootward.formats.logs.splitter import Splitter
from rootward.formats.logs.stack_traces import Joint
from rootward.formats.text import TextFile

# A record for each line, and the header that the program itself gave that line.
_Block = tuple[list[Record], list[str]]
_BODY, _TIME = attrgetter("body"), attrgetter("time_ns")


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
    split = _opened(lines, opener, calendar) if opener else _plain(lines, calendar)
    return chain.from_iterable(_joined(split))


def _plain(lines: Iterable[list[str]], calendar: Calendar) -> Iterator[_Block]:
    splitter, number = Splitter(calendar), 1
    for block in lines:
        records = splitter.records(block, range(number, number + len(block)))
        number += len(block)
        yield records, [record.header for record in records]


def _opened(lines: Iterable[list[str]], opener: Opener, calendar: Calendar) -> Iterator[_Block]:
    # The envelope's time is complete, so nothing that is assumed of the inner one is worth a note.
    splitter, number = Splitter(Calendar(UTC, time.time_ns())), 1
    for block in unwrapped(lines, opener, calendar):
        if number == 1 and not any(one.time_ns for one in block):
            splitter = Splitter(calendar)
        *numbers, number = accumulate((one.lines for one in block), initial=number)
        inner = splitter.records([one.text for one in block], numbers)
        records = [
            Record(
                record.line,
                outer.lines,
                outer.time_ns or record.time_ns,
                record.level,
                record.host,
                record.component,
                outer.header + record.header,
                record.body,
                record.service or outer.service,
                record.trace,
                record.span_id,
                outer.namespace or record.namespace,
                outer.pod or record.pod,
            )
            for outer, record in zip(block, inner, strict=True)
        ]
        yield records, [record.header for record in inner]


def _joined(split: Iterable[_Block]) -> Iterator[list[Record]]:
    """The last record of a block is held back, since it may go on in the next."""
    held: Record | None = None
    joint: Joint | None = None
    last_ns: int | None = None
    for records, headers in split:
        records, last_ns = _timed(_bounded(records), last_ns)
        done = []
        for record, header in zip(records, headers, strict=True):
            if held is not None:
                if not header:
                    joint = joint or Joint(held)
                    if joint.takes(record):
                        continue
                done.append(joint.record() if joint else held)
            held, joint = record, None
        yield done
    if held is not None:
        yield [joint.record() if joint else held]


def _bounded(records: list[Record]) -> list[Record]:
    if max(map(len, map(_BODY, records)), default=0) <= MAX_BODY_CHARACTERS:
        return records
    return [record._replace(body=clipped(record.body)) for record in records]


def _timed(records: list[Record], last_ns: int | None) -> tuple[list[Record], int | None]:
    """A line without a time takes the one before. A banner above the first time takes that."""
    times = list(map(_TIME, records))
    if None not in times:
        return records, times[-1] if times else last_ns
    if last_ns is None:
        last_ns = next((one for one in times if one is not None), None)
    for at, time_ns in enumerate(times):
        if time_ns is not None:
            last_ns = time_ns
        elif last_ns is not None:
            records[at] = records[at]._replace(time_ns=last_ns)
    return records, last_ns
