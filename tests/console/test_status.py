"""Rootward's account of itself."""

import json
from contextlib import closing
from threading import Event

import pytest

from rootward.adapters.bus import Lag
from rootward.adapters.kafka import KafkaBus
from rootward.adapters.search_store import SearchStore
from rootward.console import status, status_routes
from rootward.console.status_routes import StatusDesk
from rootward.events.status import RepairStatus, Source
from rootward.settings.model import Settings
from rootward.times import DAY, SECOND
from tests.servers.processes import free_ports
from tests.support import wire
from tests.support.commands import eventually, rootward, running
from tests.support.stored import NOON, incident

MINUTE = 60 * SECOND


def test_a_running_one_tells_of_its_sources_and_its_stop_switch(tmp_path):
    (unused,) = free_ports(1)
    environment = {"ROOTWARD_PROMETHEUS_URL": f"http://127.0.0.1:{unused}"}
    with running("up", "--data", tmp_path, environment=environment) as server:

        def once(holds):
            def look():
                found = server.http.get("/api/status").json()
                return holds(found) and found

            return eventually(look)

        found = once(lambda one: one["problems"] and one["repairs"]["heard_at"])
        assert not found["has_data"] and not found["repairs"]["stopped"]
        [problem] = found["problems"]
        assert problem.startswith("Rootward cannot read prometheus") and str(unused) in problem

        server.http.post("/v1/traces", json=wire.traces(wire.span())).raise_for_status()
        server.http.post("/api/repairs/stop", json={"by": "ana"})
        found = once(lambda one: one["has_data"] and one["repairs"]["by"] == "ana")
        assert found["repairs"]["stopped"] and found["repairs"]["at"]
        states = {one["name"]: (one["state"], bool(one["last_at"])) for one in found["sources"]}
        assert states == {"prometheus": ("silent", False), "traces": ("ok", True)}
        # So a reader that is renamed cannot drop out of the status.
        once(lambda one: len(one["lag"]) == len(status.STAGES))

        server.http.post("/api/repairs/resume")
        once(lambda one: not one["repairs"]["stopped"])
        (tmp_path / "STOP").touch()
        once(lambda one: one["repairs"]["stopped"])
        assert "stopped by repair.stop_file" in rootward("status", "--url", server.url).stdout
    with running("up", "--data", tmp_path) as server:
        assert json.loads(rootward("status", "--json", "--url", server.url).stdout)["has_data"]


@pytest.mark.parametrize(
    ("every", "quiet", "state", "said"),
    [
        (MINUTE, 2 * MINUTE, "ok", ""),
        (MINUTE, 3 * MINUTE, "late", ""),
        (MINUTE, 12 * MINUTE, "silent", "Rootward has had no traces for 12 minutes."),
        (MINUTE, 2 * DAY, "silent", ""),
        (0, 2 * DAY, "ok", ""),
    ],
)
def test_a_source_is_judged_by_its_usual_pause(every, quiet, state, said):
    source = Source("traces", "traces", every, NOON, NOON)
    [shown], problems = status.judge_sources([source], NOON + quiet)
    assert shown["state"] == state
    assert [one[: len(said)] for one in problems] == [said] * bool(said)


def test_lag_is_a_problem_only_beyond_what_a_service_holds_back():
    waiting = {"summarizer": Lag(90, 120, True), "detector": Lag(9, 120, False)}
    lags = [waiting.get(stage.reader.group, Lag(0, 0, False)) for stage in status.STAGES]
    shown, [problem] = status.judge_lags(lags, Settings())

    assert problem.startswith("Rootward's own detector is 2 minutes behind, so faults are found")
    assert [one["service"] for one in shown if one["behind"]] == ["detector"]
    assert "executor" not in [one["service"] for one in shown]


def test_an_executor_that_has_gone_quiet_is_a_problem():
    said = RepairStatus(NOON, "auto", False)
    assert status.judge_repairs(said, Settings(), NOON + MINUTE).problems == []
    assert status.judge_repairs(said, Settings(), NOON + 9 * MINUTE).problems != []


def test_with_the_store_down_it_still_tells_of_the_bus(console, monkeypatch):
    monkeypatch.setattr(status_routes, "PATIENCE_S", 60)
    settings = Settings(search={"url": f"http://127.0.0.1:{free_ports(1)[0]}"})
    with closing(SearchStore(settings)) as store:
        found = StatusDesk(store, console.bus, settings, lambda: NOON).status()

    assert list(found["unavailable"]) == ["store"] and found["lag"] and found["has_data"]
    assert [one.partition(":")[0] for one in found["problems"]] == [
        "Rootward cannot use its own store"
    ]


def test_with_kafka_down_it_answers_before_kafka_gives_up(console):
    console.store.put_incident(incident())
    settings = Settings(kafka={"bootstrap_servers": f"127.0.0.1:{free_ports(1)[0]}"})
    with closing(KafkaBus(settings)) as bus:
        desk = StatusDesk(console.store, bus, settings, lambda: NOON)
        found = eventually(lambda: "store" not in (one := desk.status())["unavailable"] and one)

    assert sorted(found["unavailable"]) == ["bus", "dead_letters", "lag", "sources"]
    [problem] = found["problems"]
    assert problem.startswith("Rootward cannot use its own bus")


def test_a_server_that_hangs_is_asked_only_once(console, monkeypatch):
    monkeypatch.setattr(status_routes, "PATIENCE_S", 0.05)
    asked, answered = [], Event()
    monkeypatch.setattr(console.store, "graph", lambda _: asked.append(1) or answered.wait())
    try:
        for _ in range(3):
            assert console.get("/api/status")["unavailable"]["store"] == "the store does not answer"
        assert eventually(lambda: asked) == [1]
    finally:
        answered.set()
    eventually(lambda: not console.get("/api/status")["problems"])
