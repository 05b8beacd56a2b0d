"""Log search, cached contexts, tasks and the audit log, through the API and the commands."""

import json

import pytest

from rootward.events.memory import TaskStatus
from rootward.events.telemetry import Level, Log
from rootward.times import SECOND
from tests.support.commands import rootward
from tests.support.stored import NOON, batch, change, context, finding, lines, model_call, task


@pytest.fixture
def logs(console):
    def log(minute, service):
        return Log(NOON + minute * 60 * SECOND, service, f"timeout at minute {minute}")

    console.store.add(batch([log(0, "cart"), log(30, "web")]))
    console.store.add(batch([log(50, "cart")], stream="replay-1"))


@pytest.mark.parametrize(
    ("query", "minutes"),
    [
        ("", [50, 30, 0]),
        ("service=&stream=&since=&until=", [50, 30, 0]),
        ("service=cart", [50, 0]),
        ("stream=live", [30, 0]),
        ("since=15m", [50]),
        ("since=1h30m&until=0.5h", [0]),
        ("since=now-30m&until=now", [50, 30]),
        ("since=999999999d", [50, 30, 0]),
        ("since=2026-01-05T12:30:00Z", [50, 30]),
        ("since=2026-01-05T13:30:00+01:00", [50, 30]),
        ("until=2026-01-05", []),
        (f"since=0&until={NOON // SECOND + 1}", [0]),
        (f"since={NOON // 10**6 + 1}", [50, 30]),
    ],
)
def test_filters_narrow_a_search(console, logs, query, minutes):
    found = console.http.get(f"/api/logs?q=TIMEOUT&{query}").json()

    assert [int(hit["body"].split()[-1]) for hit in found["hits"]] == minutes
    assert found["total"] == len(minutes)


def test_a_hit_leads_back_to_its_raw_line(console):
    place = {"header": "R02 E", "component": "kernel", "file": "a.log", "line": 7}
    console.store.add(batch([Log(NOON, "cart", "parity", Level.FATAL, **place)], stream="r1"))

    (hit,) = console.get("/api/logs", q="r02 parity")["hits"]
    when = {"time": "2026-01-05T12:00:00Z", "stream": "r1"}
    assert hit == {**when, "service": "cart", "level": "fatal", "body": "parity", **place}


@pytest.mark.parametrize(
    "request_",
    [
        "logs?since=yesterdayish",
        "logs?until=9999999999999999999",
        "logs?since=5m&until=10m",
        "logs?limit=0",
        "contexts?limit=many",
        "contexts?until=15x",
        "tasks?status=sad",
        "model-calls?limit=10001",
    ],
)
def test_a_bad_parameter_is_named(console, request_):
    reply = console.http.get(f"/api/{request_}")

    assert reply.status_code == 400
    assert request_.split("?")[1].split("=")[0] in reply.json()["message"]


def test_the_command_prints_text_as_text_and_says_what_it_left_out(console):
    console.store.add(lines("boom old", "boom [red]\x1b[2J\n2026 forged"))

    def logs(*arguments, **options):
        return rootward("logs", "--url", console.url, *arguments, **options)

    done = logs("boom", "--limit", 1)
    assert done.stdout == "2026-01-05 12:00:00  cart  boom [red]\\x1b[2J\n    2026 forged\n"
    assert "1 of 2" in done.stderr
    assert json.loads(logs("old", "boom", "--json").stdout)["total"] == 1
    assert logs("absent\udcff").stdout == ""
    assert "15m" in logs("boom", "--since", "soon", status=2).stderr


def test_contexts_are_listed_newest_first_with_their_text(console):
    console.store.put_context(context("a", findings=[finding("disk full")]))
    console.store.put_context(context("b", 600, service="web", stream="replay-1"))

    def listed(**query):
        return console.get("/api/contexts", **query)["contexts"]

    assert [one["id"] for one in listed()] == ["b", "a"]
    assert listed(service="cart") == listed(stream="live") == listed(until="55m") == listed()[1:]
    assert "disk full" in listed()[1]["text"]


def test_tasks_and_model_calls_are_listed_by_incident(console):
    for one in (task("a"), task("b", priority=2, status=TaskStatus.DONE), task(incident_id="x")):
        console.store.put_task(one)
    console.store.put_model_call(model_call())

    def tasks(**query):
        return [one["id"] for one in console.get("/api/tasks", **query)["tasks"]]

    assert (tasks(incident="inc-1"), tasks(status="done")) == (["b", "a"], ["b"])
    (call,) = console.get("/api/model-calls", incident="inc-1")["model_calls"]
    assert (call["prompt"], call["reply"], call["prompt_tokens"]) == ("asked", "answered", 7)
    assert console.get("/api/model-calls", incident="x") == {"model_calls": []}


def test_changes_are_listed_with_their_diff(console):
    console.store.put_change(change("a", NOON))

    [listed] = console.get("/api/changes", namespace="shop")["changes"]
    assert listed["object"] == {"kind": "Deployment", "namespace": "shop", "name": "cart"}
    assert listed["diff"] == [{"field": "spec.replicas", "before": "2", "after": "0"}]
    assert console.get("/api/changes", namespace="other") == {"changes": []}
