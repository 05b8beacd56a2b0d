"""A bounded pool of connections to a SQLite file or to the store. Each query is a client span."""

import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.trace import SpanKind

from .config import Account
from .telemetry import meter, tracer
from .web import fetch

_WAIT_S = 0.5

SqlError = sqlite3.Error


class PoolTimeout(Exception):
    """No connection came free in time."""


class DatabaseError(Exception):
    """The store refused, or could not be reached."""


class Connection(ABC):
    def __init__(self, attributes: dict[str, str | int]) -> None:
        self._attributes = attributes

    def query(self, table: str, sql: str, *parameters: object) -> list[Any]:
        operation = sql.split()[0]
        attributes = {
            **self._attributes,
            "db.collection.name": table,
            "db.operation.name": operation,
            "db.query.text": sql,
        }
        with tracer.start_as_current_span(
            f"{operation} {table}", kind=SpanKind.CLIENT, attributes=attributes
        ):
            return self._execute(sql, parameters)

    @abstractmethod
    def _execute(self, sql: str, parameters: tuple[object, ...]) -> list[Any]: ...

    @abstractmethod
    def close(self) -> None: ...


class FileConnection(Connection):
    def __init__(self, path: Path) -> None:
        super().__init__({"db.system.name": "sqlite", "db.namespace": path.stem})
        self._sqlite = open_file(path)

    @staticmethod
    def create(path: Path, schema: str) -> None:
        with closing(open_file(path)) as file:
            file.executescript(schema)

    def _execute(self, sql: str, parameters: tuple[object, ...]) -> list[Any]:
        return self._sqlite.execute(sql, parameters).fetchall()

    def close(self) -> None:
        self._sqlite.close()


class StoreConnection(Connection):
    """Connects and signs in for each query, so a change at the store shows at once."""

    def __init__(self, account: Account) -> None:
        address = urlsplit(account.url)
        host, port = address.hostname or "", address.port or 80
        super().__init__(
            {"db.system.name": "other_sql", "server.address": host, "server.port": port}
        )
        self._account = account
        self._failure = f'connection to server at "{host}", port {port} failed'

    def _execute(self, sql: str, parameters: tuple[object, ...]) -> list[Any]:
        account = self._account
        query = {"user": account.user, "password": account.password, "sql": sql}
        try:
            status, answer = fetch(
                "POST", f"{account.url}/query", {**query, "parameters": parameters}, timeout_s=0.8
            )
        except OSError as error:
            raise DatabaseError(f"{self._failure}: {error.strerror or error}") from None
        if status == 401:
            raise DatabaseError(f"{self._failure}: {answer.get('error')}")
        if status != 200:
            raise DatabaseError(answer.get("error"))
        return list(answer["rows"])

    def close(self) -> None:
        """Nothing is open between queries."""


def open_file(path: Path) -> sqlite3.Connection:
    file = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    # The data is thrown away in the end, and a busy disk should not look like a fault.
    file.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL")
    return file


class Pool:
    """Opens connections as they are needed, up to its size, and makes further callers wait."""

    def __init__(self, name: str, connect: Callable[[], Connection], size: int) -> None:
        self._name = name
        self._connect = connect
        self._size = size
        self._idle = [connect()]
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
            connection = self._idle.pop() if self._idle else self._connect()
            self._used += 1
            return connection

    def _settle(self) -> None:
        while self._idle and self._used + len(self._idle) > self._size:
            self._idle.pop().close()
        self._changed.notify_all()

    def _publish_metrics(self) -> None:
        pool = {"db.client.connection.pool.name": self._name}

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
