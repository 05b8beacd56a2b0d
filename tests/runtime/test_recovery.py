"""The real loops on the real journal, crashing at chosen writes."""

import random
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest

from rootward.adapters.bus import Delivery, Message
from rootward.adapters.journal import Journal
from rootward.adapters.publisher import Publisher
from rootward.errors import IncompatibleData, Unavailable
from rootward.events.codec import Decoder, encode
from rootward.events.incidents import Incident
from rootward.events.plumbing import Checkpoint, DeadLetter
from rootward.events.telemetry import Watermark
from rootward.events.topics import Topic
from rootward.runtime import checkpoints, loop, worker
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.loop import Loop
from rootward.runtime.services import DETECTOR, SUMMARIZER
from rootward.settings.model import Settings
from rootward.summarizer.handler import Summarizer
from tests.support.pipeline import SERVICES, events_of, incidents_of
from tests.support.traffic import Fault, traffic

MADE = traffic(330, Fault("slow", "vault", 100, 200), rate=1)


class Crash(BaseException):
    pass


class Crashing:
    """Dies part of the way through a send, as a Kafka producer can."""

    def __init__(self, bus, source):
        self._bus, self._source = bus, source

    def __getattr__(self, name):
        return getattr(self._bus, name)

    def send(self, messages):
        if self._source.random() < 0.2:
            self._bus.send(messages[: self._source.randint(0, len(messages))])
            raise Crash
        self._bus.send(messages)


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_POLL_S", 0)
    with closing(Journal(tmp_path / "journal.db")) as journal:
        yield journal


def drain(one):
    while one.step():
        pass


def published_incidents(journal):
    reader = journal.subscribe("test", Topic.INCIDENTS, lambda _: 0, lambda _: None)
    revisions = [Decoder([Incident]).decode(one.payload) for one in reader.poll(0)]
    return list({one.id: one for one in sorted(revisions, key=lambda one: one.revision)}.values())


@pytest.mark.parametrize("seed", range(3))
def test_crashes_at_any_write_change_no_incident(journal, seed, monkeypatch):
    monkeypatch.setattr(checkpoints, "_PIECE_BYTES", 4000)
    source, crashes, loops = random.Random(seed), 0, {}
    for event in events_of(MADE, step_s=13):
        Publisher(journal).publish([event])
        for service in SERVICES:
            while True:
                if service not in loops:
                    loops[service] = Loop(
                        service, Settings(), Crashing(journal, source), Lifetime()
                    )
                try:
                    drain(loops[service])
                    loops[service].checkpoint(now=source.random() < 0.4)
                    break
                except Crash:
                    del loops[service]
                    crashes += 1
    assert crashes > 10
    assert published_incidents(journal) == incidents_of(MADE) != []


def test_sending_everything_twice_changes_no_incident(journal):
    loops = [Loop(service, Settings(), journal, Lifetime()) for service in SERVICES]
    Publisher(journal).publish([copy for event in events_of(MADE) for copy in (event, event)])
    for one in loops:
        drain(one)
        one.checkpoint(now=True)
    assert published_incidents(journal) == incidents_of(MADE) != []
    # Nothing of a finished replay is left but its name.
    assert sum(map(len, journal.latest(Topic.DETECTOR_STATE, 0).values())) < 200
    assert journal.latest(Topic.TELEMETRY, 0) == {}


def test_what_cannot_be_decoded_or_handled_is_kept_whole_and_stops_nothing(journal, monkeypatch):
    cursed, handle = Watermark("cursed", "x", 1, 1), Summarizer.handle
    monkeypatch.setattr(Summarizer, "handle", lambda *a: 1 / 0 if a[1] == cursed else handle(*a))
    loops = [Loop(service, Settings(), journal, Lifetime()) for service in SERVICES]
    journal.send([Message(Topic.TELEMETRY, 0, b"junk")])
    Publisher(journal).publish([cursed, *events_of(MADE)])
    for one in loops:
        drain(one)
    junk, failed = map(Decoder([DeadLetter]).decode, journal.latest(Topic.DEAD_LETTERS, 0).values())
    assert (junk.payload, failed.payload) == (b"junk", encode(cursed))
    assert "single-object" in junk.reason
    assert "ZeroDivisionError" in failed.reason
    assert published_incidents(journal) == incidents_of(MADE) != []


def test_state_of_a_newer_format_is_refused(journal):
    newer = encode(Checkpoint(checkpoints.format_version() + 1, 0, 0, {}))
    journal.send([Message(Topic.DETECTOR_STATE, 0, newer, "0/checkpoint")])
    with pytest.raises(IncompatibleData, match="upgrade Rootward"):
        Loop(DETECTOR, Settings(), journal, Lifetime()).step()


def test_a_backlog_refuses_telemetry_but_not_alerts_until_it_is_read(tmp_path):
    with closing(Journal(tmp_path / "journal.db", max_backlog_bytes=10_000)) as journal:
        reader = journal.subscribe("slow", Topic.TELEMETRY, lambda _: None, lambda _: None)
        large = [Message(Topic.TELEMETRY, 0, bytes(20_000))]
        journal.send(large)
        with pytest.raises(Unavailable):
            journal.send(large)
        journal.send([Message(Topic.OBSERVATIONS, 0, b"alert")])
        assert len(reader.poll(0)) == 1
        journal.send(large)


@pytest.mark.parametrize(("cost_s", "rest_s"), [(0.01, 10), (1, 20), (9, 40)])
def test_a_costly_state_is_saved_less_often(journal, monkeypatch, cost_s, rest_s):
    clock = SimpleNamespace(now=0, thread_time=count(0, cost_s).__next__)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(worker, "time", clock)
    one, saved_at = worker.Worker(SUMMARIZER, 0, Settings(), journal, {}), []
    for clock.now in range(100):
        one.process(Delivery(0, clock.now, encode(Watermark("live", "x", 0, 0))))
        saved_at += [clock.now] * bool(one.checkpoint())
    assert saved_at[:3] == [10, 10 + rest_s, 10 + 2 * rest_s]
