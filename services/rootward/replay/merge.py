"""Puts more rows in time order than memory holds. Rows with one time keep their order."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import SEEK_END
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from rootward.errors import Unavailable
from rootward.events.table import columns_of
from rootward.events.telemetry import Batch, Telemetry

BATCH_ROWS = 10_000
BATCH_BYTES = 4 * 10**6
# Runs merged at once, each with one batch in memory.
_FAN_IN = 32
# JSON lines may give a table for every row.
_TABLE_OVERHEAD_BYTES = 2000

# Where a sorted run's batches lie in the spill file: offsets and lengths.
_Run = list[tuple[int, int]]


def size_of(table: Telemetry) -> int:
    """About as many bytes as the table takes in a message."""
    arrays: int = sum(getattr(table, name).nbytes for name in columns_of(type(table)))
    return arrays + len("\0".join(table.strings).encode())


def batches(table: Telemetry) -> Iterator[Telemetry]:
    """The same rows in order, in tables within the limits of a batch."""
    parts = max(-(-len(table) // BATCH_ROWS), -(-size_of(table) // BATCH_BYTES))
    if parts <= 1 or len(table) == 1:
        yield table
        return
    length = -(-len(table) // parts)
    for start in range(0, len(table), length):
        yield from batches(table.take(slice(start, start + length)))


class Cursor:
    """A place in tables that follow each other in time order, none of them empty."""

    def __init__(self, tables: Iterable[Telemetry]) -> None:
        self._tables = iter(tables)
        self._advance()

    def _advance(self) -> None:
        table = next(self._tables, None)
        self.done = table is None
        if table is not None:
            self._table, self._at = table, 0

    @property
    def next_ns(self) -> int:
        return int(self._table.time_ns[self._at])

    @property
    def reach_ns(self) -> int:
        """The time of the last row that one `take_before` can give."""
        return int(self._table.time_ns[: self._at + BATCH_ROWS][-1])

    def take_before(self, time_ns: int) -> Telemetry | None:
        within_reach = self._table.time_ns[self._at : self._at + BATCH_ROWS]
        count = int(np.searchsorted(within_reach, time_ns))
        if not count:
            return None
        rows = self._table.take(slice(self._at, self._at + count))
        self._at += count
        if self._at == len(self._table):
            self._advance()
        return rows


def _in_order(tables: list[Any]) -> Telemetry:
    whole: Telemetry = type(tables[0]).concat(tables)
    return whole.take(np.argsort(whole.time_ns, kind="stable"))


def _merged(runs: Iterable[Iterable[Telemetry]]) -> Iterator[Telemetry]:
    cursors = [Cursor(run) for run in runs]
    while cursors := [cursor for cursor in cursors if not cursor.done]:
        reach, nearest = min((cursor.reach_ns, at) for at, cursor in enumerate(cursors))
        # The nearest run may have more rows at `reach`, and those precede a later run's.
        taken = (cursor.take_before(reach + (at <= nearest)) for at, cursor in enumerate(cursors))
        yield _in_order([rows for rows in taken if rows is not None])


class Sorter:
    """Takes tables of one kind. Raises Unavailable if the temporary folder fails it."""

    def __init__(self, max_rows: int, max_bytes: int) -> None:
        self._max_rows, self._max_bytes = max_rows, max_bytes
        self._held: list[Telemetry] = []
        self._rows = self._bytes = 0
        self._runs: list[_Run] = []
        self._file: IO[bytes] | None = None

    def add(self, table: Telemetry) -> None:
        self._held.append(table)
        self._rows += len(table)
        self._bytes += size_of(table) + _TABLE_OVERHEAD_BYTES
        if self._rows > self._max_rows or self._bytes > self._max_bytes:
            self._runs.append(self._write([_in_order(self._held)]))
            self._held, self._rows, self._bytes = [], 0, 0

    def finish(self) -> None:
        """Call it after the last `add`."""
        self._held = [_in_order(self._held)] if self._held else []
        while len(self._runs) > _FAN_IN:
            groups = (self._runs[at : at + _FAN_IN] for at in range(0, len(self._runs), _FAN_IN))
            self._runs = [self._write(_merged(map(self._read, group))) for group in groups]

    def tables(self) -> Iterator[Telemetry]:
        """Every row, in time order. May be called again."""
        return (
            _merged([*map(self._read, self._runs), self._held]) if self._runs else iter(self._held)
        )

    def close(self) -> None:
        self._held = []
        if self._file:
            with suppress(OSError):  # closing would try again to write to a full disk
                self._file.close()

    def _write(self, tables: Iterable[Telemetry]) -> _Run:
        from rootward.events.codec import encode  # most recordings fit in memory

        run = []
        try:
            # It has no name, so it goes away even if the process is killed.
            self._file = self._file or TemporaryFile(prefix="rootward-")  # noqa: SIM115
            for table in tables:
                for rows in batches(table):
                    offset = self._file.seek(0, SEEK_END)
                    run.append((offset, self._file.write(encode(Batch("", "", 0, rows)))))
            self._file.flush()
        except OSError as error:
            raise Unavailable(
                f"cannot sort in the temporary folder ({error.strerror}); "
                "set TMPDIR to a folder with room"
            ) from error
        return run

    def _read(self, run: _Run) -> Iterator[Telemetry]:
        from rootward.events.codec import Decoder

        assert self._file
        decoder = Decoder([Batch])
        for offset, length in run:
            self._file.seek(offset)
            yield decoder.decode(self._file.read(length)).rows
