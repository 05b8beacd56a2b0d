"""retention.max_disk_mb, which only the embedded store has."""

from contextlib import closing
from hashlib import sha256

import pytest

from rootward.adapters.sqlite_store import SqliteStore
from rootward.events.telemetry import LIVE
from rootward.settings.model import MEBIBYTE, RetentionSettings, Settings
from tests.support.stored import NOON, batch, context, feedback, incident, lines, probe_result, span


def opened(folder, max_disk_mb):
    settings = Settings(retention=RetentionSettings(max_disk_mb=max_disk_mb))
    return closing(SqliteStore(folder / "store.db", settings, lambda: NOON))


@pytest.fixture
def store(tmp_path):
    with opened(tmp_path, 2) as store:
        store.put_incident(incident())
        store.put_feedback(feedback())
        yield store


def size_mb(folder):
    return sum(file.stat().st_size for file in folder.iterdir()) / MEBIBYTE


def add_telemetry(store, number):
    """Ids that never repeat, which are what makes a full-text index large."""
    ids = [sha256(f"{number} {row}".encode()).hexdigest() for row in range(200)]
    store.add(lines(*(f"batch{number} {id}" for id in ids), received_ns=NOON + number))
    store.add(batch([span(id, 1) for id in ids], received_ns=NOON + number))


def test_a_fast_replay_never_outgrows_it_and_keeps_its_newest_data(store, tmp_path):
    store.put_context(context())
    sizes = []
    for number in range(120):
        add_telemetry(store, number)
        sizes.append(size_mb(tmp_path))

    kept = [n for n in range(120) if store.search_logs(f"batch{n}", limit=1).total == 200]
    assert kept == list(range(kept[0], 120))
    assert 12 < len(kept) < 60
    assert max(sizes) < 2.5  # with SQLite's write-ahead log
    assert store.contexts(LIVE, None, None) == [context()]


def test_contexts_go_only_after_all_telemetry_and_incidents_never(store, tmp_path):
    store.add(lines("raw", received_ns=NOON + 999))
    for number in range(150):
        store.put_context(
            context(str(number), number, service="s" * 8000, received_ns=NOON + number)
        )

    kept = [int(one.id) for one in store.contexts(LIVE, None, None)]
    assert kept == list(range(kept[0], 150))
    assert kept[0] > 0 == store.search_logs("raw", limit=1).total
    assert (store.incident("inc-1"), store.feedback("inc-1")) == (incident(), feedback())
    assert size_mb(tmp_path) < 2.5


def test_probes_results_go_before_contexts(store):
    store.put_context(context())
    for number in range(60):
        store.put_probe_result(probe_result(str(number), raw="r" * 60_000))
    store.expire(NOON)

    assert 0 < len(store.probe_results()) < 35
    assert store.contexts(LIVE, None, None) == [context()]


def test_incidents_that_alone_exceed_it_are_all_kept(store):
    for number in range(30):
        store.put_incident(incident(f"large{number}", title="t" * 100_000))
    store.add(lines("raw"))

    assert len(store.incidents(limit=99).incidents) == 31
    assert store.search_logs("raw", limit=1).total == 0


def test_a_lowered_cap_shrinks_the_file_at_the_first_expiry(tmp_path):
    with opened(tmp_path, 100) as store:
        for number in range(50):
            add_telemetry(store, number)
    assert size_mb(tmp_path) > 2

    with opened(tmp_path, 1) as store:
        store.expire(NOON)
        assert store.search_logs("batch49", limit=1).total == 200
    assert size_mb(tmp_path) <= 1
