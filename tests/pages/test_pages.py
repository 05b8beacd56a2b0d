"""What each page holds, without a browser."""

from dataclasses import replace

import pytest

from rootward.adapters.publisher import Publisher
from rootward.console.pages.reading import PAGE
from rootward.console.pages.timeline import changes_of
from rootward.errors import Unavailable
from rootward.events.alerts import Severity
from rootward.events.incidents import Status
from rootward.events.plumbing import DeadLetter
from rootward.events.repairs import Stage
from rootward.events.telemetry import Level, Log
from rootward.times import SECOND
from tests.support import pages, stored
from tests.support.pages import BROWSER, HOSTILE, Page, fill_with, waiting
from tests.support.stored import NOON

PATHS = ["/", "/incidents/inc-1", "/incidents/inc-0", "/map", "/logs?q=odd", "/status"]


@pytest.fixture
def console(tmp_path):
    with pages.console(tmp_path) as running:
        yield running


def get(console, path, status=200):
    reply = console.http.get(path, headers=BROWSER)
    assert reply.status_code == status, reply.text
    return Page(reply.text)


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def test_the_first_page_shows_how_to_send_data_until_there_is_some(console):
    assert f"OTEL_EXPORTER_OTLP_ENDPOINT={console.url} " in get(console, "/").text
    console.store.put_incident(stored.incident())
    assert "OTEL_EXPORTER" not in get(console, "/").text


def test_the_list_puts_what_waits_first_however_old_it_is(console):
    console.store.put_incident(waiting(title="cart has no pods"))
    console.store.put_incident(stored.incident("low", title="mild", severity=Severity.LOW))
    console.store.put_incident(stored.incident("high", title="grave"))
    for number in range(PAGE + 1):
        over = {"status": Status.RESOLVED, "opened_ns": NOON + 1 + number, "resolved_ns": NOON}
        console.store.put_incident(stored.incident(f"n{number}", title=f"past {number}.", **over))
    first = get(console, "/")
    assert in_order(
        first.text,
        "(1) Incidents",
        "cart has no pods",
        "Scale cart up",
        "grave",
        "mild",
        "past 50.",
    )
    assert "Likely cause: cart code.slow 80%" in first.text
    assert "for 1 h 0 min" in first.text
    (older,) = (href for href in first.values("href") if "cursor" in href)
    assert "past 0." not in first.text
    assert "past 0." in get(console, older).text


def test_an_incident_says_what_is_wrong_then_why_then_what_to_do(console):
    console.store.put_incident(waiting())
    console.store.put_change(stored.change("near", NOON - 60 * SECOND))
    console.store.put_probe_result(stored.probe_result(time_ns=NOON + SECOND))
    console.store.put_audit_entry(stored.audit_entry(time_ns=NOON + 2 * SECOND, text="Waits."))
    page = get(console, "/incidents/inc-1")
    assert in_order(
        page.text, "cart is slow", "p95 rose", "from 0 to 2", "Approve", "Ranked causes"
    )
    assert page.values("value", "input").count("digest-of-plan-1") == 2
    story = page.text.partition("Timeline UTC")[2]
    assert in_order(
        story,
        "Deployment shop/cart changed",
        "began",
        "logs: 2 of 9 lines say no",
        "short",
        "long",
        "Waits.",
    )


@pytest.mark.parametrize("stage", ["proposed", *Stage])
def test_a_repair_offers_only_the_decisions_that_are_open(console, stage):
    console.store.put_incident(waiting(stored.repair(stage=str(stage))))
    posts = get(console, "/incidents/inc-1").values("data-post")
    offered = {post.rpartition("/")[2] for post in posts} - {"feedback", "silences"}
    assert offered == {
        "awaiting_approval": {"approve", "reject"},
        "queued": {"reject"},
        "proposed": {"reject"},
        "applying": {"undo"},
        "committed": {"undo"},
    }.get(stage, set())


def test_what_cannot_be_undone_says_so_and_promises_no_way_back(console):
    console.store.put_incident(waiting(stored.repair(reversible=False)))
    text = get(console, "/incidents/inc-1").text
    assert "Cannot be undone" in text
    assert "takes it back" not in text


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"causes": []}, "Nothing in the telemetry points to a cause"),
        ({"status": Status.ESCALATED, "escalation": "no plan is left"}, "needed. no plan is left"),
        ({"status": Status.RESOLVED, "merged_into": "inc-2"}, "goes on as part of another"),
        ({"stream": "old"}, "A replay is never repaired"),
    ],
)
def test_an_incident_with_no_plan_says_why(console, fields, said):
    console.store.put_incident(stored.incident(**fields))
    assert said in get(console, "/incidents/inc-1").text
    assert "cart is slow" in get(console, "/").text


