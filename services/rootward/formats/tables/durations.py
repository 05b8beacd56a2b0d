"""A column of durations, whose unit the file rarely states."""

import re
from decimal import Decimal
from unicodedata import normalize

import numpy as np

from rootward.errors import BadInput
from rootward.formats.tables.clocks import BAD, Clock, Times, complaint, integers, one_by_one
from rootward.formats.tables.header import TIME_UNITS
from rootward.formats.tables.numbers import decimal_mark, floats, plain_number
from rootward.formats.tables.sheet import Chunk, Sheet
from rootward.times import LATEST, SECOND, UNITS

_UNIT_NAMES = dict(zip(UNITS, ("", "milli", "micro", "nano"), strict=True))
_UNIT_IN_CELL = re.compile(rf"(.*\d) ?({'|'.join(TIME_UNITS)})")


class Durations:
    def __init__(self, sheet: Sheet, column: int, start: Clock, end: Clock | None) -> None:
        self._name = sheet.header.names[column]
        self._column = column
        self._mark = decimal_mark(sheet, [column])
        self.notes: tuple[str, ...] = ()
        values = floats(sheet.sample[column], self._mark)[0]
        unit = sheet.header.units.get(column)
        if unit is None and end:
            starts, ends = start.times(sheet.sample), end.times(sheet.sample)
            known = (starts != BAD) & (ends > starts) & (values > 0) & np.isfinite(values)
            if known.any():
                scale = np.median(np.log((ends - starts)[known]) - np.log(values[known]))
                unit = min(UNITS, key=lambda unit: abs(np.log(unit) - scale))
        if unit is None and np.isfinite(values).any():
            unit = self._unit_of(start, whole=not (values[np.isfinite(values)] % 1).any())
        self._unit = unit

    def _unit_of(self, start: Clock, whole: bool) -> int:
        """A sender measures both with one clock, unless the numbers themselves deny it."""
        column = start.finest
        plausible = (column.is_count and not whole) if column.unit == SECOND else True
        if not plausible or not (whole or column.is_count):
            raise BadInput(
                f"does not show the unit of its column {self._name}; "
                "name it duration_s, duration_ms, duration_us or duration_ns"
            )
        self.notes = (
            f"{self._name} is taken as {_UNIT_NAMES[column.unit]}seconds, like {column.name}",
        )
        return column.unit

    def lengths(self, chunk: Chunk) -> Times:
        """In nanoseconds; BAD where a cell is not a duration."""
        cells = chunk.columns[self._column]
        fast = integers(cells, self._unit) if self._unit else None
        return one_by_one(cells, self._parse) if fast is None else fast

    def complaint(self, chunk: Chunk, row: int) -> str:
        return complaint(self._name, chunk.columns[self._column][row], self._parse)

    def _parse(self, cell: str) -> int:
        unit = self._unit
        if len(cell) < 60 and (match := _UNIT_IN_CELL.fullmatch(normalize("NFKC", cell).strip())):
            cell, unit = match[1], TIME_UNITS[match[2]]
        number = plain_number(cell, self._mark)
        if number is None or unit is None:
            raise ValueError("is not a duration such as 12.5ms")
        length = int(Decimal(number) * unit)
        if not 0 <= length <= LATEST:
            raise ValueError("is negative" if length < 0 else "is longer than two centuries")
        return length
