"""The narrator's timelines, on a real store and a clock that the test moves."""

import threading
from contextlib import closing
from dataclasses import replace

import pytest

from rootward.adapters.llm import Model
from rootward.adapters.sqlite_store import SqliteStore
from rootward.compressor.handler import Compressor
from rootward.compressor.narrator import Narrator
from rootward.events.memory import Task, TaskStatus
from rootward.events.telemetry import Level, Log, Watermark
from rootward.indexer.handler import Indexer
from rootward.settings.model import LlmSettings, Settings
from rootward.times import HOUR, SECOND
from tests.support.stored import NOON, batch, incident

REFUSED = "connection to 10.0.0.7:5432 failed: ECONNREFUSED"
TRUE = f"In cart, the {REFUSED}."
INCIDENT = incident(stream="replay")


class World:
    def __init__(self, store, url):
        self.store, self._url, self.now_ns = store, url, NOON
        self.on_the_way, self.indexing = [], True
        self.restart()

    def restart(self, **llm):
        settings = Settings(llm=LlmSettings(**{"url": self._url, "retries": 0} | llm))
        audit = self.store.model_calls, lambda call: self.on_the_way.append(call)
        model = Model(settings.llm, *audit, threading.Event())
        self.narrator = Narrator(
            settings, self.store, model, self.on_the_way.extend, lambda: self.now_ns
        )

    def log(self, *bodies, at_s=1, service="cart", **fields):
        rows = [
            Log(NOON + at_s * SECOND + number, service, body, level=Level.ERROR, **fields)
            for number, body in enumerate(bodies)
        ]
        compressor = Compressor(Settings(), 0, 1)
        compressor.handle(batch(rows, "replay"), 0)
        for context in compressor.handle(Watermark("replay", "file", NOON, NOON, final=True), 1):
            self.store.put_context(context)

    def open(self, one=INCIDENT):
        self.on_the_way.append(one)
        self.narrator.notice(one)

    def index(self):
        while self.indexing and self.on_the_way:
            Indexer(self.store, lambda: NOON).handle(self.on_the_way.pop(0))

    def wait(self, seconds):
        for _ in range(seconds):
            self.index()
            self.narrator.work()
            self.now_ns += SECOND
        self.index()

    def tasks(self):
        tasks = sorted(self.store.tasks("inc-1"), key=lambda one: one.id)
        return [f"{one.status} {one.result}".partition(" (findings")[0].strip() for one in tasks]

    def summary(self):
        return (found := self.store.log_summary("inc-1")) and found.text


@pytest.fixture
def world(tmp_path, endpoint):
    endpoint.script = [TRUE]
    with closing(SqliteStore(tmp_path / "store.db", Settings())) as store:
        yield World(store, endpoint.url)


