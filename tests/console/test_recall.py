"""An incident's page recalls earlier incidents and runbooks, and digests its logs."""

import os
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.analysis.compression.tokens import estimate
from rootward.analysis.similarity import cosine, symptom_vector
from rootward.console import dossier
from rootward.events.memory import Verdict
from rootward.times import DAY
from tests.support.commands import rootward
from tests.support.stored import NOON, context, feedback, finding, incident, log_summary

POOL = [
    ("cart", "own_errors", "connection pool exhausted on cart-7d9f8b6c5-xkzqw: 50 of 50 in use"),
    ("web", "error_rate", "31% of the requests failed"),
]
POOL_AGAIN = [
    ("cart", "own_errors", "cart-5b6c7d8f9-mnpqr: no free connections in the pool after 3000 ms"),
    ("web", "error_rate", "8% of the requests failed"),
]
POOL_ELSEWHERE = [("billing", *POOL[0][1:]), ("admin", *POOL[1][1:])]
BUSY = [("search", "cpu", "search-0 used 99% of its CPU")]

POOL_RUNBOOK = """\
# Database connections

Who owns this: the platform team.

## The pool is exhausted

Requests fail because every connection is in use.

```sh
# not a heading
kubectl rollout restart deploy/pgbouncer
```

## Rotating passwords

Change the secret, then roll the service.
"""
OTHER_RUNBOOKS = {
    "cpu.md": "High CPU\n===\nRequests to the service are slow or fail. Raise the CPU limit.",
    "tls.md": "# Expired certificate\nRequests to the service fail in the handshake. Renew it.",
    "leave.md": "# Holidays\nTell the team two weeks ahead.",
}


class TestSymptoms:
    def test_the_same_fault_is_nearest_then_the_same_kind_elsewhere(self):
        again, elsewhere, unrelated = (
            cosine(symptom_vector(POOL), symptom_vector(facts))
            for facts in (POOL_AGAIN, POOL_ELSEWHERE, BUSY)
        )
        assert again > 0.7 > elsewhere > 0.4 > 0.1 > unrelated

    def test_another_error_in_the_same_service_is_far_from_a_repeat(self):
        other = symptom_vector([("cart", "own_errors", "certificate has expired")])
        assert cosine(symptom_vector(POOL[:1]), other) == pytest.approx(0.45, abs=0.01)

    def test_numbers_ids_and_repeats_change_nothing(self):
        def facts(*pods):
            return [("db", "logs", f"lost {pod} at 10.0.{len(pod)}.7") for pod in pods]

        many = facts("db-7d9f8b6c5-xkzqw", "db-1", "3f2a77b1-aaaa1")
        assert symptom_vector(facts("db-0")) == symptom_vector(many)

    def test_the_first_fact_weighs_most(self):
        both = symptom_vector([*BUSY, *POOL])
        assert cosine(both, symptom_vector(BUSY)) > cosine(both, symptom_vector(POOL)) > 0

    @settings(derandomize=True, deadline=None, max_examples=50)
    @given(st.lists(st.tuples(st.text(), st.text(), st.text()), min_size=1), st.integers(1, 60))
    def test_a_vector_is_small_and_most_like_itself(self, facts, copies):
        vector = symptom_vector((f"{s}{n}", k, t) for n in range(copies) for s, k, t in facts)

        assert len(vector) <= 128
        assert (cosine(vector, vector), cosine(vector, {})) == (pytest.approx(1), 0)


def store_incident(console, id, facts, days_ago=0, **fields):
    opened_ns = NOON - days_ago * DAY
    fields = {"title": "cart raises errors", "symptoms": symptom_vector(facts), **fields}
    console.store.put_incident(incident(id, opened_ns=opened_ns, **fields))


def page(console, id="inc-1"):
    return console.get(f"/api/incidents/{id}")


def recalled(console, id="inc-1"):
    return [one["id"] for one in page(console, id)["similar"]]


class TestSimilarIncidents:
    def test_earlier_ones_show_with_their_cause_and_outcome(self, console):
        store_incident(console, "again", POOL_AGAIN, 3)
        store_incident(console, "elsewhere", POOL_ELSEWHERE, 2)
        store_incident(console, "unrelated", BUSY, 1)
        store_incident(console, "inc-1", POOL)
        console.store.put_feedback(feedback("again", fix="raised the pool to 80"))
        console.store.put_feedback(feedback("elsewhere", verdict=Verdict.FALSE))

        again, elsewhere = page(console)["similar"]
        assert (again["id"], again["outcome"]["fix"]) == ("again", "raised the pool to 80")
        assert (elsewhere["outcome"]["verdict"], again["cause"]["kind"]) == ("false", "code.slow")
        assert recalled(console, "again") == []
        assert "similar" not in console.get("/api/incidents")["incidents"][0]

    def test_a_live_one_recalls_a_replays_only_with_feedback(self, console):
        store_incident(console, "replayed", POOL, stream="replay-1")
        store_incident(console, "inc-1", POOL)
        store_incident(console, "replayed again", POOL, stream="replay-2")

        assert recalled(console) == []
        assert sorted(recalled(console, "replayed again")) == ["inc-1", "replayed"]
        console.store.put_feedback(feedback("replayed"))
        assert recalled(console) == ["replayed"]
        console.store.put_feedback(feedback("replayed", time_ns=NOON + 1, verdict=Verdict.NONE))
        assert recalled(console) == []

    def test_repeats_do_not_crowd_out_the_one_that_was_fixed(self, console):
        store_incident(console, "fixed", POOL[:1], 9)
        console.store.put_feedback(feedback("fixed", fix="raised the pool"))
        for days_ago in (4, 3, 2, 1, 0):
            store_incident(console, f"day{days_ago}", POOL, days_ago)

        assert recalled(console, "day0") == ["day1", "day2", "fixed"]


