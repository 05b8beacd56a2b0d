"""Columns of times, as nanoseconds. An integer never passes through a float."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, tzinfo
from decimal import Decimal
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from rootward.errors import BadInput
from rootward.formats.tables.numbers import decimal_mark, is_gap, plain_number
from rootward.formats.tables.sheet import Cells, Chunk, Sheet
from rootward.formats.text import quoted
from rootward.formats.timestamps import day_and_month, in_range, parse_date
from rootward.times import EARLIEST_EPOCH, LATEST, SECOND, UNITS

BAD = -1
_SPREADSHEET_DAYS = (36526, 73051)  # 2000 to 2100
_ISO_LINES = re.compile(
    r"(?:(?:19[7-9]|2[01]\d)\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?Z?\n)*+", re.ASCII
)
_COMPACT_DATE = re.compile(r"\s*(?:19|20)\d{12}\s*$")
_CLOCK_ONLY = re.compile(r"\s*\d\d?:\d\d")
_FRACTION = re.compile(r":\d\d[.,](\d+)")

Times = NDArray[np.int64]


def integers(cells: Cells, unit: int, least: int = 0) -> Times | None:
    """The fast way to nanoseconds: None unless every cell is an integer, BAD if out of range."""
    try:
        counts = np.fromiter(map(int, cells), np.int64, len(cells))
    except (ValueError, OverflowError):
        return None
    return np.where((counts >= least // unit) & (counts <= LATEST // unit), counts * unit, BAD)


def one_by_one(cells: Cells, parse: Callable[[str], int]) -> Times:
    """The slow way, BAD where `parse` raises ValueError."""
    parsed = dict.fromkeys(cells, BAD)
    for cell in parsed:
        try:
            parsed[cell] = parse(cell)
        except ValueError:
            continue
    return np.fromiter(map(parsed.__getitem__, cells), np.int64, len(cells))


def complaint(name: str, cell: str, parse: Callable[[str], int]) -> str:
    """Why `parse` refused a cell."""
    try:
        parse(cell)
    except ValueError as error:
        if not is_gap(cell):
            return f"{name} {quoted(cell)} {error}"
    return f"{name} is empty"


class TimeColumn:
    """Settles the unit and the order of day and month once, so that all rows agree."""

    def __init__(self, sheet: Sheet, column: int, zone: tzinfo, clock: int | None = None) -> None:
        self.name = sheet.header.names[column] or "the time"
        self._column = column
        self._clock = clock  # a column with the time of day, if this one has only dates
        self._zone = sheet.header.zones.get(
            column if clock is None else clock, sheet.header.zones.get(column, zone)
        )
        self._day_first: bool | None = None
        self._mark = "."
        self._least = EARLIEST_EPOCH
        sample = [cell for cell in self.cells(sheet.sample) if not is_gap(cell)]
        counts = [cell for cell in sample if plain_number(cell, ".") or plain_number(cell, ",")]
        with_digits = sum(any(map(str.isdigit, cell)) for cell in sample)
        self.is_count = len(counts) * 2 > with_digits and not _COMPACT_DATE.match(counts[0])
        # What the last digit counts, or for a number with a fraction, the last before the mark.
        self.unit = SECOND
        if self.is_count:
            self._mark = decimal_mark(sheet, [column])
            self._settle_unit(counts, sheet.header.units.get(column))
        else:
            digits = max((len(found) for found in _FRACTION.findall(" ".join(sample))), default=0)
            self.unit = UNITS[min((digits + 2) // 3, 3)]
            if any(map(day_and_month, sample)):
                self._day_first = self._settle_order(sheet)

    def _settle_unit(self, cells: Cells, named: int | None) -> None:
        counts = [Decimal(plain_number(cell, self._mark) or 0) for cell in cells]
        typical = median_low([count for count in counts if count > 0] or [Decimal(0)])
        fitting = [unit for unit in UNITS if EARLIEST_EPOCH <= typical * unit <= LATEST]
        if fitting:
            self.unit = fitting[0]
            return
        if named is None and all(_SPREADSHEET_DAYS[0] <= n < _SPREADSHEET_DAYS[1] for n in counts):
            raise BadInput(
                f"has the time {quoted(cells[0])}, which may be a spreadsheet's day number; "
                "format the column as dates, or name it time_s if it counts seconds"
            )
        # A count from the start of the recording.
        self.unit, self._least = named or SECOND, 0

    def _settle_order(self, sheet: Sheet) -> bool | None:
        doubtful = None
        for chunk in sheet.chunks():
            for line, cell in zip(chunk.lines, chunk.columns[self._column], strict=True):
                first, second = day_and_month(cell) or (0, 0)
                if min(first, second) <= 12 < max(first, second) <= 31:
                    return first > 12
                if first != second and max(first, second) <= 12:
                    doubtful = doubtful or f"{quoted(cell)} on line {line}"
        if doubtful:
            raise BadInput(
                f"has the date {doubtful}, and no other shows whether the day or the month "
                "comes first; write the dates year first, as in 2026-01-05"
            )
        return None

    def cells(self, columns: Sequence[Cells]) -> Cells:
        if self._clock is None:
            return columns[self._column]
        return list(map(" ".join, zip(columns[self._column], columns[self._clock], strict=True)))

    def convert(self, cells: Cells) -> Times:
        fast = integers(cells, self.unit, self._least) if self.is_count else self._iso(cells)
        return one_by_one(cells, self.parse) if fast is None else fast

    def _iso(self, cells: Cells) -> Times | None:
        # numpy would also take "now", and wrap around on a far year, so the shape is checked first.
        text = "\n".join(cells) + "\n"
        if text.count("\n") != len(cells) or not _ISO_LINES.fullmatch(text):
            return None
        if self._zone is not UTC and text.count("Z") != len(cells):
            return None
        try:
            return np.array(text.replace("Z", "").splitlines(), "datetime64[ns]").astype(np.int64)
        except ValueError:
            return None

    def parse(self, cell: str) -> int:
        number = plain_number(cell, self._mark) if self.is_count else None
        if number is None:
            return parse_date(cell, self._zone, day_first=self._day_first)
        count = Decimal(number)
        if "e" in number and self._least and len(count.as_tuple().digits) < 8:
            raise ValueError("was rounded, as spreadsheets do; use the file as it was exported")
        time_ns = in_range(int(count * self.unit))
        if time_ns < self._least:
            raise ValueError("is decades before the other times")
        return time_ns


class Clock:
    """The columns that tell the same time. The finest is used; the others fill its gaps."""

    def __init__(self, sheet: Sheet, columns: Sequence[int], zone: tzinfo) -> None:
        of_day = [at for at in columns if _mostly(_CLOCK_ONLY.match, sheet.sample[at])]
        candidates, refusals = [], []
        for column in [at for at in columns if at not in of_day] or columns:
            dates_only = column not in of_day and _mostly(_is_date_only, sheet.sample[column])
            clock = of_day[0] if of_day and dates_only else None
            try:
                candidates.append(TimeColumn(sheet, column, zone, clock))
            except BadInput as error:
                refusals.append(error)
        usable = [one for one in candidates if (one.convert(one.cells(sheet.sample)) != BAD).any()]
        if refusals and not usable:
            raise refusals[0]
        self._columns = sorted(usable or candidates, key=lambda one: (one.unit, not one.is_count))
        self.finest = self._columns[0]

    def times(self, columns: Sequence[Cells]) -> Times:
        """BAD where no column has a good time."""
        times = self.finest.convert(self.finest.cells(columns))
        for other in self._columns[1:]:
            if len(missing := np.flatnonzero(times == BAD)):
                cells = other.cells(columns)
                times[missing] = other.convert([cells[row] for row in missing.tolist()])
        return times

    def reject(self, chunk: Chunk, rows: NDArray[np.bool_]) -> None:
        cells = self.finest.cells(chunk.columns)
        for row in np.flatnonzero(rows).tolist():
            chunk.reject(row, complaint(self.finest.name, cells[row], self.finest.parse))

    def read(self, chunk: Chunk) -> Times:
        """Rejects the rows that have no good time."""
        times = self.times(chunk.columns)
        self.reject(chunk, times == BAD)
        return times


def _is_date_only(cell: str) -> bool:
    return ":" not in cell and not plain_number(cell, ".")


def _mostly(test: Callable[[str], object], cells: Cells) -> bool:
    return sum(bool(test(cell)) for cell in cells[:20]) * 2 > len(cells[:20])
