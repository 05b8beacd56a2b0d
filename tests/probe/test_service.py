"""Scripts, and the service that takes them from a bus."""

import threading
import time
from contextlib import closing, contextmanager

import pytest

from rootward.adapters.bus import MAX_MESSAGE_BYTES, Message
from rootward.adapters.journal import Journal
from rootward.adapters.publisher import Publisher, decoder_for
from rootward.analysis.compression.tokens import estimate
from rootward.events.codec import encode
from rootward.events.objects import ConfigMap, Ref
from rootward.events.probes import (
    MAX_STEPS,
    Asker,
    Command,
    HttpGet,
    KubeRead,
    KubeVerb,
    Outcome,
    ProbeOffer,
    ProbeResult,
    PromQuery,
    SearchLogs,
    SqlQuery,
)
from rootward.events.topics import Topic
from rootward.probe.prober import Prober
from rootward.probe.reading import Reading
from rootward.runtime import probing
from rootward.runtime.lifetime import Lifetime
from rootward.settings.model import Settings
from rootward.times import SECOND
from tests.support.commands import eventually, running
from tests.support.probing import NOW, Probe, request

QUICK, SLOW = HttpGet("till", "quick"), HttpGet("till", "slow")


@pytest.fixture
def probe(site):
    return Probe(probe={"targets": {"till": site.url}})


def outcomes(steps):
    return [step.outcome.value for step in steps]


class TestScripts:
    @pytest.mark.parametrize(
        ("step", "reason"),
        [
            (Command("kubectl delete ns farm"), "only reads"),
            (KubeRead(KubeVerb.GET, "Pod"), "probe.kubeconfig"),
            (PromQuery("up"), "prometheus.url"),
            (SqlQuery("barn", "SELECT 1"), "probe.databases"),
        ],
    )
    def test_one_step_that_is_not_allowed_keeps_all_from_running(self, probe, site, step, reason):
        steps = probe.script(QUICK, step, QUICK)

        assert outcomes(steps) == ["refused"] * 3
        assert all("step 2" in one.text and reason in one.text for one in steps)
        assert site.seen == []

    def test_a_step_that_fails_breaks_or_hangs_does_not_stop_the_others(self, tmp_path):
        class Store:
            def searchable_ns(self, stream):
                return NOW

            def search_logs(self, text, **_):
                hanging.wait(60 if text else 0)
                raise ZeroDivisionError

        hanging, absent = threading.Event(), {"barn": f"sqlite:///{tmp_path}/absent"}
        probe = Probe(Store(), probe={"timeout_s": 1, "databases": absent})
        steps = probe.script(SearchLogs("hang"), SearchLogs(), SqlQuery("barn", "SHOW TABLES"))
        hanging.set()

        assert outcomes(steps) == ["failed"] * 3
        for step, why in zip(steps, ("timeout_s", "ZeroDivision", "unable to open"), strict=True):
            assert why in step.text

    def test_old_requests_replays_and_long_scripts_reach_nothing(self, probe, site):
        assert "300 s old" in probe(QUICK, Outcome.FAILED, time_ns=NOW - 300 * SECOND).text
        assert "only the store" in probe.refusal(QUICK, stream="replay")
        assert set(outcomes(probe.script(*[QUICK] * (MAX_STEPS + 1)))) == {"refused"}
        assert site.seen == probe.script() == []

    def test_a_refusal_does_not_repeat_a_secret(self, probe):
        assert "hunter2" not in repr(probe.script(Command("get po --token=hunter2")))

    @pytest.mark.parametrize("max_tokens", [32, 40, 64, 128, 256])
    def test_a_long_summary_is_cut_rather_than_lost(self, probe, monkeypatch, max_tokens):
        reading = Reading(["no room on " + "any node, " * 50, "ERROR second"], ["detail"] * 99)
        monkeypatch.setattr(probe.prober.tools, "prepare", lambda *_: lambda: reading)
        text = probe(QUICK, max_tokens=max_tokens).text

        assert text.startswith("no room on any node") and estimate(text) <= max_tokens
        assert max_tokens < 256 or "second" in text

    def test_the_largest_result_fits_in_a_message(self, probe, monkeypatch):
        large = ConfigMap(ref=Ref("ConfigMap", "farm", "x"), data={"a": "🍐" * 500_000})
        reading = Reading(lines=["🍐" * 70_000], objects=[large])
        monkeypatch.setattr(probe.prober.tools, "prepare", lambda *_: lambda: reading)
        result = probe.prober.answer(request(*[QUICK] * MAX_STEPS, max_tokens=10**9))

        assert len(encode(result)) < MAX_MESSAGE_BYTES
        assert outcomes(result.steps) == ["ok"] * 2 + ["partial"] * (MAX_STEPS - 2)
        assert [step.objects for step in result.steps[:3]] == [[large], [large], []]


