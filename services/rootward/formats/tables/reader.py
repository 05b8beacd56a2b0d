"""Decides what a table holds, and reads it."""

from collections.abc import Iterator
from datetime import UTC, tzinfo

from rootward.errors import BadInput
from rootward.formats.decoded import Rejection
from rootward.formats.reading import Piece, Reading
from rootward.formats.tables.header import Role
from rootward.formats.tables.logs import LogTable
from rootward.formats.tables.metrics import MetricTable
from rootward.formats.tables.sheet import Sheet, find_sheet
from rootward.formats.tables.spans import SpanTable
from rootward.formats.text import TextFile, quoted
from rootward.formats.timestamps import parse_date

_Table = SpanTable | LogTable | MetricTable


def read_table(file: TextFile, zone: tzinfo) -> Reading | None:
    """None if the file is no table. Raises BadInput if it lacks a column or is ambiguous."""
    sheet = find_sheet(file)
    if sheet is None:
        return None
    table = _table(sheet, zone)
    return Reading(table.read_as, _pieces(sheet, table), table.notes)


def _table(sheet: Sheet, zone: tzinfo) -> _Table:
    header = sheet.header
    has_ids = header.has(Role.TRACE, Role.SPAN, Role.PARENT)
    # Logs carry trace ids too, and spans may carry a message.
    is_timed_call = header.has(Role.PARENT) and header.has(Role.DURATION, Role.END)
    if is_timed_call or (has_ids and not header.has(Role.BODY, Role.LEVEL)):
        return SpanTable(sheet, zone)
    times = header.all(Role.TIME) or header.all(Role.START) or _dated_index(sheet)
    if not times:
        raise BadInput(
            "looks like a table, but has no column named time or timestamp; "
            f"its header is {quoted(sheet.separator.join(header.names))}"
        )
    if header.has(Role.BODY):
        return LogTable(sheet, times, zone)
    if header.has(Role.LEVEL) and not header.has(Role.VALUE):
        raise BadInput("looks like logs, but has no column named message, body or log")
    return MetricTable(sheet, times, zone)


def _dated_index(sheet: Sheet) -> list[int]:
    """The first column if it holds dates, whatever it is called; pandas leaves it unnamed."""
    try:
        parse_date(sheet.sample[0][0], UTC, day_first=True)
    except (IndexError, ValueError):
        return []
    return [0]


def _pieces(sheet: Sheet, table: _Table) -> Iterator[Piece]:
    for chunk in sheet.chunks():
        if len(chunk) and len(rows := table.read(chunk)):
            yield rows
        for line, reason in sorted(chunk.problems.items()):
            yield Rejection(f"line {line}", reason)