def test_only_the_incidents_logs_are_sent_and_only_once(world, endpoint):
    world.log(REFUSED)
    world.log("another service failed", service="mail")
    world.log("another hour failed", at_s=-HOUR // SECOND)
    world.wait(30)
    assert not endpoint.bodies
    world.open()
    world.wait(300)
    world.open()  # delivered again
    world.wait(300)
    (sent,) = endpoint.bodies
    assert REFUSED in sent
    assert "another" not in sent
    assert world.summary() == TRUE
    assert world.tasks() == [
        "done kept: nothing critical was dropped",
        "done the findings have not changed",
    ]


def test_it_comes_back_by_itself_for_logs_that_are_stored_late_also_after_a_restart(
    world, endpoint
):
    world.log("a failure from before it began", at_s=-30)
    world.open()
    world.wait(45)
    assert (world.tasks(), endpoint.bodies) == (["queued"], [])
    world.restart()
    world.wait(45)
    world.log(REFUSED)
    world.wait(20)
    assert world.summary() == TRUE
    world.restart()
    world.wait(60)
    assert len(endpoint.bodies) == 1
    world.log("disk failed: ENOSPC", at_s=61)
    world.wait(20)
    assert world.summary() == f"{TRUE}\nAlso in the logs: ENOSPC"


def test_logs_that_keep_changing_are_summarised_three_times_for_each_revision(world, endpoint):
    world.open()
    for minute in range(10):
        world.log(REFUSED, at_s=60 * minute)
        world.wait(60)
    assert len(endpoint.bodies) == 3
    world.open(replace(INCIDENT, revision=2))
    world.wait(5)
    assert len(endpoint.bodies) == 4


def test_revisions_share_a_task_that_ends_if_no_logs_come(world, endpoint):
    for revision in range(1, 6):
        world.open(replace(INCIDENT, revision=revision))
        world.wait(100)
    assert world.tasks() == ["queued"]
    world.wait(50)
    assert (world.tasks(), endpoint.bodies) == (["done the incident has no logs"], [])


def test_an_invention_is_discarded_and_not_asked_for_again(world, endpoint):
    endpoint.script = [TRUE.replace("10.0.0.7", "10.0.0.9")]
    world.log(REFUSED)
    world.open()
    world.wait(300)
    assert world.summary() is None
    assert world.tasks()[0] == "failed discarded: not in the logs: 10.0.0.9:5432"
    assert [one.reply for one in world.store.model_calls()] == endpoint.script


def test_a_model_that_stays_down_is_given_up(world, endpoint):
    endpoint.script = [(500, "broken")]
    world.log(REFUSED)
    world.open()
    world.wait(600)
    assert world.tasks() == ["failed 127.0.0.1 answered 500: broken"] * 3
    assert len(world.store.model_calls("inc-1")) == 3


def test_the_budget_holds_over_a_restart_while_the_store_is_behind(world, endpoint):
    world.log(REFUSED)
    world.open()
    world.wait(1)
    world.indexing = False
    world.wait(1)
    world.restart(incident_tokens=700)
    world.log("disk failed: ENOSPC", at_s=61)
    world.wait(60)
    world.indexing = True
    world.wait(300)
    assert len(endpoint.bodies) == 1
    assert world.summary() == TRUE
    assert "raise llm.incident_tokens" in world.tasks()[-1]


def test_a_call_that_died_with_its_process_is_charged_and_made_again(world):
    world.log(REFUSED)
    world.open()
    world.wait(1)
    assert world.tasks() == ["running"]
    world.restart()
    world.wait(30)
    assert world.summary() == TRUE
    (lost,) = (one for one in world.store.model_calls("inc-1") if one.error)
    assert lost.prompt_tokens > 300


def test_a_fault_of_its_own_fails_the_task_and_other_kinds_of_task_are_left(world, monkeypatch):
    monkeypatch.setattr("rootward.compressor.narrator.brief_of", lambda *_: 1 / 0)
    world.store.put_task(Task("replay", "probe", "inc-1", 1, "probe", TaskStatus.RUNNING, NOON))
    world.log(REFUSED)
    world.open()
    world.wait(5)
    assert world.tasks() == ["failed ZeroDivisionError('division by zero')", "running"]


def test_no_secret_leaves_by_way_of_folding_or_shortening(world, endpoint):
    secrets = ["zebra" + "".join(pair) for pair in zip("abcdefghijkl", "mnopqrstuvwx", strict=True)]
    world.log(*(f"login to the store failed for app with password={one} again" for one in secrets))
    world.log(
        *(f"{'x' * n}=postgres://app:{'zebra' * 20}@db failed" for n in range(40, 99)), at_s=61
    )
    world.open()
    world.wait(5)
    assert "password=[redacted]" in endpoint.bodies[0]
    assert "zebra" not in endpoint.bodies[0]


def test_masked_addresses_and_hosts_are_restored_before_the_check(world, endpoint):
    endpoint.script = ["In cart, the connection to ADDR_1:5432 failed on HOST_2: ECONNREFUSED."]
    world.restart(mask_addresses=True)
    world.log(REFUSED, instance="alpha")
    world.log(REFUSED, instance="beta", at_s=61)
    world.open()
    world.wait(5)
    assert not any(name in endpoint.bodies[0] for name in ("10.0.0.7", "alpha", "beta"))
    assert "10.0.0.7:5432 failed on alpha" in world.summary()
