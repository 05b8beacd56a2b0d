"""A table with a row for each log record."""

from datetime import UTC, tzinfo

from rootward.events.telemetry import Level, Logs
from rootward.formats.log_text import level_in, uncoloured, unwrapped
from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.levels import level_of_field
from rootward.formats.logs.splitter import Splitter
from rootward.formats.names import trace_text
from rootward.formats.tables.clocks import Clock
from rootward.formats.tables.header import Role
from rootward.formats.tables.identity import each, named_after, origin, span_numbers
from rootward.formats.tables.numbers import holds_numbers
from rootward.formats.tables.sheet import Chunk, Sheet
from rootward.times import DAY, LATEST


class LogTable:
    read_as = "CSV logs"
    notes: tuple[str, ...] = ()

    def __init__(self, sheet: Sheet, times: list[int], zone: tzinfo) -> None:
        self._header = sheet.header
        self._clock = Clock(sheet, times, zone)
        self._service = named_after(sheet.name)
        # The table's own times count, so the calendar's guesses are never used.
        self._splitter = Splitter(Calendar(UTC, LATEST - DAY), timed_only=True)
        # A column called "line" may hold line numbers.
        self._body = min(
            sheet.header.all(Role.BODY), key=lambda column: holds_numbers(sheet.sample[column])
        )

    def read(self, chunk: Chunk) -> Logs:
        header = self._header
        cells = [uncoloured(unwrapped(cell.rstrip())) for cell in chunk.columns[self._body]]
        records = self._splitter.records(cells, chunk.lines)
        level, trace, span = map(header.first, (Role.LEVEL, Role.TRACE, Role.SPAN))
        named = (
            [Level.UNKNOWN] * len(chunk)
            if level is None
            else each(level_of_field, chunk.columns[level])
        )
        logs = Logs.from_columns(
            len(chunk),
            time_ns=self._clock.read(chunk),
            body=[record.body for record in records],
            header=[record.header for record in records],
            component=[record.component for record in records],
            level=[
                known or record.level or level_in(cell)
                for known, record, cell in zip(named, records, cells, strict=True)
            ],
            trace="" if trace is None else each(trace_text, chunk.columns[trace]),
            span_id=0 if span is None else span_numbers(chunk.columns[span]),
            **origin(header, chunk, self._service),
        )
        return logs.take(chunk.accepted()) if chunk.problems else logs