class TestRunbooks:
    @pytest.fixture(autouse=True)
    def written(self, console):
        (console.runbooks / "db").mkdir()
        for name, text in {"db/pool.md": POOL_RUNBOOK, **OTHER_RUNBOOKS}.items():
            (console.runbooks / name).write_text(text)
        store_incident(console, "inc-1", POOL)

    def test_the_one_with_the_rare_words_is_recalled_with_its_best_section(self, console):
        store_incident(console, "busy", BUSY, title="search is out of CPU")

        (found,) = page(console)["runbooks"]
        assert (found["title"], found["path"]) == ("Database connections", "db/pool.md")
        assert found["section"]["heading"] == "The pool is exhausted"
        assert "# not a heading\nkubectl" in found["section"]["text"]
        assert [one["title"] for one in page(console, "busy")["runbooks"]] == ["High CPU"]

    def test_edits_show_without_a_restart(self, console):
        path = console.runbooks / "db" / "pool.md"
        assert page(console)["runbooks"]

        path.write_text(f"---\ntitle: 'Pools'\n---\n{POOL_RUNBOOK}", encoding="utf-16")
        assert page(console)["runbooks"][0]["title"] == "Pools"
        path.unlink()
        assert page(console)["runbooks"] == []

    def test_files_that_cannot_be_read_are_passed_over(self, console):
        (console.runbooks / "binary.md").write_bytes(bytes(range(32)) * 9 + POOL_RUNBOOK.encode())
        (console.runbooks / "link.md").symlink_to("absent")
        (console.runbooks / "empty.md").touch()
        (console.runbooks / "latin.md").write_bytes(b"# Caf\xe9")
        os.mkfifo(console.runbooks / "pipe.md")

        assert [one["path"] for one in page(console)["runbooks"]] == ["db/pool.md"]


def test_the_logs_are_a_digest_within_the_budget(console):
    services = [f"worker{number}" for number in range(100)]
    store_incident(console, "inc-1", POOL, affected=services)
    for service in services:
        failure = replace(finding(f"{service} lost its lease"), service=service)
        console.store.put_context(context(service, service=service, findings=[failure]))
    console.store.put_context(context("b", service="search", findings=[finding("elsewhere")]))

    logs = page(console)["logs"]
    assert 0 < estimate(logs["text"]) <= 768
    assert len(logs["findings"]) + logs["left_out"]["findings"] == 100 > len(logs["findings"])
    assert logs["findings"][0]["first"]["line"] == 7


def test_parts_that_fail_do_not_hide_the_incident(console, tmp_path, monkeypatch):
    store_incident(console, "damaged", POOL, 1)
    store_incident(console, "inc-1", POOL)
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as db:
        db.execute("UPDATE entries SET payload = x'00' WHERE id = 'damaged'")
    console.runbooks.rmdir()
    monkeypatch.setattr(dossier, "digest", lambda *_: 1 / 0)

    assert set(page(console)["unavailable"]) == {"similar", "runbooks", "logs"}
    shown = rootward("show", "inc-1", "--url", console.url).stdout
    assert "cart raises errors" in shown
    assert "memory.runbooks" in shown


def test_show_prints_all_that_memory_adds(console):
    (console.runbooks / "pool.md").write_text(POOL_RUNBOOK.replace("kubectl", "\x1b[2Jkubectl"))
    store_incident(console, "again", POOL_AGAIN, 2)
    store_incident(console, "elsewhere", POOL_ELSEWHERE, 1)
    store_incident(console, "inc-1", POOL)
    console.store.put_feedback(feedback("again", fix="raised the pool"))
    console.store.put_feedback(feedback("elsewhere", verdict=Verdict.FALSE))
    console.store.put_log_summary(log_summary("the pool [b]ran dry"))
    console.store.put_context(context(findings=[finding("too many clients", 412)]))

    shown = rootward("show", "inc-1", "--url", console.url).stdout
    for text in (
        "the pool [b]ran dry",
        "too many clients",
        "fixed by: raised the pool",
        "marked false",
        "Database connections > The pool is exhausted",
        "\\x1b[2Jkubectl rollout",
    ):
        assert text in shown
