"""The grid in a text file: its separator, its header and its rows, a chunk at a time."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, repeat
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rootward.formats.tables.header import Header
from rootward.formats.text import HEAD_CHARACTERS, TextFile

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 30
MAX_ROW_CHARACTERS = 2**20
_CHUNK_CHARACTERS = 2**20
_SAMPLE_ROWS = 500
_SAMPLE_CHUNKS = 32  # rows may be long
_DATA = re.compile(r"\s*[-+]?\d[\d\s:.,/TZ+-]*$")
_TIME = re.compile(r"\d\d:\d\d:\d\d|\d{4}-\d\d-\d\d")
_BLANK = " \t\xa0\ufeff-=_`"
_TOTALS = frozenset({"Total", "TOTAL", "Grand Total", "Sum"})

Cells = Sequence[str]

# The module's own limit, which is global, is too small for a long stack trace.
csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_CHARACTERS))


@dataclass
class Chunk:
    columns: list[Cells]
    lines: Sequence[int]  # on which each row begins
    problems: dict[int, str] = field(default_factory=dict)  # by line

    def __len__(self) -> int:
        return len(self.lines)

    def reject(self, row: int, reason: str) -> None:
        """A row is reported once, for its first problem."""
        self.problems.setdefault(self.lines[row], reason)

    def accepted(self) -> NDArray[np.bool_]:
        return ~np.isin(self.lines, list(self.problems))


class Sheet:
    def __init__(self, file: TextFile, separator: str, header: Header, header_line: int) -> None:
        self.name = file.name
        self.separator = separator
        self.header = header
        self._file = file
        self._header_line = header_line
        self._width = len(header.names)

    @cached_property
    def sample(self) -> list[Cells]:
        """The first rows, as columns. Ask for it before reading chunks."""
        rows: list[Cells] = []
        for chunk in islice(self.chunks(_CHUNK_CHARACTERS // 8), _SAMPLE_CHUNKS):
            rows += islice(zip(*chunk.columns, strict=True), _SAMPLE_ROWS)
            if len(rows) >= _SAMPLE_ROWS:
                break
        return self._columns(rows)

    def chunks(self, characters: int = _CHUNK_CHARACTERS) -> Iterator[Chunk]:
        """Starts again from the top, which ends any earlier pass."""
        text = self._file.from_start()
        for _ in range(self._header_line):
            text.readline()
        first = self._header_line + 1
        lines: list[str] = []
        while (more := _read_lines(text, characters)) or lines:
            lines += more
            chunk, used = self._regular(lines, first) or self._irregular(lines, first, bool(more))
            yield chunk
            lines, first = lines[used:], first + used

    def _regular(self, lines: list[str], first: int) -> tuple[Chunk, int] | None:
        """The fast way, for when every line is one whole row."""
        columns = self._unquoted(lines) or self._quoted(lines)
        if columns is None:
            return None
        # Filler shows in a row's first cell, so most chunks need no closer look.
        signs = {cell.strip(_BLANK) for cell in set(columns[0])}
        suspect = signs & {"", self.header.names[0], *_TOTALS}
        if suspect and any(map(self._is_filler, zip(*columns, strict=True))):
            return None
        return Chunk(columns, range(first, first + len(lines))), len(lines)

    def _unquoted(self, lines: list[str]) -> list[Cells] | None:
        """With no quoting, one split does the csv module's work in a fraction of its time."""
        text, separator = "".join(lines), self.separator
        if '"' in text or f"{separator} " in text:
            return None
        if set(map(str.count, lines, repeat(separator))) != {self._width - 1}:
            return None
        cells = text.removesuffix("\n").replace("\n", separator).split(separator)
        return [cells[column :: self._width] for column in range(self._width)]

    def _quoted(self, lines: list[str]) -> list[Cells] | None:
        try:
            rows = list(_reader(lines, self.separator))
        except csv.Error:
            return None
        if len(rows) != len(lines) or set(map(len, rows)) != {self._width}:
            return None
        return self._columns(rows)

    def _irregular(self, lines: list[str], first: int, more: bool) -> tuple[Chunk, int]:
        """Also says how many lines it used: a row may go on in the next chunk."""
        rows, numbers, problems, used = [], [], {}, 0
        for start, used, row in self._records(lines, more):  # noqa: B007
            if row is not None and self._is_filler(row):
                continue
            if row is not None and self._fits(row):
                rows.append(row[: self._width] + [""] * (self._width - len(row)))
                numbers.append(first + start)
            elif lines[start] == _TOO_LONG:
                problems[first + start] = f"is longer than {MAX_ROW_CHARACTERS:,} characters"
            elif row is None:
                problems[first + start] = "has a quotation mark that is not closed or not doubled"
            else:
                problems[first + start] = f"has {len(row)} fields; the header has {self._width}"
        return Chunk(self._columns(rows), numbers, problems), used

    def _records(self, lines: list[str], more: bool) -> Iterator[tuple[int, int, list[str] | None]]:
        """Each record's first line, the line after it, and its cells unless it is malformed."""
        start = 0
        while start < len(lines):
            row, length = _record(map(lines.__getitem__, range(start, len(lines))), self.separator)
            end = start + length
            unfinished = row is None and end == len(lines) and more
            if unfinished and sum(map(len, lines[start:])) < MAX_ROW_CHARACTERS:
                return
            if length == 1 or (row is not None and self._fits(row)):
                yield start, end, row
                start = end
                continue
            # A stray quotation mark must not swallow the rows after it. The last line may be
            # where the next quoted cell begins, so it is tried again as a beginning.
            for alone in range(start, end - 1):
                yield alone, alone + 1, _record([lines[alone]], self.separator)[0]
            start = end - 1

    def _fits(self, row: list[str]) -> bool:
        """Either the row or the header may end with spare separators."""
        return not "".join([*row[self._width :], *self.header.names[len(row) :]]).strip()

    def _is_filler(self, row: Cells) -> bool:
        """Empty, ruled, a comment, a total, or the header again where files were joined."""
        first = row[0].strip(_BLANK) if row else ""
        if not first:
            return not any(cell.strip(_BLANK) for cell in row)
        if first == self.header.names[0]:
            return [cell.strip() for cell in row[1:]] == self.header.names[1:]
        return first in _TOTALS or (first.startswith("#") and len(row) != self._width)

    def _columns(self, rows: Sequence[Cells]) -> list[Cells]:
        return list(zip(*rows, strict=True)) or [()] * self._width