class Reader:
    def __init__(self, bus, topic, *kinds):
        self._subscription = bus.subscribe("test", topic, lambda _: None, lambda _: None)
        self._decoder, self._events = decoder_for(kinds, bus), []

    def __call__(self):
        self._events += (self._decoder.decode(one.payload) for one in self._subscription.poll(0))
        return self._events

    def ids(self):
        return [one.id for one in self()]


class TestOnABus:
    @pytest.fixture
    def bus(self, tmp_path):
        with closing(Journal(tmp_path / "journal.db")) as journal:
            yield journal

    @contextmanager
    def serving(self, bus, site):
        lifetime = Lifetime()
        settings = Settings(probe={"targets": {"till": site.url}, "timeout_s": 60})
        prober = Prober(settings, None, lifetime.stopping, lambda: NOW)
        lifetime.spawn("probe", probing.Probing(prober, bus, lifetime).run)
        try:
            yield
        finally:
            lifetime.end()

    def test_slow_requests_hold_up_no_other_and_are_read_again_after_a_stop(self, bus, site):
        results = Reader(bus, Topic.INCIDENTS, ProbeResult)
        slow = [request(SLOW, id=f"slow{n}") for n in range(probing.THREADS)]
        requests = [request(QUICK, id="before"), slow[0], request(QUICK, id="behind"), *slow[1:]]
        Publisher(bus).publish([*requests, request(QUICK, id="refresh", asker=Asker.EXECUTOR)])
        with self.serving(bus, site):
            eventually(lambda: len(results()) == 3 and site.seen.count("/slow") == len(slow))
        assert sorted(results.ids()) == ["before", "behind", "refresh"]

        site.release.set()
        with self.serving(bus, site):
            eventually(lambda: len(results()) == 5 + len(slow))
        assert results.ids().count("before") == 1
        assert {step.outcome for one in results() for step in one.steps} == {Outcome.OK}

    def test_it_offers_what_it_has_now_and_then(self, bus, site, monkeypatch):
        monkeypatch.setattr(probing, "_OFFER_EVERY_S", 0.1)
        offers = Reader(bus, Topic.OBSERVATIONS, ProbeOffer)
        with self.serving(bus, site):
            eventually(lambda: len(offers()) >= 2)

        assert offers()[0] == ProbeOffer("live", offers()[0].time_ns, targets=["till"])

    def test_junk_and_a_flood_stop_nothing(self, bus, site, monkeypatch):
        monkeypatch.setattr(probing, "MAX_WAITING", 1)
        results = Reader(bus, Topic.INCIDENTS, ProbeResult)
        bus.send([Message(Topic.PROBES, 0, b"junk")])
        Publisher(bus).publish([request(SLOW, id="first"), request(QUICK, id="second")])
        with self.serving(bus, site):
            assert "too busy" in eventually(results)[0].steps[0].text
            site.release.set()
            eventually(lambda: results.ids() == ["second", "first"])

        (letter,) = bus.latest(Topic.DEAD_LETTERS, 0)
        assert letter.startswith("probe-probes-0-")


def test_up_answers_a_request_and_the_api_lists_the_result(tmp_path, site):
    with closing(Journal(tmp_path / "journal.db")) as journal:
        Publisher(journal).publish([request(QUICK, SearchLogs(), time_ns=time.time_ns())])
    environment = {
        "ROOTWARD_PROBE_TARGETS": f'{{"till": "{site.url}"}}',
        "ROOTWARD_PROBE_STORE_WAIT_S": "9",
    }
    with running("up", "--data", tmp_path, environment=environment) as server:
        (result,) = eventually(
            lambda: server.http.get("/api/probes?incident=inc-1").json()["probes"]
        )
        assert server.http.get("/api/probes?incident=other").json() == {"probes": []}

    page, logs = result["steps"]
    assert (page["status"], page["title"]) == (200, "GET till quick")
    assert "queue depth 7" in page["raw"]
    assert (logs["outcome"], logs["text"]) == ("ok", "No stored line matches.")
