"""Read-only queries to a user's SQLite or PostgreSQL database. No message holds its URL."""

import math
import sqlite3
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rootward.errors import BadInput, Unavailable

_SQLITE_PREFIX = "sqlite:///"
_LONGEST_VALUE_BYTES = 2**20
_STEPS_BETWEEN_CHECKS = 10_000
_READS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)


class Rows(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]


class UserDatabase(Protocol):
    dialect: str  # as sqlglot names it

    def query(self, sql: str, max_rows: int, timeout_s: float) -> Rows:
        """One statement, on a connection of its own. Raises BadInput or Unavailable."""


def database_at(name: str, url: str) -> UserDatabase:
    """Does not connect. Raises BadInput if the URL cannot work."""
    if url.startswith(_SQLITE_PREFIX) and url != _SQLITE_PREFIX:
        return _Sqlite(name, Path(url.removeprefix(_SQLITE_PREFIX)))
    if url.startswith(("postgresql://", "postgres://")):
        return _Postgres(name, url)
    raise BadInput(f"probe.databases.{name} must be like postgresql://HOST/NAME or sqlite:///PATH")


class _Sqlite:
    dialect = "sqlite"

    def __init__(self, name: str, path: Path) -> None:
        self._name, self._uri = name, f"{path.absolute().as_uri()}?mode=ro"

    def query(self, sql: str, max_rows: int, timeout_s: float) -> Rows:
        deadline = time.monotonic() + timeout_s
        try:
            with closing(sqlite3.connect(self._uri, timeout_s, uri=True)) as connection:
                connection.text_factory = lambda text: text.decode(errors="replace")
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE_BYTES)
                connection.set_authorizer(_only_reading)
                connection.set_progress_handler(
                    lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS
                )
                cursor = connection.execute(sql)
                rows = cursor.fetchmany(max_rows)
                return Rows([column[0] for column in cursor.description or ()], rows)
        except sqlite3.Error as error:
            reason = f"stopped after {timeout_s:g} s" if time.monotonic() > deadline else error
            raise BadInput(f"the database {self._name}: {reason}") from None


def _only_reading(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """A read-only connection could still attach a file, or vacuum into one."""
    is_allowed = (
        action in _READS
        or (action == sqlite3.SQLITE_FUNCTION and second != "load_extension")
        or (action == sqlite3.SQLITE_PRAGMA and first == "table_info")
    )
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


class _Postgres:
    dialect = "postgres"

    def __init__(self, name: str, url: str) -> None:
        try:
            from psycopg import ProgrammingError, conninfo
        except ImportError:
            raise BadInput("PostgreSQL needs its client: install rootward[postgres]") from None
        try:
            parts = conninfo.conninfo_to_dict(url)
        except ProgrammingError:
            parts = {}
        # With a bare @ or / in the password, some of it would be taken for the host or database.
        if not parts or any("@" in str(parts.get(key)) for key in ("host", "port", "dbname")):
            raise BadInput(f"probe.databases.{name} is not a URL; percent-encode its password")
        self._name, self._url = name, url
        self._private = [str(parts[key]) for key in ("password", "host") if parts.get(key)]

    def query(self, sql: str, max_rows: int, timeout_s: float) -> Rows:
        import psycopg

        try:
            connection = psycopg.connect(
                self._url, connect_timeout=math.ceil(timeout_s), application_name="rootward-probe"
            )
        except psycopg.Error as error:
            # What the server said, such as that it has too many clients, is evidence.
            reason = self._said(str(error).partition("\n")[0].rpartition("failed: ")[2])
            raise Unavailable(f"cannot connect to the database {self._name}: {reason}") from None
        try:
            with closing(connection):  # which never commits
                connection.read_only = True
                # After its first query, a transaction can no longer be made writable.
                cursor = connection.execute(
                    "SELECT set_config('statement_timeout', %s, true),"
                    " set_config('standard_conforming_strings', 'on', true)",
                    [str(math.ceil(timeout_s * 1000))],
                )
                # Row by row, and by the extended protocol, which takes only one statement.
                stream: Any = cursor.stream(sql.encode())
                with closing(stream):
                    rows = list(islice(stream, max_rows))
                    return Rows([column.name for column in cursor.description or ()], rows)
        except psycopg.Error as error:
            reason = self._said(error.diag.message_primary or str(error))
            raise BadInput(f"the database {self._name}: {reason}") from None

    def _said(self, message: str) -> str:
        for private in self._private:
            message = message.replace(private, "...")
        return " ".join(message.split())
