"""With a real model, on real buses, and between the real observer and the real probe."""

import secrets
import signal
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from rootward.adapters.bus import Message
from rootward.adapters.journal import Journal
from rootward.adapters.kafka import KafkaBus
from rootward.adapters.publisher import Publisher, decoder_for
from rootward.adapters.sqlite_store import SqliteStore
from rootward.events.inquiries import Advice
from rootward.events.topics import Topic
from rootward.runtime.consulting import add_consultant
from rootward.runtime.lifetime import Lifetime
from rootward.settings.model import Settings
from tests.consultant.world import FACTS, REFUSED, World, concluding, consultation, told
from tests.support.commands import eventually, running


@pytest.mark.slow
def test_a_real_model_calls_tools_and_is_held_to_the_evidence(llama):
    llm = {"model": llama.model, "timeout_s": 240, "max_reply_tokens": 60}
    world = World(llama.url, llm, model_turns=2, model_wait_s=280)
    advice = world.consult()
    print(advice, *(one.tool_calls or one.reply for one in world.audit), sep="\n")
    first, second, *_ = world.audit
    assert not any(one.error for one in world.audit)
    assert first.tool_calls
    assert "[tool]\n" in second.prompt
    # What so small a model says differs between processors. Either way nothing invented is shown.
    if advice.service:
        assert advice.citations
        assert set(advice.citations) <= {*FACTS, f"errors of ledger: {REFUSED}"}
    else:
        assert advice.note.startswith("the model")
        assert (advice.claim, advice.option) == ("", "")


@contextmanager
def consulting(settings, bus, store):
    lifetime = Lifetime()
    add_consultant(SimpleNamespace(add_thread=lifetime.spawn), settings, bus, store, lifetime)
    try:
        yield
    finally:
        lifetime.end()


@pytest.mark.parametrize("kind", ["journal", pytest.param("kafka", marks=pytest.mark.stack)])
def test_a_restart_answers_what_was_open_and_nothing_twice(request, tmp_path, endpoint, kind):
    good = [concluding(claim="till waits 2.5 s for ledger.", evidence=["E2"])]
    endpoint.script = [good, "stall", good]
    kafka = {"prefix": f"test-{secrets.token_hex(4)}", "partitions": 1}
    if kind == "kafka":
        kafka["bootstrap_servers"] = request.getfixturevalue("kafka").bootstrap_servers
    settings = Settings(llm={"url": endpoint.url}, kafka=kafka)
    with (
        closing(KafkaBus(settings) if kind == "kafka" else Journal(tmp_path / "journal")) as bus,
        closing(SqliteStore(tmp_path / "store", settings)) as store,
        closing(bus.subscribe("test", Topic.OBSERVATIONS, lambda _: None, id)) as observer,
    ):
        heard, decoder = [], decoder_for([Advice], bus)

        def ask(*ids):
            now_ns = time.time_ns()
            Publisher(bus).publish([consultation(id, question=id, time_ns=now_ns) for id in ids])

        def has_heard_of(id):
            heard.extend(decoder.decode(one.payload) for one in observer.poll(0.1))
            return id in [one.id for one in heard]

        bus.send([Message(Topic.CONSULTATIONS, 0, b"not an event")])
        ask("answered", "interrupted")
        with consulting(settings, bus, store):
            eventually(lambda: len(endpoint.bodies) == 2)
        ask("answered", "last")
        with consulting(settings, bus, store):
            eventually(lambda: has_heard_of("last"))
        assert [id.partition("-")[0] for id in bus.latest(Topic.DEAD_LETTERS, 0)] == ["consultant"]
    assert [one.id for one in heard] == ["answered", "interrupted", "last"]
    assert {one.service for one in heard} == {"ledger"}


@pytest.mark.slow
def test_an_unexplained_alert_gets_advice_also_across_kill_9(tmp_path, endpoint):
    conclusion = concluding(service="till", claim="till is slow.", evidence=["E3"])
    endpoint.script = [[("list_changes", {"service": "till"})], "stall", [conclusion]]
    environment = {"ROOTWARD_LLM_URL": endpoint.url, "ROOTWARD_PROBE_STORE_WAIT_S": "0.1"}
    alert = {"status": "firing", "labels": {"alertname": "Slow", "service": "till"}}
    with running("up", "--data", tmp_path, environment=environment) as server:
        alerts = {"status": "firing", "alerts": [alert | {"fingerprint": "1"}]}
        server.http.post("/webhooks/alertmanager", json=alerts).raise_for_status()
        eventually(lambda: len(endpoint.bodies) == 2)
        eventually(lambda: server.http.get("/api/model-calls").json()["model_calls"])
        server.end(signal.SIGKILL)
    with running("up", "--data", tmp_path, environment=environment) as server:

        def said():
            causes = [cause for one in server.incidents() for cause in one["causes"]]
            return [
                one for cause in causes for one in cause["evidence"] if one["source"] == "model"
            ]

        assert [one["text"] for one in eventually(said)] == ["till is slow."]
    assert "No change is recorded." in told(endpoint)[0]
    assert endpoint.bodies[2:] == [endpoint.bodies[1]]
