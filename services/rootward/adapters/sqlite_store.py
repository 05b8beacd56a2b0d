"""The store of the embedded runtime: one SQLite file."""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from rootward.adapters import store_records as records
from rootward.adapters.search_words import is_plain, phrases, tokens
from rootward.adapters.sqlite import Database
from rootward.adapters.sqlite_format import APPLICATION_ID, LOG_TEXT, MIGRATIONS
from rootward.adapters.sqlite_shelves import SqliteShelves
from rootward.adapters.sqlite_space import Space
from rootward.adapters.store import LogHits
from rootward.adapters.store_memory import ShelvedMemory
from rootward.adapters.store_records import KIND_NAMES, Rows
from rootward.events.codec import encode
from rootward.events.contexts import Context
from rootward.events.telemetry import Batch, Log, Logs, Metrics, Spans
from rootward.settings.model import MEBIBYTE, Settings

_LOG_COLUMNS = ", ".join(Log._fields)
_INSERT_LOG = (
    f"INSERT INTO logs (stream, {_LOG_COLUMNS}, tokens) VALUES (?, {'?, ' * len(Log._fields)}?)"
)


class SqliteStore(ShelvedMemory):
    """Implements Store. `now_ns` tells when a record arrived."""

    def __init__(
        self, path: Path, settings: Settings, now_ns: Callable[[], int] = time.time_ns
    ) -> None:
        self._retention = settings.retention
        self._database = Database(path, APPLICATION_ID, MIGRATIONS)
        shelves = SqliteShelves(self._database)
        self._space = Space(self._database, shelves, settings.retention.max_disk_mb * MEBIBYTE)
        super().__init__(shelves, now_ns)

    def _payloads(self, query: str, *values: object) -> list[bytes]:
        with self._database.reading() as db:
            return [payload for (payload,) in db.execute(query, values)]

    def add(self, batch: Batch) -> None:
        rows = batch.rows
        if not len(rows):
            return
        payload = None if isinstance(rows, Logs) else encode(batch)
        keys = " ".join(map(str, records.trace_keys(rows))) if isinstance(rows, Spans) else None
        identity = batch.id, batch.stream, KIND_NAMES[type(rows)], batch.received_ns
        size = _size_of(rows) if isinstance(rows, Logs) else len(payload or b"")
        times = int(rows.time_ns.min()), int(rows.time_ns.max())
        with self._database.writing() as db:
            if db.execute("SELECT 1 FROM batches WHERE id = ?", [batch.id]).fetchone():
                return
            logs = _add_logs(db, batch.stream, rows) if isinstance(rows, Logs) else (None, None)
            number = db.execute(
                "INSERT INTO batches (id, stream, kind, received_ns, first_ns, last_ns, size,"
                " first_log, last_log, trace_keys, payload)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [*identity, *times, size, *logs, keys, payload],
            ).lastrowid
            if keys:
                db.execute("INSERT INTO trace_index (rowid, keys) VALUES (?, ?)", [number, keys])
        self._space.keep_within_cap()

    def refresh(self) -> None:
        """Nothing to do: a write is readable once it is committed."""

    def trace(self, trace_id: str, stream: str | None = None) -> Spans:
        where, values = _where(
            {"trace_index MATCH ?": str(records.trace_key(trace_id)), "stream = ?": stream}
        )
        source = "trace_index CROSS JOIN batches ON number = trace_index.rowid"
        payloads = self._payloads(f"SELECT payload FROM {source} {where}", *values)
        return records.spans_of_trace(payloads, trace_id)

    def spans(self, stream: str, since_ns: int, until_ns: int) -> Spans:
        return self._between(Spans, stream, *records.time_range(since_ns, until_ns))

    def metrics(self, stream: str, since_ns: int, until_ns: int) -> Metrics:
        return self._between(Metrics, stream, *records.time_range(since_ns, until_ns))

    def _between(self, kind: type[Rows], stream: str, since_ns: int, until_ns: int) -> Rows:
        query = (
            "SELECT payload FROM batches"
            " WHERE stream = ? AND kind = ? AND last_ns >= ? AND first_ns < ?"
        )
        payloads = self._payloads(query, stream, KIND_NAMES[kind], since_ns, until_ns)
        return records.rows_between(kind, payloads, since_ns, until_ns)

    def search_logs(
        self,
        text: str,
        *,
        stream: str | None = None,
        service: str | None = None,
        since_ns: int | None = None,
        until_ns: int | None = None,
        limit: int,
    ) -> LogHits:
        records.check_limit(limit)
        if (wanted := phrases(text)) is None:
            return LogHits(0, [], [])
        since_ns, until_ns = records.time_range(since_ns, until_ns)
        where, values = _where(
            {
                # A phrase holds only letters, digits and spaces, so it cannot leave its quotes.
                "log_index MATCH ?": " AND ".join(f'"{phrase}"' for phrase in wanted) or None,
                "stream = ?": stream,
                "service = ?": service,
                "time_ns >= ?": since_ns,
                "time_ns < ?": until_ns,
            }
        )
        source = "log_index CROSS JOIN logs ON number = log_index.rowid" if wanted else "logs"
        with self._database.reading() as db:
            (total,) = db.execute(f"SELECT count(*) FROM {source} {where}", values).fetchone()
            found = db.execute(
                f"SELECT stream, {_LOG_COLUMNS} FROM {source} {where}"
                " ORDER BY time_ns DESC, number DESC LIMIT ?",
                [*values, limit],
            ).fetchall()
        hits = [records.restored_log(row[1:]) for row in found]
        return LogHits(total, hits, [row[0] for row in found])

    def put_context(self, context: Context) -> None:
        super().put_context(context)
        self._space.keep_within_cap()

    def expire(self, now_ns: int) -> None:
        cutoffs = records.Cutoffs.at(now_ns, self._retention)
        self._expire_memory(cutoffs)
        self._space.expire_telemetry(cutoffs.telemetry_ns)
        self._space.keep_within_cap()

    def check(self) -> None:
        with self._database.writing() as db:
            db.execute("SELECT 1 FROM batches LIMIT 1").fetchall()

    def close(self) -> None:
        self._database.close()


def _where(conditions: dict[str, object]) -> tuple[str, list[object]]:
    """A clause of the conditions whose value is not None, and those values."""
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return f"WHERE {' AND '.join(given) or 'true'}", list(given.values())


def _size_of(logs: Logs) -> int:
    """Its text, once in the table and about half again in the index, and the other columns."""
    lengths = np.fromiter(map(len, logs.strings), np.int64)
    return int(1.5 * (lengths[logs.header].sum() + lengths[logs.body].sum())) + 80 * len(logs)


def _add_logs(db: sqlite3.Connection, stream: str, logs: Logs) -> tuple[int, int]:
    """Returns the numbers of the first and last row."""
    (first,) = db.execute("SELECT coalesce(max(number), 0) + 1 FROM logs").fetchone()
    rows = ((stream, *log, _own_tokens(log)) for log in records.stored_logs(logs))
    db.executemany(_INSERT_LOG, rows)
    db.execute(
        "INSERT INTO log_index (rowid, tokens)"
        f" SELECT number, {LOG_TEXT} FROM logs WHERE number >= ?",
        [first],
    )
    return first, first + len(logs) - 1


def _own_tokens(log: Log) -> str | None:
    text = records.searchable(log)
    return None if is_plain(text) else tokens(text)
