"""How far the indexer says that a stream is searchable, and what it keeps of a probe's result."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from rootward.adapters.sqlite_store import SqliteStore
from rootward.events.objects import ConfigMap, Ref
from rootward.events.telemetry import LIVE, Watermark
from rootward.indexer.handler import Indexer
from rootward.indexer.marks import Marks
from rootward.settings.model import Settings
from rootward.times import LATEST, SECOND
from tests.support.stored import NOON, lines, probe_result


@pytest.fixture
def clock():
    return SimpleNamespace(now_ns=NOON)


@pytest.fixture
def store(tmp_path):
    with closing(SqliteStore(tmp_path / "store.db", Settings())) as store:
        yield store


@pytest.fixture
def indexer(store, clock):
    def now_ns():
        return clock.now_ns

    return Indexer(store, now_ns, Marks(store, now_ns, Settings().windows, 0, 1))


@pytest.fixture
def beat(indexer, clock):
    def send(second, time_ns, source="a", stream=LIVE, final=False):
        clock.now_ns = NOON + second * SECOND
        indexer.handle(Watermark(stream, source, time_ns, clock.now_ns, final))

    return send


def test_the_slowest_source_holds_the_mark_until_it_expires(store, beat):
    beat(0, 100, "slow")
    beat(1, 500)
    assert store.searchable_ns(LIVE) == 100

    beat(31, 600)
    assert store.searchable_ns(LIVE) == 600


def test_a_fast_replay_is_marked_once_a_second_and_at_its_end(store, beat):
    beat(0, 100, stream="replay")
    beat(0, 200, stream="replay")
    assert store.searchable_ns("replay") == 100

    beat(1, 7)
    assert store.searchable_ns("replay") == 200
    beat(1, 300, stream="replay", final=True)
    assert (store.searchable_ns("replay"), store.searchable_ns(LIVE)) == (LATEST, 7)


def test_the_store_is_refreshed_before_a_mark_but_not_while_idle(store, indexer, beat, monkeypatch):
    marks_at_refresh = []
    monkeypatch.setattr(
        store, "refresh", lambda: marks_at_refresh.append(store.searchable_ns(LIVE))
    )
    beat(0, 100)
    beat(1, 200)
    indexer.handle(lines("new"))
    beat(2, 300)
    beat(3, 400)

    assert marks_at_refresh == [0, 200]


def test_a_results_objects_are_not_stored(store, indexer):
    indexer.handle(probe_result(objects=[ConfigMap(ref=Ref("ConfigMap", "farm", "keys"))]))

    assert store.probe_results() == [probe_result()]
