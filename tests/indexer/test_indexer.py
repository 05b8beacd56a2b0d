"""The indexer, on a real store and a clock that the test moves."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from rootward.adapters import sqlite
from rootward.adapters.sqlite_store import SqliteStore
from rootward.errors import Unavailable
from rootward.events.telemetry import LIVE, Watermark
from rootward.indexer.handler import EXPIRE_EVERY_NS, Indexer, keep_expiring
from rootward.settings.model import Settings
from rootward.times import DAY
from tests.support.stored import (
    NOON,
    context,
    feedback,
    incident,
    lines,
    log_summary,
    model_call,
    task,
)

# Its times are far ahead, and must not be taken for the clock.
WATERMARK = Watermark(LIVE, "gateway", NOON + 900 * DAY, NOON + 900 * DAY)
EXPIRED = lines("old", received_ns=NOON - 9 * DAY)


@pytest.fixture
def clock():
    return SimpleNamespace(now_ns=NOON)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_TIMEOUT_S", 0.01)
    with closing(SqliteStore(tmp_path / "store.db", Settings())) as store:
        yield store


@pytest.fixture
def indexer(store, clock):
    return Indexer(store, lambda: clock.now_ns)


def stored_logs(store):
    return store.search_logs("", limit=1).total


def test_events_are_stored_once_and_nothing_is_emitted(indexer, store):
    memories = [context(), task(), model_call(), log_summary(), feedback()]
    for event in [lines("a"), incident(), *memories, WATERMARK] * 2:
        assert indexer.handle(event) == []

    assert stored_logs(store) == 1
    assert store.incidents(limit=9).incidents == [incident()]
    assert memories == [
        *store.contexts(LIVE, None, None),
        *store.tasks(),
        *store.model_calls(),
        store.log_summary("inc-1"),
        store.feedback("inc-1"),
    ]


def test_a_batch_sets_off_expiry_without_any_watermark(indexer, store):
    store.add(EXPIRED)
    indexer.handle(lines("new"))

    assert [log.body for log in store.search_logs("", limit=9).hits] == ["new"]


def test_expiry_goes_on_with_no_events_and_outlasts_an_unavailable_store(store, tmp_path):
    store.add(EXPIRED)

    def rounds():
        with closing(sqlite3.connect(tmp_path / "store.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            yield False
        assert stored_logs(store) == 1
        yield False
        yield True

    stops = rounds()
    keep_expiring(store, lambda: NOON, lambda seconds: next(stops))
    assert stored_logs(store) == 0


@pytest.mark.parametrize("step_ns", [EXPIRE_EVERY_NS, -DAY])
def test_expiry_runs_only_every_few_minutes_even_if_the_clock_is_set_back(
    indexer, store, clock, step_ns
):
    indexer.handle(WATERMARK)
    indexer.handle(EXPIRED)

    clock.now_ns = NOON + EXPIRE_EVERY_NS - 1
    indexer.handle(WATERMARK)
    assert stored_logs(store) == 1

    clock.now_ns = NOON + step_ns
    indexer.handle(WATERMARK)
    assert stored_logs(store) == 0


def test_what_an_unavailable_store_missed_is_done_by_the_retry(indexer, store, tmp_path):
    store.add(EXPIRED)
    events = [WATERMARK, lines("new")]
    with closing(sqlite3.connect(tmp_path / "store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        for event in events:
            with pytest.raises(Unavailable):
                indexer.handle(event)

    for event in events:
        indexer.handle(event)
    assert [log.body for log in store.search_logs("", limit=9).hits] == ["new"]
