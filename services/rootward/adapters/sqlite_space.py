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
_BATCHES_AT_ONCE = 10
_ENTRIES_AT_ONCE = 20
_PAGES_AT_ONCE = 5000
# A full store is cut to this share of its size, so that it is not cut again at the next write.
_SHARE_KEPT = 0.9
_LARGEST_LOG_BYTES = 4 * MEBIBYTE
_WORD_INDICES = ("log_index", "trace_index")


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
        with self._cutting:
            with self._database.writer() as db:
                expired = db.execute(
                    "SELECT number FROM batches WHERE received_ns < ?", [before_ns]
                ).fetchall()
            self._delete_batches([number for (number,) in expired])
            self._give_back()

    def keep_within_cap(self) -> None:
        """The oldest telemetry goes first, then probe results, then contexts, and nothing else."""
        if self._used_bytes() <= self._max_bytes:
            return
        with self._cutting:
            if not self._warned:
                log.warning("the store has reached retention.max_disk_mb; old data now goes early")
                self._warned = True
            goal = self._max_bytes * _SHARE_KEPT
            # By estimate, because the space that a batch frees shows only after a merge.
            while (used := self._used_bytes()) > self._max_bytes and self._holds_telemetry():
                self._delete_batches(self._oldest_batches(share=1 - goal / used))
                self._merge_word_indices()
            for shelf in (Shelf.PROBES, Shelf.CONTEXTS):
                while self._used_bytes() > goal and not self._holds_telemetry():
                    if not self._shelves.delete_oldest(Query.of(shelf), _ENTRIES_AT_ONCE):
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

    def _oldest_batches(self, share: float) -> list[int]:
        """The fewest that make up this share of the telemetry."""
        with self._database.writer() as db:
            oldest = db.execute(
                "SELECT number FROM (SELECT number, total(size) OVER () AS whole,"
                " total(size) OVER (ORDER BY received_ns, number) - size AS older FROM batches)"
                " WHERE older <= ? * whole ORDER BY older",
                [share],
            )
            return [number for (number,) in oldest]

    def _delete_batches(self, numbers: list[int]) -> None:
        for start in range(0, len(numbers), _BATCHES_AT_ONCE):
            with self._database.writing() as db:
                for number in numbers[start : start + _BATCHES_AT_ONCE]:
                    _delete_batch(db, number)
                if not _any_batch(db):
                    # An index sheds deleted entries as it merges new ones in, and none may come.
                    for index in _WORD_INDICES:
                        db.execute(f"INSERT INTO {index} ({index}) VALUES ('delete-all')")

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


def _delete_batch(db: sqlite3.Connection, number: int) -> None:
    """The full-text indices keep no text of their own, so they are told what a row held."""
    keys, first, last = db.execute(
        "SELECT trace_keys, first_log, last_log FROM batches WHERE number = ?", [number]
    ).fetchone()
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
