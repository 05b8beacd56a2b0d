"""A bounded pool of SQLite connections. Each query is a client span."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.trace import SpanKind

from .telemetry import meter, tracer

_WAIT_S = 0.5


class PoolTimeout(Exception):
    """No connection came free in time."""


class Connection:
    def __init__(self, path: Path) -> None:
        self._database = path.stem
        self._sqlite = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        # The data is thrown away at exit, and a busy disk should not look like a fault.
        self._sqlite.execute("PRAGMA synchronous = OFF")

    def query(self, table: str, sql: str, *parameters: object) -> list[Any]:
        operation = sql.split()[0]
        attributes = {
            "db.system.name": "sqlite",
            "db.namespace": self._database,
            "db.collection.name": table,
            "db.operation.name": operation,
            "db.query.text": sql,
        }
        with tracer.start_as_current_span(
            f"{operation} {table}", kind=SpanKind.CLIENT, attributes=attributes
        ):
            return self._sqlite.execute(sql, parameters).fetchall()

    def prepare(self, schema: str) -> None:
        self._sqlite.executescript(f"PRAGMA journal_mode = WAL; {schema}")

    def close(self) -> None:
        self._sqlite.close()


class Pool:
    """Opens connections as they are needed, up to its size, and makes further callers wait."""

    def __init__(self, path: Path, schema: str, size: int) -> None:
        self._path = path
        self._size = size
        self._idle = [Connection(path)]
        self._idle[0].prepare(schema)
        self._used = 0
        self._waiting = 0
        self._timeouts = 0
        self._changed = threading.Condition()
        self._publish_metrics()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        connection = self._acquire()
        try:
            yield connection
        finally:
            with self._changed:
                self._used -= 1
                self._idle.append(connection)
                self._settle()

    def resize(self, size: int) -> None:
        """Connections in use beyond the new size are closed when they come back."""
        with self._changed:
            self._size = size
            self._settle()

    def _acquire(self) -> Connection:
        with self._changed:
            self._waiting += 1
            free = self._changed.wait_for(lambda: self._used < self._size, _WAIT_S)
            self._waiting -= 1
            if not free:
                self._timeouts += 1
                raise PoolTimeout(
                    f"connection pool exhausted: {self._used} of {self._size} in use "
                    f"after waiting {_WAIT_S * 1000:.0f} ms"
                )
            connection = self._idle.pop() if self._idle else Connection(self._path)
            self._used += 1
            return connection

    def _settle(self) -> None:
        while self._idle and self._used + len(self._idle) > self._size:
            self._idle.pop().close()
        self._changed.notify_all()

    def _publish_metrics(self) -> None:
        pool = {"db.client.connection.pool.name": self._path.stem}

        def by_state(_: CallbackOptions) -> Iterator[Observation]:
            yield Observation(self._used, {**pool, "db.client.connection.state": "used"})
            yield Observation(len(self._idle), {**pool, "db.client.connection.state": "idle"})

        level = meter.create_observable_up_down_counter
        level("db.client.connection.count", [by_state], unit="{connection}")
        level(
            "db.client.connection.max",
            [lambda _: [Observation(self._size, pool)]],
            unit="{connection}",
        )
        level(
            "db.client.connection.pending_requests",
            [lambda _: [Observation(self._waiting, pool)]],
            unit="{request}",
        )
        meter.create_observable_counter(
            "db.client.connection.timeouts",
            [lambda _: [Observation(self._timeouts, pool)]],
            unit="{timeout}",
        )
