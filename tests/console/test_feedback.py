"""What a person says of an incident becomes its outcome."""

import pytest

from rootward.console import arrival
from tests.support.commands import eventually, rootward
from tests.support.stored import incident

PATH = "/api/incidents/inc-1"


@pytest.fixture(autouse=True)
def stored_incident(console):
    console.store.put_incident(incident(symptoms={"kind:cpu": 1.0}))


def say(console, **body):
    outcome = console.http.post(f"{PATH}/feedback", json=body).raise_for_status().json()["outcome"]
    return outcome["verdict"], outcome["cause"], outcome["fix"]


def test_it_shows_on_the_incident_and_in_lists_and_carries_the_symptoms(console):
    console.start_indexer()
    assert console.get(PATH)["outcome"] is None

    say(console, verdict="wrong", cause="DNS")
    outcome = eventually(lambda: console.get(PATH)["outcome"])

    assert (outcome["verdict"], outcome["cause"]) == ("wrong", "DNS")
    assert console.get("/api/incidents")["incidents"][0]["outcome"] == outcome
    assert console.store.feedback("inc-1").symptoms == {"kind:cpu": 1.0}


@pytest.mark.parametrize("indexer_is_down", [False, True])
def test_what_is_left_out_keeps_its_value(console, monkeypatch, indexer_is_down):
    if indexer_is_down:
        monkeypatch.setattr(arrival, "WAITS_S", [0])
    else:
        console.start_indexer()

    assert say(console, fix="restarted") == ("none", None, "restarted")
    assert say(console, verdict="wrong", cause="DNS", fix=None) == ("wrong", "DNS", "restarted")
    assert say(console, verdict="right", cause="") == ("right", None, "restarted")

    if indexer_is_down:
        console.start_indexer()
    eventually(lambda: (console.get(PATH)["outcome"] or {}).get("verdict") == "right")
    assert console.store.feedback("inc-1").fix == "restarted"


@pytest.mark.parametrize(
    ("body", "status", "complaint"),
    [
        ("", 400, "JSON"),
        ("[]", 400, "object"),
        ("{}", 400, "at least one"),
        ('{"verdict": false}', 400, "'right'"),
        ('{"fixx": "a"}', 400, "fixx"),
        ('{"fix": 3}', 400, "string"),
        ('{"fix": "\\ud800"}', 400, "JSON"),
        pytest.param(f'{{"fix": "{"a" * 10_001}"}}', 400, "10000", id="long"),
        pytest.param(" " * 300_000, 413, "10000", id="huge"),
    ],
)
def test_a_bad_body_is_explained(console, body, status, complaint):
    headers = {"content-type": "application/json"}
    reply = console.http.post(f"{PATH}/feedback", content=body, headers=headers)

    assert reply.status_code == status
    assert complaint in reply.json()["message"]


def test_a_form_is_refused(console):
    assert console.http.post(f"{PATH}/feedback", data={"verdict": "false"}).status_code == 415


def test_the_command_records_it_and_the_list_shows_it(console):
    console.start_indexer()

    def run(*arguments, **options):
        return rootward(*arguments, "--url", console.url, **options)

    said = run("feedback", "inc-1", "--verdict", "right", "--fix", "undid [b]it\x1b").stdout
    assert "fixed by: undid [b]it\\x1b" in said
    eventually(lambda: "marked right; fixed by: undid" in run("incidents").stdout)
    assert "--verdict" in run("feedback", "inc-1", status=2).stderr
    assert "no incident a/b" in run("feedback", "a/b", "--fix", "x", status=2).stderr
