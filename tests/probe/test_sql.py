"""SQL, on SQLite and PostgreSQL. The probe connects as an owner, so only its own guards hold."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import psycopg
import pytest

from rootward.errors import BadInput
from rootward.events.probes import Outcome, SqlQuery
from rootward.probe import sql_checks
from rootward.probe.reading import NotAllowed
from tests.support.commands import rootward
from tests.support.probing import Probe

SET_UP = [
    "DROP TABLE IF EXISTS crates",
    "CREATE TABLE crates (id integer NOT NULL, fruit text, password text)",
    "INSERT INTO crates VALUES (1, 'red plum', 'hunter2'), (2, 'pear', NULL), (3, 'pear', NULL)",
]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.stack)])
def database(request, tmp_path):
    if request.param == "sqlite":
        path = tmp_path / "odd?name#.db"
        url, owner = f"sqlite:///{path}", sqlite3.connect(path, isolation_level=None)
    else:
        url = request.getfixturevalue("postgres")
        owner = psycopg.connect(url, autocommit=True)

    def ask(sql, outcome=Outcome.OK, **settings):
        return Probe(probe={"databases": {"barn": url}, **settings})(SqlQuery("barn", sql), outcome)

    with closing(owner):
        for statement in SET_UP:
            owner.execute(statement)
        yield SimpleNamespace(ask=ask, owner=owner, dialect=request.param)


def test_select_show_and_describe_are_answered(database):
    ask = database.ask

    assert ask("select * from crates order by id;").raw.splitlines()[:2] == [
        "id=1, fruit='red plum', password=[redacted]",
        "id=2, fruit=pear, password=NULL",
    ]
    counted = "SELECT fruit, count(*) AS n FROM crates WHERE fruit LIKE 'pe%' GROUP BY 1"
    assert "fruit=pear, n=2" in ask(counted).text
    assert ask("SELECT 1 FROM crates WHERE fruit = 'it''s; DROP TABLE crates'").text == "No rows."
    assert "name=crates" in ask("SHOW TABLES").raw
    assert "name=fruit, type=text" in ask("DESCRIBE crates").raw.lower()
    assert "nothing" in ask("SELECT * FROM nothing", Outcome.FAILED).text


def test_rows_and_time_are_limited(database):
    result = database.ask(ENDLESS.format("i"), Outcome.PARTIAL, max_rows=3)
    assert result.raw.splitlines()[-3:] == ["i=1", "i=2", "i=3"]

    text = database.ask(ENDLESS.format("count(*)"), Outcome.FAILED, timeout_s=1).text
    assert any(why in text for why in ("stopped after", "statement timeout", "probe.timeout_s"))


def test_nothing_is_written_even_without_the_parsers_check(database, monkeypatch, tmp_path):
    monkeypatch.setattr(sql_checks, "checked", lambda sql, dialect: sql)
    before = database.owner.execute("SELECT * FROM crates").fetchall()
    own = {
        "sqlite": [
            f"ATTACH '{tmp_path / 'made'}' AS other",
            f"VACUUM INTO '{tmp_path / 'made'}'",
            "PRAGMA user_version = 7",
            f"SELECT load_extension('{tmp_path / 'made'}')",
        ],
        "postgres": [
            "WITH gone AS (DELETE FROM crates RETURNING *) SELECT * FROM gone",
            "SELECT * INTO copy FROM crates",
            "SELECT * FROM crates FOR UPDATE",
            "SELECT set_config('transaction_read_only', 'off', true)",
            "DO $$ BEGIN SET TRANSACTION READ WRITE; DELETE FROM crates; END $$",
        ],
    }
    for sql in own[database.dialect]:
        text = database.ask(sql, Outcome.FAILED).text
        assert any(why in text for why in ("read-only", "read-write", "authoriz")), text
    for sql in ("DELETE FROM crates RETURNING id", "DROP TABLE crates"):
        assert any(why in database.ask(sql, Outcome.FAILED).text for why in ("read-only", "author"))
    database.ask("COMMIT; DELETE FROM crates; COMMIT", Outcome.FAILED)

    assert database.owner.execute("SELECT * FROM crates").fetchall() == before
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("dialect", ["sqlite", "postgres"])
def test_all_but_one_plain_read_is_refused(dialect):
    for sql in [
        *("", ";", "SELECT 1; SELECT 2", "SELECT 1; DROP TABLE t", "SHOW all; DROP TABLE t"),
        *("DELETE FROM t", "UPDATE t SET a = 1", "INSERT INTO t SELECT 1", "TRUNCATE t"),
        *("EXPLAIN ANALYZE DELETE FROM t", "DESCRIBE DELETE FROM t", "DESCRIBE t'); --"),
        *("PRAGMA user_version = 1", "VACUUM", "SET a = 1", "CALL f()", "COPY t TO STDOUT"),
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a",
        *("SELECT * INTO u FROM t", "SELECT * FROM (SELECT * FROM t FOR SHARE) s"),
        *("SELECT pg_terminate_backend(1)", 'SELECT "pg_sleep"(1)', "SELECT PG_SLEEP (1)"),
        *("SELECT pg_catalog.set_config('a', 'b', false)", "SELECT 1 ORDER BY nextval('s')"),
        *("SELECT lo_unlink(1)", "SELECT * FROM dblink('', '') AS t(a int)"),
        *("SELECT pg_read_file('x')", "SELECT load_extension('x')", "SELECT our_own(1)"),
        *("SELECT mine.lower('A')", "SELECT * FROM mine.unnest(1)", "SELECT repeat('a', 9)"),
        *("SELECT (1).pg_sleep", "SELECT t.pg_sleep FROM unnest(ARRAY[1]) t"),
        *('SELECT t.U&"pg_sl\\0065ep" FROM t', "SELECT E'\\'', 1", "SELECT $a$ 1 $a$"),
        *("SELECT 1 -- why\r, 2", "SELECT /* /* */ 1 */ 2", "SELECT " + "(" * 3000, "x" * 9000),
    ]:
        with pytest.raises(NotAllowed):
            pytest.fail(f"{sql_checks.checked(sql, dialect)} is allowed")


def test_an_operators_usual_questions_are_answered(postgres):
    probe = Probe(probe={"databases": {"barn": postgres}})

    assert "max_connections=100" in probe(SqlQuery("barn", "SHOW max_connections")).text
    for sql in (
        "SELECT state, count(*), max(now() - xact_start) FROM pg_stat_activity GROUP BY state",
        "SELECT pid, pg_blocking_pids(pid), left(query, 20) FROM pg_stat_activity"
        " WHERE pid = ANY (SELECT pid FROM pg_locks) AND NOT (pid IN (1, 2))",
        "SELECT pg_size_pretty(pg_database_size(current_database())), pg_is_in_recovery()",
        "SELECT extract(epoch FROM now())::numeric(20, 1), CAST(1 AS varchar(3)),"
        " count(*) FILTER (WHERE true) OVER (), CASE (1) WHEN 1 THEN 2 END UNION SELECT 1,'',1,1",
    ):
        assert probe(SqlQuery("barn", sql)).raw != "No rows."


def test_of_the_servers_volatile_functions_only_known_readers_pass(postgres):
    with psycopg.connect(postgres) as owner:
        query = "SELECT proname, pronargs - pronargdefaults <= 1 AND pronargs > 0"
        query += " AND NOT 'internal'::regtype = ANY (proargtypes) FROM pg_proc"
        functions = owner.execute(query + " WHERE provolatile = 'v'").fetchall()

    def passes(sql):
        try:
            return sql_checks.checked(sql, "postgres")
        except NotAllowed:
            return False

    called = {name for name, _ in functions if passes(f"SELECT {name}(1)")}
    assert len(functions) > 200
    assert {name for name in called if not name.endswith("_size")} == {
        *("clock_timestamp", "pg_blocking_pids", "pg_is_in_recovery", "pg_current_wal_lsn"),
        *("pg_last_wal_receive_lsn", "pg_last_wal_replay_lsn", "pg_last_xact_replay_timestamp"),
    }
    as_columns = {name for name, is_unary in functions if is_unary and passes(f"SELECT t.{name}")}
    assert as_columns - called == {"array_shuffle", "random_normal", "uuidv7"}  # only random


def test_a_failure_to_connect_says_why_and_shows_nothing_of_the_url(postgres):
    url = postgres.replace(urlsplit(postgres).password, "not-the-word")
    result = Probe(probe={"databases": {"barn": url}})(SqlQuery("barn", "SELECT 1"), Outcome.FAILED)

    assert "authentication failed" in result.text
    assert "not-the-word" not in repr(result) and "127.0.0.1" not in repr(result)


def test_only_named_databases_are_read_and_none_is_created(tmp_path):
    probe = Probe(probe={"databases": {"barn": f"sqlite:///{tmp_path / 'absent.db'}"}})

    assert "which has barn" in probe.refusal(SqlQuery(f"sqlite:///{tmp_path}/x", "SELECT 1"))
    assert "unable to open" in probe(SqlQuery("barn", "SELECT 1"), Outcome.FAILED).text
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "url", ["mysql://u:sesame@h/d", "postgresql://u:se@sesame@h/d", "postgresql://u:%sesame@h"]
)
def test_a_bad_url_is_named_but_never_shown(url):
    with pytest.raises(BadInput, match=r"probe\.databases\.barn") as error:
        Probe(probe={"databases": {"barn": url}})
    assert "sesame" not in str(error.value)


def test_config_names_the_databases_and_hides_their_urls():
    given = {"ROOTWARD_PROBE_DATABASES": '{"barn": "postgresql://u:sesame@h/d"}'}
    shown = rootward("config", environment=given).stdout

    assert 'databases is set for "barn", and hidden' in shown
    assert "sesame" not in shown
