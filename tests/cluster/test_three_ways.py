"""One recording gives the same incidents through analyze, up and Kafka, whatever is killed."""

import signal
import time
from collections import Counter
from contextlib import closing

import pytest

from rootward.adapters.kafka import KafkaBus
from rootward.adapters.publisher import Publisher
from rootward.adapters.search_store import SearchStore
from rootward.events.codec import Decoder
from rootward.events.telemetry import SpanKind
from rootward.events.topics import Topic
from rootward.events.windows import Report
from rootward.replay.recording import Recording
from rootward.runtime.dossiers import run_for_dossiers
from rootward.settings.load import load
from rootward.settings.model import Settings
from rootward.times import LATEST, SECOND
from tests.support.commands import comparable, eventually, rootward, running

HANDLED = "rootward_events_handled_total"


def assert_comes_to(server, expected, stream):
    try:
        eventually(lambda: comparable(server.incidents(stream=stream)) == expected)
    finally:  # this one shows the difference
        assert comparable(server.incidents(stream=stream)) == expected


def assert_draws_the_same(server, stream, folder):
    def drawn(dossiers):
        return {
            one["title"]: (one["charts"], [service["name"] for service in one["graph"]["services"]])
            for one in dossiers
        }

    def served():
        ids = [one["id"] for one in server.incidents(stream=stream)]
        return drawn(server.http.get(f"/api/incidents/{id}").json() for id in ids)

    with Recording([folder], Settings()) as files:
        events = (event for step in files.steps("direct", time.time_ns) for event in step.events)
        expected = drawn(run_for_dossiers(events, Settings())[1])
    assert all(charts and names for charts, names in expected.values())
    try:
        eventually(lambda: served() == expected)
    finally:
        assert served() == expected


def shows_the_compressor_behind(status):
    """No compressor runs, and the others have caught up with the replays."""
    lag = {one["service"]: one["seconds"] for one in status["lag"]}
    sources = [one["name"] for one in status["sources"]]
    return sources == ["replays"] and lag["detector"] < lag["compressor"]


def test_up_agrees_with_analyze(recording, tmp_path):
    folder, _, expected = recording
    with running("up", "--data", tmp_path) as server:
        stream = rootward("replay", folder, "--to", server.url).stdout.strip()
        assert_comes_to(server, expected, stream)
        assert_draws_the_same(server, stream, folder)


def test_kafka_agrees_with_analyze(recording, cluster):
    folder, made, expected = recording
    names = "console", "gateway", "detector", "detector", "summarizer", "observer", "indexer"
    console, gateway, *detectors = cluster.start(*names)[:4]
    cluster.wait_for_members("detector", 2)

    direct = rootward("replay", folder, environment=cluster.environment).stdout.strip()
    through_gateway = rootward("replay", folder, "--to", gateway.url).stdout.strip()

    assert_comes_to(console, expected, direct)
    assert_comes_to(console, expected, through_gateway)
    assert_draws_the_same(console, direct, folder)
    eventually(lambda: shows_the_compressor_behind(console.http.get("/api/status").json()))
    assert all(detector.metric(HANDLED) > 0 for detector in detectors)
    with closing(SearchStore(load(cluster.environment))) as store:
        eventually(lambda: len(store.spans(direct, 0, LATEST)) == len(made.spans))
        eventually(lambda: store.search_logs("", stream=direct, limit=1).total == len(made.logs))
    assert console.http.get("/api/dead-letters").json() == {"dead_letters": []}
    assert [service.end(signal.SIGTERM) for service in cluster.started] == [0] * len(names)


@pytest.mark.slow
def test_killing_summarizers_and_detectors_changes_no_count(recording, cluster):
    folder, made, expected = recording
    names = "console", "summarizer", "detector", "detector", "observer", "indexer"
    console, summarizer, detector, _, observer, _ = cluster.start(*names)
    cluster.wait_for_members("detector", 2)
    settings = load(cluster.environment)

    with closing(KafkaBus(settings)) as bus, Recording([folder], settings) as files:
        steps = list(files.steps("killed", time.time_ns, 7 * SECOND))
        publish = Publisher(bus).publish

        def send(some):
            before = observer.metric(HANDLED)
            for step in some:
                publish(step.events)
            eventually(lambda: observer.metric(HANDLED) > before)

        send(steps[:12])
        eventually(lambda: publish(steps[11].events) or bus.latest(Topic.SUMMARIZER_STATE, 0))
        send(steps[12:22])  # the first fault has begun, and some windows are only in memory
        summarizer.end(signal.SIGKILL)
        (summarizer,) = cluster.start("summarizer")
        send(steps[22:30])
        detector.end(signal.SIGKILL)
        send(steps[30:45])  # the other detector takes over
        (detector,) = cluster.start("detector")
        cluster.wait_for_members("detector", 2)
        send(steps[45:72])
        for victim in (summarizer, detector, observer):
            victim.end(signal.SIGKILL)
        observer = cluster.start("observer", "summarizer", "detector")[0]
        send(steps[72:])

        assert_comes_to(console, expected, "killed")
        served = Counter(
            (span.time_ns - span.time_ns % (10 * SECOND), span.service)
            for span in made.spans
            if span.kind == SpanKind.SERVER
        )
        eventually(lambda: len(reported(bus)) >= len(served))
        # A window may be reported twice, but never with another count.
        assert reported(bus) == {(*key, count) for key, count in served.items()}


def reported(bus):
    decoder, found = Decoder([Report]), set()
    with closing(bus.subscribe("test", Topic.OBSERVATIONS, lambda _: 0, lambda _: None)) as reader:
        remaining = bus.written(Topic.OBSERVATIONS, range(bus.partitions(Topic.OBSERVATIONS)))
        while remaining > 0:
            for delivery in reader.poll(0.5):
                remaining -= 1
                services = decoder.decode(delivery.payload).services
                found |= {(one.window_ns, one.service, one.requests) for one in services}
    return {entry for entry in found if entry[2]}