def test_the_decision_is_shown_when_the_rest_cannot_be_read(console, monkeypatch):
    def away(*_, **__):
        raise Unavailable("the disk is away")

    console.store.put_incident(waiting())
    for method in ("contexts", "probe_results", "graph_around", "graph", "silences"):
        monkeypatch.setattr(console.store, method, away)
    text = get(console, "/incidents/inc-1").text
    assert in_order(text, "Approve", "Not shown: logs. the disk is away")


def test_outside_text_stays_text_and_nothing_is_loaded_from_outside(console):
    fill_with(console.store, HOSTILE)
    Publisher(console.bus).publish([DeadLetter("indexer", "telemetry", 0, 1, HOSTILE, NOON, b"")])
    for path in PATHS:
        reply = console.http.get(path)
        page = Page(reply.text)
        assert HOSTILE.replace("\u202e", "\\u202e") in page.text, path
        assert not page.has("planted") and not page.values("onclick") and not page.values("style")
        assert "\u202e" not in reply.text
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        for address in {*page.values("href"), *page.values("src")}:
            assert address[0] in "/#"
            assert address[0] != "#" or address[1:] in page.values("id"), (path, address)
            assert address[0] != "/" or console.http.get(address).is_success, (path, address)
        assert len(page.values("id")) == len(set(page.values("id")))


def test_a_finding_opens_to_its_own_raw_lines(console):
    bodies = ["order 17 failed badly", "order 18 failed badly twice", "order 19 failed badly"]
    logs = [Log(NOON + at, "cart", body, Level.ERROR) for at, body in enumerate(bodies)]
    late, other = (
        logs[0]._replace(time_ns=NOON + SECOND, body="order 20 failed badly"),
        logs[0]._replace(service="web", body="order 21 failed badly"),
    )
    console.store.add(stored.batch([*logs, late, other]))
    finding = replace(stored.finding("order <*> failed badly"), example="")
    console.store.put_context(stored.context(findings=[finding]))
    console.store.put_incident(stored.incident())
    (address,) = get(console, "/incidents/inc-1").values("data-lines")
    text = get(console, address).text
    assert [number for number in range(17, 22) if f"order {number}" in text] == [17, 19]


def test_log_search_pages_back_and_explains_a_bad_time(console):
    console.store.add(
        stored.batch([Log(NOON + n * SECOND, "cart", f"tick {n}.") for n in range(150)])
    )
    first = get(console, "/logs?q=tick&service=cart")
    (older,) = (href for href in first.values("href") if "until" in href)
    second = get(console, older)
    assert "The newest 100 of 150 lines" in first.text
    assert ["tick 50." in page.text for page in (first, second)] == [True, False]
    assert ["tick 49." in page.text for page in (first, second)] == [False, True]
    refused = get(console, "/logs?q=tick&since=soonish", 400)
    assert "15m" in refused.text
    assert "soonish" in refused.values("value")


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [("/incidents/x", 404, "no incident x"), ("/x", 404, "no page"), ("/?cursor=x", 400, "ursor")],
)
def test_a_browser_gets_an_error_as_a_page_and_a_program_as_json(console, path, status, said):
    assert said in get(console, path, status).text
    assert console.http.get(path).json()["message"]


def test_a_crash_is_a_page_that_gives_nothing_away(console, monkeypatch):
    monkeypatch.setattr(console.store, "incidents", lambda **_: {}["secret"])
    text = get(console, "/", 500).text
    assert "internal error" in text
    assert "secret" not in text


def test_every_route_that_changes_something_refuses_another_site(console):
    described = console.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in described for method in described[path] if method != "get"]
    assert {("post", "/api/dead-letters/resend"), ("post", "/api/silences")} < set(routes)
    for method, path in [*routes, ("post", "/sign-in"), ("post", "/sign-out")]:
        reply = console.http.request(method, path, json={}, headers={"Origin": "http://x.example"})
        assert reply.status_code == 403, path


def test_a_change_made_together_with_the_cited_one_is_shown_too():
    time, diff = "2026-01-05T10:00:00Z", [{"field": "f", "before": "1", "after": "2"}]
    cited = {"text": "Deployment shop/a was changed: f: 1 -> 2", "since": time, "diff": diff}
    refs = [{"kind": "Deployment", "namespace": "shop", "name": name} for name in ("a", "ab")]
    changes = [{"time": time, "object": ref, "action": "changed", "diff": diff} for ref in refs]

    shown = changes_of({"causes": [{"evidence": [cited]}], "changes": changes})

    titles = ["Deployment shop/a was changed", "Deployment shop/ab changed"]
    assert [one["title"] for one in shown] == titles
