"""The store of the embedded runtime: one SQLite file."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from rootward.adapters import store_records as records
from rootward.adapters.search_words import is_plain, phrases, tokens
from rootward.adapters.sqlite import connect, transaction, translated_errors
from rootward.adapters.store import IncidentPage, LogHits
from rootward.adapters.store_records import KIND_NAMES, Rows
from rootward.events.codec import encode
from rootward.events.incidents import Incident, Status
from rootward.events.telemetry import Batch, Log, Logs, Metrics, Spans
from rootward.settings.model import Settings

APPLICATION_ID = int.from_bytes(b"RwSt")

# A released migration is never edited: a change is a new one.
MIGRATIONS = [
    """
    CREATE TABLE batches (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        stream TEXT NOT NULL,
        kind TEXT NOT NULL,
        received_ns INTEGER NOT NULL,
        first_ns INTEGER NOT NULL,
        last_ns INTEGER NOT NULL,
        first_log INTEGER,  -- logs: the numbers of its rows
        last_log INTEGER,
        trace_keys TEXT,    -- spans
        payload BLOB        -- spans and metrics: the Batch in Avro
    );
    CREATE INDEX batches_by_time ON batches (stream, kind, last_ns, first_ns);
    CREATE INDEX batches_by_arrival ON batches (received_ns);
    CREATE VIRTUAL TABLE trace_index USING fts5 (
        keys, content='', tokenize='ascii', detail=none, columnsize=0
    );

    CREATE TABLE logs (
        number INTEGER PRIMARY KEY,
        stream TEXT NOT NULL,
        time_ns INTEGER NOT NULL,
        service TEXT NOT NULL,
        body TEXT NOT NULL,
        level INTEGER NOT NULL,
        trace TEXT NOT NULL,
        span_id INTEGER NOT NULL,
        namespace TEXT NOT NULL,
        instance TEXT NOT NULL,
        node TEXT NOT NULL,
        tokens TEXT  -- null where the ascii tokenizer finds the same ones in the body
    );
    CREATE INDEX logs_by_time ON logs (time_ns);
    CREATE VIRTUAL TABLE log_index USING fts5 (tokens, content='', tokenize='ascii', columnsize=0);

    CREATE TABLE incidents (
        id TEXT PRIMARY KEY,
        revision INTEGER NOT NULL,
        stream TEXT NOT NULL,
        status TEXT NOT NULL,
        opened_ns INTEGER NOT NULL,
        received_ns INTEGER NOT NULL,
        payload BLOB NOT NULL
    );
    CREATE INDEX incidents_by_opening ON incidents (opened_ns, id);
    """
]

_LOG_COLUMNS = ", ".join(Log._fields)
_INSERT_LOG = (
    f"INSERT INTO logs (stream, {_LOG_COLUMNS}, tokens) VALUES (?, {'?, ' * len(Log._fields)}?)"
)
# Expiry lets go of the write lock after this many batches, or this many freed pages.
_BATCHES_AT_ONCE = 50
_PAGES_AT_ONCE = 5000


class SqliteStore:
    """Implements Store. `now_ns` tells when an incident arrived."""

    def __init__(
        self, path: Path, settings: Settings, now_ns: Callable[[], int] = time.time_ns
    ) -> None:
        self._retention = settings.retention
        self._now_ns = now_ns
        # Two connections, so that a slow search does not hold up ingest.
        self._writer, self._write_lock = connect(path, APPLICATION_ID, MIGRATIONS), Lock()
        self._reader, self._read_lock = connect(path, APPLICATION_ID, MIGRATIONS), Lock()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._write_lock, translated_errors(), transaction(self._writer):
            yield self._writer

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """All statements inside see the same data."""
        with self._read_lock, translated_errors(), self._reader:
            self._reader.execute("BEGIN")
            yield self._reader

    def _payloads(self, query: str, *values: object) -> list[bytes]:
        with self._reading() as db:
            return [payload for (payload,) in db.execute(query, values)]

    def add(self, batch: Batch) -> None:
        rows = batch.rows
        if not len(rows):
            return
        payload = None if isinstance(rows, Logs) else encode(batch)
        keys = " ".join(map(str, records.trace_keys(rows))) if isinstance(rows, Spans) else None
        identity = batch.id, batch.stream, KIND_NAMES[type(rows)], batch.received_ns
        times = int(rows.time_ns.min()), int(rows.time_ns.max())
        with self._writing() as db:
            if db.execute("SELECT 1 FROM batches WHERE id = ?", [batch.id]).fetchone():
                return
            logs = _add_logs(db, batch.stream, rows) if isinstance(rows, Logs) else (None, None)
            number = db.execute(
                "INSERT INTO batches (id, stream, kind, received_ns, first_ns, last_ns,"
                " first_log, last_log, trace_keys, payload) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [*identity, *times, *logs, keys, payload],
            ).lastrowid
            if keys:
                db.execute("INSERT INTO trace_index (rowid, keys) VALUES (?, ?)", [number, keys])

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
            return LogHits(0, [])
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
        with self._reading() as db:
            (total,) = db.execute(f"SELECT count(*) FROM {source} {where}", values).fetchone()
            found = db.execute(
                f"SELECT {_LOG_COLUMNS} FROM {source} {where}"
                " ORDER BY time_ns DESC, number DESC LIMIT ?",
                [*values, limit],
            )
            return LogHits(total, list(map(records.restored_log, found)))

    def put_incident(self, incident: Incident) -> None:
        identity = incident.id, incident.revision
        columns = incident.stream, incident.status.value, incident.opened_ns, self._now_ns()
        with self._writing() as db:
            known = "SELECT 1 FROM incidents WHERE id = ? AND revision >= ?"
            if not db.execute(known, identity).fetchone():
                db.execute(
                    "REPLACE INTO incidents (id, revision, stream, status, opened_ns, received_ns,"
                    " payload) VALUES (?, ?, ?, ?, ?, ?, ?)",
                    [*identity, *columns, encode(incident)],
                )

    def incident(self, id: str) -> Incident | None:
        payloads = self._payloads("SELECT payload FROM incidents WHERE id = ?", id)
        return records.decode(payloads[0]) if payloads else None

    def incidents(
        self,
        *,
        status: Status | None = None,
        stream: str | None = None,
        limit: int,
        cursor: str | None = None,
    ) -> IncidentPage:
        records.check_limit(limit)
        where, values = _where({"status = ?": status, "stream = ?": stream})
        if cursor is not None:
            where += " AND (opened_ns, id) < (?, ?)"
            values += records.position_of(cursor)
        query = f"SELECT payload FROM incidents {where} ORDER BY opened_ns DESC, id DESC LIMIT ?"
        return records.page_of(self._payloads(query, *values, limit + 1), limit)

    def expire(self, now_ns: int) -> None:
        cutoffs = records.Cutoffs.at(now_ns, self._retention)
        with self._writing() as db:
            db.execute(
                "DELETE FROM incidents WHERE status = ? AND received_ns < ?",
                [Status.RESOLVED.value, cutoffs.incidents_ns],
            )
        while self._delete_some_batches(cutoffs.telemetry_ns):
            pass
        with self._write_lock, translated_errors():
            (free_pages,) = self._writer.execute("PRAGMA freelist_count").fetchone()
        for _ in range(0, free_pages, _PAGES_AT_ONCE):
            with self._write_lock, translated_errors():
                # `execute` would stop after the first page.
                self._writer.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")

    def _delete_some_batches(self, before_ns: int) -> bool:
        with self._writing() as db:
            expired = db.execute(
                "SELECT number, trace_keys, first_log, last_log FROM batches"
                " WHERE received_ns < ? LIMIT ?",
                [before_ns, _BATCHES_AT_ONCE],
            ).fetchall()
            for number, keys, first_log, last_log in expired:
                _delete_batch(db, number, keys, first_log, last_log)
            if expired and not db.execute("SELECT 1 FROM batches LIMIT 1").fetchone():
                # An index sheds deleted entries as it merges new ones in, and none may come.
                db.execute("INSERT INTO log_index (log_index) VALUES ('delete-all')")
                db.execute("INSERT INTO trace_index (trace_index) VALUES ('delete-all')")
        return bool(expired)

    def check(self) -> None:
        with self._writing() as db:
            db.execute("SELECT 1 FROM batches LIMIT 1").fetchall()

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._reader.close()
            self._writer.close()


def _where(conditions: dict[str, object]) -> tuple[str, list[object]]:
    """A clause of the conditions whose value is not None, and those values."""
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return f"WHERE {' AND '.join(given) or 'true'}", list(given.values())


def _add_logs(db: sqlite3.Connection, stream: str, logs: Logs) -> tuple[int, int]:
    """Returns the numbers of the first and last row."""
    (first,) = db.execute("SELECT coalesce(max(number), 0) + 1 FROM logs").fetchone()
    db.executemany(
        _INSERT_LOG,
        (
            (stream, *log, None if is_plain(log.body) else tokens(log.body))
            for log in records.stored_logs(logs)
        ),
    )
    db.execute(
        "INSERT INTO log_index (rowid, tokens)"
        " SELECT number, coalesce(tokens, body) FROM logs WHERE number >= ?",
        [first],
    )
    return first, first + len(logs) - 1


def _delete_batch(
    db: sqlite3.Connection, number: int, keys: str | None, first: int | None, last: int | None
) -> None:
    """The full-text indices keep no text of their own, so they are told what a row held."""
    if keys:
        db.execute(
            "INSERT INTO trace_index (trace_index, rowid, keys) VALUES ('delete', ?, ?)",
            [number, keys],
        )
    if first is not None:
        db.execute(
            "INSERT INTO log_index (log_index, rowid, tokens) SELECT 'delete', number,"
            " coalesce(tokens, body) FROM logs WHERE number BETWEEN ? AND ?",
            [first, last],
        )
        db.execute("DELETE FROM logs WHERE number BETWEEN ? AND ?", [first, last])
    db.execute("DELETE FROM batches WHERE number = ?", [number])
