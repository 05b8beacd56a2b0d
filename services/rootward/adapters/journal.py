"""The embedded bus: one SQLite file, one partition a topic, one process."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rootward.adapters.bus import Delivery, Lag, Message, Reader, Subscription
from rootward.adapters.sqlite import connect, transaction, translated_errors
from rootward.errors import Unavailable
from rootward.events.topics import Topic

APPLICATION_ID = int.from_bytes(b"RwJl")
MIGRATIONS = [
    """
    CREATE TABLE messages (
        offset INTEGER PRIMARY KEY AUTOINCREMENT,
        topic TEXT NOT NULL,
        key TEXT,
        size INTEGER NOT NULL,
        sent_s REAL NOT NULL,
        payload BLOB NOT NULL
    );
    CREATE INDEX messages_in_order ON messages (topic, offset, size);
    CREATE UNIQUE INDEX messages_by_key ON messages (topic, key) WHERE key IS NOT NULL;
    CREATE TABLE commits (
        topic TEXT NOT NULL,
        reader TEXT NOT NULL,
        next_offset INTEGER NOT NULL,
        PRIMARY KEY (topic, reader)
    );
    """
]
_POLL_MESSAGES, _POLL_BYTES = 500, 8 * 2**20
_BYTES_FOR_EACH_MESSAGE = 4096  # so that a backlog of tiny messages is bounded too
# On a full disk some small writes still succeed, so one success does not show that it is over.
_FAILURE_LASTS_S = 10.0


class Journal:
    """Deletes what every group that has subscribed since it was opened has committed.

    So subscribe them all before any commits. A group that is gone for good holds nothing back.
    """

    def __init__(self, path: Path, max_backlog_bytes: int = 256 * 2**20) -> None:
        self._connection = connect(path, APPLICATION_ID, MIGRATIONS)
        self._max_backlog_bytes = max_backlog_bytes
        self._lock = threading.RLock()
        self._arrivals = {topic: threading.Condition(self._lock) for topic in Topic}
        self._readers: list[_Reader] = []
        self._failure = "", 0.0

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        with self._lock, translated_errors():
            yield self._connection

    def partitions(self, topic: Topic) -> int:
        return 1

    def send(self, messages: Sequence[Message]) -> None:
        with self.database() as database:
            if any(map(_is_bulk, messages)):
                self._refuse_if_behind()
            try:
                with translated_errors(), transaction(database):
                    for message in messages:
                        _write(database, message)
            except Unavailable as error:
                self._failure = str(error), time.monotonic() + _FAILURE_LASTS_S
                raise
            topics = {one.topic for one in messages}
            for reader in self._readers:
                reader.is_caught_up &= reader.topic not in topics
            # Bulk waits for the end of a poll, since it costs less to read several at once.
            for topic in {one.topic for one in messages if not _is_bulk(one)}:
                self._arrivals[topic].notify_all()

    def subscribe(
        self,
        group: str,
        topic: Topic,
        on_assign: Callable[[int], int | None],
        on_revoke: Callable[[int], None],
    ) -> Subscription:
        with self.database() as database:
            key = topic.value, group
            database.execute("INSERT OR IGNORE INTO commits VALUES (?, ?, 0)", key)
            query = "SELECT next_offset FROM commits WHERE topic = ? AND reader = ?"
            (committed,) = database.execute(query, key).fetchone()
            self._readers.append(_Reader(self, group, topic, committed, on_assign))
            return self._readers[-1]

    def latest(self, topic: Topic, partition: int) -> dict[str, bytes]:
        with self.database() as database:
            query = "SELECT key, payload FROM messages WHERE topic = ? ORDER BY offset"
            return dict(database.execute(query, (topic.value,)).fetchall())

    def lags(self, readers: Sequence[Reader]) -> list[Lag]:
        with self.database() as database:
            return [Lag(*_lag(database, one), self.has_reader(one.group)) for one in readers]

    def check(self) -> None:
        reason, until_s = self._failure
        if time.monotonic() < until_s:
            raise Unavailable(reason)
        with self.database():
            self._refuse_if_behind()

    def close(self) -> None:
        with self.database() as database:
            database.close()

    def has_reader(self, group: str) -> bool:
        return any(reader.group == group for reader in self._readers)

    def wait(self, topic: Topic, timeout_s: float) -> None:
        """Inside `database`: lets others in until something is sent to the topic."""
        self._arrivals[topic].wait(timeout_s)

    def _refuse_if_behind(self) -> None:
        reading = (one for one in self._readers if one.topic is Topic.TELEMETRY and not one.closed)
        if (slowest := min((one.position for one in reading), default=None)) is None:
            return
        (backlog,) = self._connection.execute(
            "SELECT total(size + ?) FROM messages WHERE topic = ? AND offset >= ?",
            (_BYTES_FOR_EACH_MESSAGE, Topic.TELEMETRY.value, slowest),
        ).fetchone()
        if backlog > self._max_backlog_bytes:
            raise Unavailable("telemetry is coming faster than it can be analysed; try again soon")


def _is_bulk(message: Message) -> bool:
    return message.topic is Topic.TELEMETRY and not message.is_urgent


def _lag(database: sqlite3.Connection, reader: Reader) -> tuple[int, float]:
    messages, oldest = database.execute(
        "SELECT count(*), min(offset) FROM messages WHERE topic = :topic AND offset >= coalesce("
        "(SELECT next_offset FROM commits WHERE topic = :topic AND reader = :reader), 0)",
        {"topic": reader.topic.value, "reader": reader.group},
    ).fetchone()
    sent = database.execute("SELECT sent_s FROM messages WHERE offset = ?", [oldest]).fetchone()
    return messages, max(0.0, time.time() - sent[0]) if sent else 0.0


def _write(database: sqlite3.Connection, message: Message) -> None:
    topic, payload = message.topic.value, message.payload
    key = message.key if message.topic.compacted else None
    if payload is None:
        database.execute("DELETE FROM messages WHERE topic = ? AND key = ?", (topic, key))
    else:
        database.execute(
            "REPLACE INTO messages (topic, key, size, sent_s, payload) VALUES (?, ?, ?, ?, ?)",
            (topic, key, len(payload), time.time(), payload),
        )


class _Reader:
    def __init__(
        self,
        journal: Journal,
        group: str,
        topic: Topic,
        committed: int,
        on_assign: Callable[[int], int | None],
    ) -> None:
        self.topic, self.position, self.closed = topic, committed, False
        self.is_caught_up = False  # spares the query, which is most of an idle process's work
        self._journal, self.group = journal, group
        self._on_assign: Callable[[int], int | None] | None = on_assign

    def poll(self, timeout_s: float) -> list[Delivery]:
        if self._on_assign:
            start = self._on_assign(0)
            self.position, self._on_assign = self.position if start is None else start, None
        with self._journal.database() as database:
            if not (deliveries := self._read(database)):
                self._journal.wait(self.topic, timeout_s)
                deliveries = self._read(database)
        return deliveries

    def _read(self, database: sqlite3.Connection) -> list[Delivery]:
        if self.is_caught_up:
            return []
        deliveries, size = [], 0
        cursor = database.execute(
            "SELECT offset, payload FROM messages WHERE topic = ? AND offset >= ? "
            "ORDER BY offset LIMIT ?",
            (self.topic.value, self.position, _POLL_MESSAGES),
        )
        for offset, payload in cursor:
            deliveries.append(Delivery(0, offset, payload))
            if (size := size + len(payload)) > _POLL_BYTES:
                break
        cursor.close()
        if deliveries:
            self.position = deliveries[-1].offset + 1
        self.is_caught_up = size <= _POLL_BYTES and len(deliveries) < _POLL_MESSAGES
        return deliveries

    def commit(self, partition: int, next_offset: int) -> None:
        topic = self.topic.value
        with self._journal.database() as database, transaction(database):
            database.execute(
                "UPDATE commits SET next_offset = ? WHERE topic = ? AND reader = ?",
                (next_offset, topic, self.group),
            )
            query = "SELECT reader, next_offset FROM commits WHERE topic = ?"
            needed_from = min(
                offset
                for group, offset in database.execute(query, (topic,)).fetchall()
                if self._journal.has_reader(group)
            )
            database.execute(
                "DELETE FROM messages WHERE topic = ? AND offset < ?", (topic, needed_from)
            )

    def holds(self, partition: int) -> bool:
        return not self.closed

    def close(self) -> None:
        self.closed = True
