"""A raw log as rows of telemetry, for `analyze` and `replay`."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time, tzinfo
from itertools import chain, islice

from rootward.events.telemetry import Logs
from rootward.formats.logs.clocks import SOME_DAY, Calendar
from rootward.formats.logs.origin import Origin, origin_of
from rootward.formats.logs.reader import calendar_of, records_of
from rootward.formats.logs.recognition import is_log
from rootward.formats.logs.record import Record
from rootward.formats.names import workload_of
from rootward.formats.reading import Reading
from rootward.formats.tables.sheet import find_sheet
from rootward.formats.text import TextFile
from rootward.times import DAY, MILLISECOND, from_datetime

_SAMPLE_RECORDS = 200
_CHUNK_ROWS = 10_000
_CHUNK_CHARACTERS = 2**22
_MADE_UP_START_NS = from_datetime(datetime.combine(SOME_DAY, time(), UTC))
_MADE_UP_STEP_NS = 100 * MILLISECOND
# "sshd" of "/usr/sbin/sshd" and of "sshd(pam_unix)".
_PROGRAM = re.compile(r"(?:[^(]*/)?([^(/]*)")


def read_log(file: TextFile, zone: tzinfo) -> Reading | None:
    """None if the text is plainly something else."""
    sheet = find_sheet(file)
    if sheet and (sheet.header.recognised > 1 or sheet.header.names[0] in file.head[:40]):
        return None
    calendar = calendar_of(file, zone)
    records = (record for record in records_of(file, calendar) if record.header or record.body)
    sample = list(islice(records, _SAMPLE_RECORDS))
    if not sample or not is_log(file.name, file.head, sample):
        return None
    origin = origin_of(file.name)
    tables = (
        _table(chunk, file.name, origin, calendar) for chunk in _chunks(chain(sample, records))
    )
    return Reading("log lines", tables, calendar.notes)


def read_known_log(
    file: TextFile, zone: tzinfo, origin: Origin
) -> tuple[Iterator[Logs], list[str]]:
    """The tables, and what had to be assumed for them, of text that is known to be a log."""
    calendar = calendar_of(file, zone)
    records = (record for record in records_of(file, calendar) if record.header or record.body)
    return (_table(one, file.name, origin, calendar) for one in _chunks(records)), calendar.notes


def is_undated(time_ns: int) -> bool:
    """Whether it lies in the year that is made up for lines without a date."""
    return _MADE_UP_START_NS - DAY <= time_ns < _MADE_UP_START_NS + 365 * DAY


def _chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    chunk, characters = [], 0
    for record in records:
        chunk.append(record)
        characters += len(record.header) + len(record.body)
        if len(chunk) >= _CHUNK_ROWS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _service(record: Record, origin: Origin) -> str:
    if record.pod:
        return workload_of(record.pod)
    if origin.is_shared and record.host and (program := _PROGRAM.match(record.component)):
        return program[1] or origin.service
    return origin.service


def _table(records: list[Record], name: str, origin: Origin, calendar: Calendar) -> Logs:
    column = dict(zip(Record._fields, zip(*records, strict=True), strict=True))
    times = column["time_ns"]
    if None in times:
        calendar.note(
            f"has lines without a time, which were given ten a second from {SOME_DAY}: "
            "their order is real, their times are not"
        )
        times = tuple(
            _MADE_UP_START_NS + (record.line - 1) * _MADE_UP_STEP_NS
            if record.time_ns is None
            else record.time_ns
            for record in records
        )
    return Logs.from_columns(
        len(records),
        time_ns=times,
        service=[record.service or _service(record, origin) for record in records],
        namespace=[record.namespace or origin.namespace for record in records],
        instance=[record.pod or record.host or origin.pod for record in records],
        file=name,
        **{
            key: column[key]
            for key in ("body", "level", "trace", "span_id", "header", "component", "line")
        },
    )
