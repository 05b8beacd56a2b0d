"""`rootward up` and its clients, as processes."""

import json
import signal
from contextlib import closing

from rootward.adapters.bus import Message
from rootward.adapters.journal import Journal
from rootward.events.codec import encode, frame
from rootward.events.topics import Topic
from tests.support.commands import eventually, rootward, running
from tests.support.pipeline import events_of, incidents_of
from tests.support.traffic import Fault, traffic


def notify(server, status, name="Slow", **headers):
    alert = {"status": status, "labels": {"alertname": name, "service": "web"}, "fingerprint": name}
    body = {"version": "4", "status": status, "alerts": [alert]}
    return server.http.post("/webhooks/alertmanager", json=body, headers=headers).raise_for_status()


def test_an_alerts_incident_outlives_kill_and_restart(tmp_path):
    with running("up", "--data", tmp_path) as server:
        notify(server, "firing")
    with running("up", "--data", tmp_path) as server:
        (opened,) = eventually(server.incidents)
        notify(server, "firing")
        assert server.end(signal.SIGTERM) == 0
    with running("up", "--data", tmp_path) as server:
        notify(server, "resolved")
        eventually(lambda: server.incidents(status="resolved"))
        assert [one["id"] for one in server.incidents()] == [opened["id"]]


def test_a_replay_cut_by_kill_ends_as_if_nothing_had_happened(tmp_path):
    made = traffic(300, Fault("slow", "vault", 100))
    payloads = list(map(encode, events_of(made)))
    with running("up", "--data", tmp_path) as server:
        server.http.post("/api/replays/events", content=frame(payloads[:18])).raise_for_status()
    with running("up", "--data", tmp_path) as server:
        server.http.post("/api/replays/events", content=frame(payloads[18:])).raise_for_status()
        (expected,) = incidents_of(made)
        wanted = [[one.text for one in expected.causes[0].evidence]]
        eventually(
            lambda: (
                wanted
                == [[e["text"] for e in one["causes"][0]["evidence"]] for one in server.incidents()]
            )
        )


def test_the_clients_list_and_show_with_a_token_and_keep_text_as_text(tmp_path):
    token, name = {"ROOTWARD_TOKEN": "sesame"}, "[red]Bad\x1b[2J :smile:"
    with running("up", "--data", tmp_path, environment=token) as server:
        notify(server, "firing", name, authorization="Bearer sesame")
        client = token | {"ROOTWARD_URL": server.url}
        (found,) = eventually(
            lambda: json.loads(rootward("incidents", "--json", environment=client).stdout)[
                "incidents"
            ]
        )
        for command in (["incidents"], ["show", found["id"]]):
            shown = rootward(*command, environment=client).stdout
            assert found["id"] in shown
            assert "[red]Bad\\x1b[2J :smile:" in shown
        assert "no incident x/y" in rootward("show", "x/y", environment=client, status=2).stderr
        assert "ROOTWARD_TOKEN" in rootward("incidents", "--url", server.url, status=2).stderr
    assert "rootward up" in rootward("incidents", "--url", server.url, status=1).stderr


def test_the_api_pages_and_explains_bad_queries(tmp_path):
    with running("up", "--data", tmp_path) as server:
        for number in range(3):
            notify(server, "firing", f"A{number}")
            notify(server, "resolved", f"A{number}")
        eventually(lambda: len(server.incidents(status="resolved")) == 3)
        first = server.http.get("/api/incidents?limit=2").json()
        rest = server.incidents(cursor=first["next"])
        assert first["incidents"] + rest == server.incidents()
        for query in ("limit=0", "limit=many", "status=sad", "cursor=x"):
            reply = server.http.get(f"/api/incidents?{query}")
            assert reply.status_code == 400
            assert query.partition("=")[0] in reply.json()["message"]


def test_dead_letters_are_listed_counted_and_sent_again(tmp_path):
    with closing(Journal(tmp_path / "journal.db")) as journal:
        journal.send([Message(Topic.OBSERVATIONS, 0, b"junk")])
    with running("up", "--data", tmp_path) as server:
        eventually(lambda: "single-object" in rootward("dead-letters", "--url", server.url).stdout)
        assert rootward("dead-letters", "--resend", "--url", server.url).stdout == "Sent 1 again.\n"
        eventually(lambda: server.metric("rootward_dead_letters_total") == 2)
        eventually(lambda: len(server.http.get("/api/dead-letters").json()["dead_letters"]) == 1)


def test_two_processes_cannot_share_a_folder(tmp_path):
    with running("up", "--data", tmp_path):
        assert (
            "another Rootward" in rootward("up", "--data", tmp_path, "--port", 0, status=2).stderr
        )
