"""Deleting from the embedded store, by age or to stay within its size, and freeing the space."""

import logging
import sqlite3
from threading import Lock

from rootward.adapters.sqlite import Database
from rootward.adapters.sqlite_format import LOG_TEXT
from rootward.adapters.sqlite_shelves import SqliteShelves
from rootward.adapters.store_shelves import Query, Shelf
from rootward.settings.model import MEBIBYTE

log = logging.getLogger(__name__)

# The write lock is let go after this many, so that an incident does not wait for long.
_BATCHES_AT_ONCE = 50
_CONTEXTS_AT_ONCE = 20
_PAGES_AT_ONCE = 5000
# A full store is cut to this share of its size, so that it is not cut again at the next write.
_SHARE_KEPT = 0.9
_LARGEST_LOG_BYTES = 4 * MEBIBYTE
_WORD_INDICES = ("log_index", "trace_index")
_ANY_TIME = 2**63 - 1


class Space:
    def __init__(self, database: Database, shelves: SqliteShelves, max_bytes: int) -> None:
        self._database, self._shelves, self._max_bytes = database, shelves, max_bytes
        self._cutting = Lock()
        self._warned = False
        self._page_bytes = self._pragma("page_size")
        log_bytes = min(_LARGEST_LOG_BYTES, max_bytes // 10)
        self._pragma(f"wal_autocheckpoint = {log_bytes // self._page_bytes}")
        self._pragma(f"journal_size_limit = {log_bytes}")

    def expire_telemetry(self, before_ns: int) -> None:
        while self._delete_oldest_batches(before_ns, _BATCHES_AT_ONCE):
            pass
        self._give_back()

    def keep_within_cap(self) -> None:
        """The oldest telemetry goes first, then the oldest contexts, and nothing else."""
        with self._cutting:
            if self._used_bytes() <= self._max_bytes:
                return
            if not self._warned:
                log.warning("the store has reached retention.max_disk_mb; old data now goes early")
                self._warned = True
            goal, contexts = self._max_bytes * _SHARE_KEPT, Query.of(Shelf.CONTEXTS)
            while self._used_bytes() > goal and self._delete_oldest_batches(_ANY_TIME, 1):
                pass
            self._merge_word_indices()
            while self._used_bytes() > goal and not self._holds_telemetry():
                if not self._shelves.delete_oldest(contexts, _CONTEXTS_AT_ONCE):
                    break
            self._give_back()

    def _pragma(self, text: str) -> int:
        with self._database.writer() as db:
            return int(db.execute(f"PRAGMA {text}").fetchone()[0])

    def _used_bytes(self) -> int:
        return (self._pragma("page_count") - self._pragma("freelist_count")) * self._page_bytes

    def _holds_telemetry(self) -> bool:
        with self._database.writer() as db:
            return _any_batch(db)

    def _delete_oldest_batches(self, before_ns: int, limit: int) -> bool:
        with self._database.writing() as db:
            oldest = db.execute(
                "SELECT number, trace_keys, first_log, last_log FROM batches"
                " WHERE received_ns < ? ORDER BY received_ns, number LIMIT ?",
                [before_ns, limit],
            ).fetchall()
            for number, keys, first_log, last_log in oldest:
                _delete_batch(db, number, keys, first_log, last_log)
            if oldest and not _any_batch(db):
                # An index sheds deleted entries as it merges new ones in, and none may come.
                for index in _WORD_INDICES:
                    db.execute(f"INSERT INTO {index} ({index}) VALUES ('delete-all')")
        return bool(oldest)

    def _merge_word_indices(self) -> None:
        """Until they are merged, a deletion makes them larger."""
        for index in _WORD_INDICES:
            merge = f"INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)"
            pages, changes = -_PAGES_AT_ONCE, 2  # a negative number begins a merge of everything
            while changes >= 2:  # which is how FTS5 says that it found work
                with self._database.writing() as db:
                    before = db.total_changes
                    db.execute(merge, [pages])
                    pages, changes = _PAGES_AT_ONCE, db.total_changes - before

    def _give_back(self) -> None:
        for _ in range(0, self._pragma("freelist_count"), _PAGES_AT_ONCE):
            with self._database.writer() as db:
                # `execute` would stop after the first page.
                db.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
        self._pragma("wal_checkpoint(PASSIVE)")  # only now does the file shrink


def _any_batch(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM batches LIMIT 1").fetchone())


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
            "INSERT INTO log_index (log_index, rowid, tokens)"
            f" SELECT 'delete', number, {LOG_TEXT} FROM logs WHERE number BETWEEN ? AND ?",
            [first, last],
        )
        db.execute("DELETE FROM logs WHERE number BETWEEN ? AND ?", [first, last])
    db.execute("DELETE FROM batches WHERE number = ?", [number])
