"""What the gateway and the embedded bus do when they cannot take telemetry."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import httpx
import pytest

from rootward.adapters.bus import Message
from rootward.adapters.journal import Journal
from rootward.errors import Unavailable
from rootward.events.codec import Decoder
from rootward.events.telemetry import Batch, Watermark
from rootward.events.topics import Topic
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.process import Process
from rootward.settings.model import Settings
from tests.support import wire
from tests.support.commands import eventually
from tests.support.serving import gateway

TRACES = wire.traces(wire.span())


def test_while_one_request_waits_for_a_bus_that_failed_the_others_are_refused_at_once():
    waiting, is_back, tries = Event(), Event(), []

    def publish(events):
        tries.append(events)
        if len(tries) == 1:
            raise Unavailable("the bus is down")
        if len(tries) == 2:
            waiting.set()
            is_back.wait(60)

    with gateway(wire.START, publish) as (client, _), ThreadPoolExecutor() as pool:

        def send():
            return client.post("/v1/traces", json=TRACES).status_code

        assert send() == 503
        trying = pool.submit(send)
        try:
            assert waiting.wait(60)
            assert [send(), send(), len(tries)] == [503, 503, 2]
            assert client.post("/webhooks/alertmanager", json=wire.webhook()).status_code == 200
        finally:
            is_back.set()
        assert [trying.result(), send()] == [200, 200]


@pytest.fixture
def backlogged(tmp_path):
    """A gateway whose journal is full, and a second reader of what it sends."""
    lifetime, urls = Lifetime(), []
    with closing(Journal(tmp_path / "journal.db", max_backlog_bytes=10_000)) as journal:
        _, reader = (
            journal.subscribe(name, Topic.TELEMETRY, lambda _: None, lambda _: None)
            for name in ("stuck", "test")
        )
        journal.send([Message(Topic.TELEMETRY, 0, bytes(20_000))])
        reader.poll(0)
        process = Process(Settings(), journal, lifetime)
        process.add_gateway("test")
        with ThreadPoolExecutor() as pool:
            serving = pool.submit(process.serve, 0, urls.append)
            try:
                with httpx.Client(base_url=eventually(lambda: urls)[0], trust_env=False) as client:
                    yield client, reader
            finally:
                lifetime.stopping.set()
                serving.result()


def test_under_a_backlog_the_clock_goes_on_and_tells_of_refusals(backlogged):
    client, reader = backlogged

    def said():
        return [Decoder([Batch, Watermark]).decode(one.payload) for one in reader.poll(0.1)]

    assert {one.refused_ns for one in eventually(said)} == {0}
    assert client.post("/v1/traces", json=TRACES, timeout=60).status_code == 503
    eventually(lambda: any(one.refused_ns for one in said()))
    assert client.post("/webhooks/alertmanager", json=wire.webhook(), timeout=60).is_success