# Stands for a line that is past the limit. It is malformed CSV wherever it appears.
_TOO_LONG = '"too long"!"\n'


def _read_lines(text: IO[str], characters: int) -> list[str]:
    block = text.read(characters)
    if not block:
        return []
    *lines, last = block.replace("\xa0", " ").split("\n")  # copying a page leaves no-break spaces
    lines = [line + "\n" for line in lines]
    last += text.readline(MAX_ROW_CHARACTERS).replace("\xa0", " ")
    if len(last) >= MAX_ROW_CHARACTERS:
        while last and not last.endswith("\n"):
            last = text.readline(MAX_ROW_CHARACTERS)
        last = _TOO_LONG
    return [*lines, last] if last else lines


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _record(lines: Iterable[str], separator: str) -> tuple[list[str] | None, int]:
    """The first record, or None if it is malformed, and the number of lines that it took."""
    reader = _reader(lines, separator)
    try:
        return next(reader, []), reader.line_num
    except csv.Error:
        return None, reader.line_num


def find_sheet(file: TextFile) -> Sheet | None:
    """The table whose header is the early line with the most known names, if there is one."""
    lines = _first_lines(file, MAX_TITLE_LINES + 20)
    declared = re.match(r'"?sep=([^"\s]|\t)', lines[0], re.IGNORECASE)
    best, best_score = None, (0, 0)
    for separator in declared[1] if declared else SEPARATORS:
        rows = [
            (_record([line.rstrip(" ")], separator)[0] or []) if separator in line else []
            for line in lines
        ]
        for at, row in enumerate(rows[:MAX_TITLE_LINES]):
            if len(row) < 2 or _is_data(row):
                continue
            header = Header(row)
            score = (header.recognised, sum(map(bool, row)))
            if header.recognised and score > best_score:
                sheet = Sheet(file, separator, header, at + 1)
                if _has_rows(sheet) or (at == 0 and not "".join(lines[1:]).strip()):
                    best, best_score = sheet, score
    return best


def _first_lines(file: TextFile, count: int) -> list[str]:
    """Whole lines. A header of thousands of series may be longer than the file's head."""
    text, is_cut = file.head, len(file.head) == HEAD_CHARACTERS
    if is_cut and text.count("\n") < count:
        text = file.from_start().read(MAX_ROW_CHARACTERS)
        is_cut = len(text) == MAX_ROW_CHARACTERS
    return (text.rpartition("\n")[0] if is_cut else text).split("\n", count)[:count]


def _is_data(row: list[str]) -> bool:
    numbers = sum(bool(_DATA.match(cell)) for cell in row)
    return numbers * 2 >= len(row) or any(map(_TIME.search, row))


def _has_rows(sheet: Sheet) -> bool:
    """A line of a log may look like a header, but the lines after it will not fit it."""
    rows = bad = 0
    for chunk in sheet.chunks(2**14):
        rows, bad = rows + len(chunk), bad + len(chunk.problems)
        if rows + bad >= 20:
            break
    return rows > 0 and rows * 3 >= bad
