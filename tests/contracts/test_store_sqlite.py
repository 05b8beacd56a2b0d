"""The SQLite file: its format version, and a disk that is locked or full."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.adapters import sqlite
from rootward.adapters.search_words import is_plain, tokens
from rootward.adapters.sqlite import connect
from rootward.adapters.sqlite_format import APPLICATION_ID, MIGRATIONS
from rootward.adapters.sqlite_store import SqliteStore
from rootward.errors import IncompatibleData, Unavailable
from rootward.settings.model import Settings
from rootward.times import DAY
from tests.support.stored import NOON, batch, incident, lines, span

FIRST = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('a;b') -- no last semicolon"
SECOND = "ALTER TABLE notes ADD COLUMN author; UPDATE notes SET author = 'me';"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.db"


def opened(path):
    return closing(SqliteStore(path, Settings()))


def test_an_older_file_is_migrated_and_keeps_its_data(path):
    connect(path, 7, [FIRST]).close()

    with closing(connect(path, 7, [FIRST, SECOND])) as db:
        assert db.execute("SELECT * FROM notes").fetchall() == [("a;b", "me")]
        pragmas = ("application_id", "user_version", "journal_mode", "synchronous")
        assert [db.execute(f"PRAGMA {name}").fetchone()[0] for name in pragmas] == [7, 2, "wal", 2]


def test_a_migration_that_fails_leaves_no_part_of_itself(path):
    with pytest.raises(Unavailable):
        connect(path, 7, [FIRST, SECOND + "DROP TABLE absent;"])

    with closing(connect(path, 7, [FIRST])) as db:
        assert db.execute("SELECT * FROM notes").fetchall() == [("a;b",)]


def test_a_new_file_that_several_open_at_once_is_migrated_once(path):
    def notes(_):
        with closing(connect(path, 7, [FIRST, SECOND])) as db:
            return db.execute("SELECT * FROM notes").fetchall()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(notes, range(4))) == [[("a;b", "me")]] * 4


def newer(path):
    connect(path, APPLICATION_ID, [*MIGRATIONS, FIRST]).close()


def of_another_application(path):
    connect(path, 7, [FIRST]).close()


def unversioned(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(FIRST)


def no_database(path):
    path.write_text("These are someone's notes.\n" * 50)


@pytest.mark.parametrize("make", [newer, of_another_application, unversioned, no_database])
def test_a_newer_or_foreign_file_is_refused_by_name_and_left_alone(path, make):
    make(path)
    before = path.read_bytes()

    with pytest.raises(IncompatibleData, match=path.name):
        SqliteStore(path, Settings())
    assert path.read_bytes() == before


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(Unavailable, match=r"absent.*folder"):
        SqliteStore(tmp_path / "absent" / "store.db", Settings())


def test_data_outlives_a_restart(path):
    with opened(path) as store:
        store.add(lines("kept"))
        store.put_incident(incident())

    with opened(path) as store:
        store.add(lines("kept"))
        assert store.search_logs("kept", limit=1).total == 1
        assert store.incident("inc-1") == incident()


def test_a_locked_file_is_unavailable_for_writes_until_it_is_released(path, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_TIMEOUT_S", 0.01)
    with opened(path) as store, closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        for attempt in (store.check, lambda: store.add(lines("a"))):
            with pytest.raises(Unavailable, match="another process"):
                attempt()
        assert store.search_logs("a", limit=1).total == 0

        other.rollback()
        store.add(lines("a"))
        assert store.search_logs("a", limit=1).total == 1


def test_a_full_disk_stores_no_part_of_a_batch_and_all_of_it_later(path):
    large = lines(*(f"line {number}" for number in range(5000)))
    with opened(path) as store:
        store._database._writer.execute("PRAGMA max_page_count = 50")
        with pytest.raises(Unavailable, match="disk space"):
            store.add(large)
        assert store.search_logs("", limit=1).total == 0

        store._database._writer.execute("PRAGMA max_page_count = 100000")
        store.add(large)
        assert store.search_logs("line", limit=1).total == 5000


def test_expiry_gives_the_space_back(path):
    with opened(path) as store:
        store.add(lines(*(f"line {number}" for number in range(10_000))))
        store.add(batch([span(f"trace{number}", 1) for number in range(10_000)]))
    full = path.stat().st_size

    with opened(path) as store:
        store.expire(NOON + 2 * DAY)

    assert path.stat().st_size < full / 10


def test_a_record_of_an_unknown_schema_asks_for_an_upgrade(path):
    with opened(path) as store, closing(sqlite3.connect(path, isolation_level=None)) as db:
        store.put_incident(incident())
        db.execute("UPDATE entries SET payload = ?", [b"\xc3\x01unknown!"])

        with pytest.raises(IncompatibleData, match="upgrade"):
            store.incident("inc-1")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text() | st.text(st.characters(max_codepoint=127)))
def test_sqlite_indexes_exactly_the_tokens_that_a_search_server_is_sent(body):
    with closing(connect(":memory:", APPLICATION_ID, MIGRATIONS)) as db:
        db.execute("CREATE VIRTUAL TABLE seen USING fts5vocab (log_index, instance)")
        indexed = body if is_plain(body) else tokens(body)
        db.execute("INSERT INTO log_index (rowid, tokens) VALUES (1, ?)", [indexed])

        terms = [term for (term,) in db.execute("SELECT term FROM seen ORDER BY offset")]
    assert terms == tokens(body).split()
