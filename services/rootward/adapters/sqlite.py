"""Opening a SQLite file that carries a format version."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from rootward.errors import IncompatibleData, Unavailable

BUSY_TIMEOUT_S = 5.0

_REMEDIES = {
    sqlite3.SQLITE_BUSY: "another process is writing to it; stop that one, or try again",
    sqlite3.SQLITE_FULL: "free some disk space",
    sqlite3.SQLITE_READONLY: "check the permissions of the file and its folder",
    sqlite3.SQLITE_CANTOPEN: "check that its folder exists and may be written to",
}


def _code(error: sqlite3.Error) -> int:
    """The primary result code. Errors that the module raises itself have none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def translated_errors() -> Iterator[None]:
    """A locked, full or failing disk is Unavailable; a damaged file is IncompatibleData."""
    try:
        yield
    except sqlite3.OperationalError as error:
        remedy = _REMEDIES.get(_code(error), "check the disk")
        raise Unavailable(f"The SQLite file cannot be used ({error}): {remedy}.") from error
    except sqlite3.DatabaseError as error:
        if _code(error) not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise
        raise IncompatibleData(
            f"The SQLite file cannot be read ({error}): restore it, or move it away."
        ) from error


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """All or nothing. The write lock is taken first, so what is read inside stays true."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def connect(path: Path | str, application_id: int, migrations: Sequence[str]) -> sqlite3.Connection:
    """Creates the file, or brings it up to date. The number of migrations is its format version.

    The connection is in autocommit mode, and each commit is durable. Any thread may use it,
    one at a time. Raises IncompatibleData for a newer or foreign file, which is left as it was.
    """
    try:
        with translated_errors():
            connection = sqlite3.connect(
                path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            try:
                _prepare(connection, application_id, migrations)
            except BaseException:
                connection.close()
                raise
    except (IncompatibleData, Unavailable) as error:
        raise type(error)(f"{path}: {error}") from error
    return connection


class Database:
    """A file that threads share. It has two connections, so a slow read holds up no write."""

    def __init__(self, path: Path, application_id: int, migrations: Sequence[str]) -> None:
        self._writer, self._write_lock = connect(path, application_id, migrations), Lock()
        self._reader, self._read_lock = connect(path, application_id, migrations), Lock()

    @contextmanager
    def writer(self) -> Iterator[sqlite3.Connection]:
        """Outside a transaction."""
        with self._write_lock, translated_errors():
            yield self._writer

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self.writer() as db, transaction(db):
            yield db

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """All statements inside see the same data."""
        with self._read_lock, translated_errors(), self._reader:
            self._reader.execute("BEGIN")
            yield self._reader

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._reader.close()
            self._writer.close()


def _prepare(
    connection: sqlite3.Connection, application_id: int, migrations: Sequence[str]
) -> None:
    version = _version(connection, application_id, len(migrations))
    if version == 0:
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")  # only an empty file accepts it
    _use_write_ahead_log(connection)
    connection.execute("PRAGMA synchronous = FULL")
    while version < len(migrations):
        with transaction(connection):
            # Another process may have migrated the file while this one waited for the lock.
            version = _version(connection, application_id, len(migrations))
            if version < len(migrations):
                for statement in _statements(migrations[version]):
                    connection.execute(statement)
                version += 1
                connection.execute(f"PRAGMA application_id = {application_id:d}")
                connection.execute(f"PRAGMA user_version = {version:d}")


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for a lock when it changes the journal mode, so this does."""
    deadline = time.monotonic() + BUSY_TIMEOUT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _version(connection: sqlite3.Connection, application_id: int, newest: int) -> int:
    owner, version, objects = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if owner != application_id and (owner or version or objects):
        raise IncompatibleData(
            "It holds the data of something else: move it away, or choose another folder."
        )
    if version > newest:
        raise IncompatibleData(
            f"It has format version {version}, and this Rootward reads up to {newest}: "
            "upgrade Rootward, or choose another folder."
        )
    return int(version)


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the open transaction, so a script is run piece by piece."""
    statement = ""
    for piece in script.split(";"):
        statement += piece + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement
