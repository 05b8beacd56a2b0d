"""The way from one format to the next, tried with a made-up next format.

Those of the SQLite files are in tests/contracts/test_store_sqlite.py.
"""

from dataclasses import replace

import pytest

from rootward.adapters import search_indices, search_migrations
from rootward.errors import IncompatibleData, Unavailable
from rootward.events.alerts import Focus
from rootward.events.codec import Decoder
from rootward.events.plumbing import Checkpoint
from rootward.runtime import checkpoints
from rootward.runtime.checkpoints import Checkpoints
from tests.support.searching import opened, send
from tests.support.stored import NOON, incident, lines


def test_state_is_migrated_once_wherever_its_saving_is_cut_short(monkeypatch):
    def later(state):
        return {f"new {name}": replace(one, time_ns=one.time_ns + 1) for name, one in state.items()}

    def loaded():
        return Checkpoints(0, {key: one for key, one in stored.items() if one}, decoder)

    stored, decoder = {}, Decoder([Checkpoint, Focus])
    for step in loaded().save({"focus": Focus("s", 1)}, 5, 6).steps:
        stored |= step
    monkeypatch.setattr(checkpoints, "MIGRATIONS", [*checkpoints.MIGRATIONS, later])

    upgraded = loaded()
    for step in upgraded.save(upgraded.state, 6, 7).steps:
        stored |= step
        assert loaded().state == {"new focus": Focus("s", 2)}

    monkeypatch.undo()
    with pytest.raises(IncompatibleData, match="upgrade Rootward"):
        loaded()


def test_indices_are_migrated_by_a_writer_even_if_it_is_cut_short(search, monkeypatch):
    def with_length(family, document):
        seen.append(family)
        if len(seen) == 250:
            raise Unavailable("cut short")
        return document | {"length": len(document["body"])} if family == "logs" else document

    with opened(search) as old:
        old.add(lines(*(f"line {number}" for number in range(300))))
        old.put_incident(incident(revision=4))
    seen, migrations = [], search_migrations.MIGRATIONS
    monkeypatch.setattr(search_migrations, "MIGRATIONS", [*migrations, with_length])
    monkeypatch.setitem(search_indices._FIELDS["logs"], "length", {"type": "long"})

    with opened(search) as new:
        with pytest.raises(Unavailable, match="cut short"):
            new.expire(NOON)
        with pytest.raises(Unavailable, match="older format; upgrade the indexer"):
            new.incident("inc-1")
        new.expire(NOON)

        assert new.search_logs("line", limit=1).total == 300
        assert send(search, "GET", f"{search.prefix}.logs*/_count?q=length:8")["count"] == 200
        new.put_incident(incident(revision=3))
        assert new.incident("inc-1") == incident(revision=4)
        new.put_incident(incident(revision=5))
        assert new.incident("inc-1") == incident(revision=5)

    monkeypatch.undo()
    with opened(search) as old, pytest.raises(IncompatibleData, match="upgrade Rootward"):
        old.check()
