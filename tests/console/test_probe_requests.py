"""A client's script goes to the probe as an event, and its result comes back through the store."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rootward.adapters.publisher import decoder_for
from rootward.console import evidence_routes
from rootward.events.incidents import Status
from rootward.events.probes import Asker, FindTraces, ProbeOffer, ProbeRequest, ProbeResult
from rootward.events.topics import Topic
from rootward.probe.prober import Prober
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.probing import THREADS, Probing
from rootward.settings.model import Settings
from rootward.times import HOUR, SECOND
from tests.support.commands import eventually
from tests.support.stored import NOON, incident, lines

LOGS = {"tool": "SearchLogs", "query": "drawer"}


def sent(console, topic):
    decoder = decoder_for([ProbeRequest, ProbeResult, ProbeOffer], console.bus)
    with closing(console.bus.subscribe("test", topic, lambda _: 0, lambda _: None)) as reader:
        return [decoder.decode(one.payload) for one in reader.poll(0)]


def post(console, *steps, **script):
    return console.http.post("/api/probes", json={"steps": steps, **script}, timeout=60)


@pytest.fixture
def start_probe(console, monkeypatch):
    monkeypatch.setattr(evidence_routes, "_TRANSIT_S", 40)
    lifetime, settings = Lifetime(), Settings(probe={"store_wait_s": 0})
    prober = Prober(settings, console.store, threading.Event(), lambda: NOON + HOUR)
    console.start_indexer()
    yield lambda: lifetime.spawn("probe", Probing(prober, console.bus, lifetime).run)
    lifetime.end()


def test_the_result_is_given_and_kept_but_reaches_no_agent_and_no_incident(console, start_probe):
    console.store.add(lines("drawer stuck"))
    console.store.put_incident(incident())
    start_probe()
    result = post(console, LOGS, {"tool": "ListChanges"}, incident="inc-1").json()

    assert "drawer stuck" in result["steps"][0]["text"] and len(result["steps"]) == 2
    assert console.get("/api/probes")["probes"] == [result] and result["asker"] == "client"
    assert console.get("/api/probes", incident="inc-1")["probes"] == []
    for topic in Topic.OBSERVATIONS, Topic.ACTIONS, Topic.CONSULTATIONS:
        assert not any(isinstance(one, ProbeResult) for one in sent(console, topic))


def test_a_refused_script_says_which_step_and_why(console, start_probe):
    start_probe()
    reply = post(console, LOGS, {"tool": "Command", "text": "kubectl delete ns farm"})

    assert reply.status_code == 400
    assert "step 2" in reply.json()["message"] and "only reads" in reply.json()["message"]


@pytest.mark.parametrize(
    ("fields", "until_ns"),
    [
        ({}, 0),
        ({"status": Status.RESOLVED, "resolved_ns": NOON + 9}, NOON + 10),
        ({"stream": "replay-1"}, NOON + 1800 * SECOND),
    ],
)
def test_an_incident_gives_the_period_and_with_no_probe_the_wait_ends(
    console, monkeypatch, fields, until_ns
):
    monkeypatch.setattr(evidence_routes, "_LONGEST_WAIT_S", 0.2)
    console.store.put_incident(about := incident(**fields))
    reply = post(console, {"tool": "FindTraces"}, incident="inc-1")

    assert reply.status_code == 503 and "rootward run probe" in reply.json()["message"]
    (request,) = sent(console, Topic.PROBES)
    assert (request.asker, request.stream) == (Asker.CLIENT, about.stream)
    assert request.steps == [FindTraces("", "", NOON - 120 * SECOND, until_ns)]


def test_a_flood_is_turned_away_before_it_reaches_the_probe(console, start_probe, monkeypatch):
    monkeypatch.setattr(evidence_routes, "WAIT_FOR_TURN_S", 0.2)
    with ThreadPoolExecutor(THREADS) as pool:
        waiting = [pool.submit(post, console, LOGS) for _ in range(THREADS)]
        eventually(lambda: len(sent(console, Topic.PROBES)) == THREADS)
        assert "at once" in post(console, LOGS).json()["message"]
        assert len(sent(console, Topic.PROBES)) == THREADS
        start_probe()
        assert [one.result().status_code for one in waiting] == [200] * THREADS
    assert post(console, LOGS).status_code == 200


@pytest.mark.parametrize(
    ("steps", "script", "says"),
    [
        ([], {}, "at least 1"),
        ([LOGS] * 33, {}, "at most 32"),
        ([{"tool": "Shell"}], {}, "SqlQuery"),
        ([{"tool": "SqlQuery", "sql": "SELECT 1"}], {}, "database"),
        ([LOGS | {"since": "lunch"}], {}, "15m"),
        ([LOGS], {"asker": "executor"}, "asker"),
        ([LOGS], {"incident": "inc-1", "stream": "other"}, "leave stream out"),
    ],
)
def test_a_malformed_script_sends_nothing(console, steps, script, says):
    console.store.put_incident(incident())
    reply = post(console, *steps, **script)

    assert reply.status_code == 400 and says in reply.json()["message"]
    assert sent(console, Topic.PROBES) == []
