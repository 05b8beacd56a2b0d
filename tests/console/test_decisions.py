"""What people decide becomes a signed event, unless it is too late or not theirs to send."""

import json
import os
import pty
from contextlib import closing, contextmanager
from threading import Thread

import pytest

from rootward.adapters.publisher import Publisher, decoder_for
from rootward.analysis.signing import is_signed
from rootward.cli.main import main
from rootward.console import repair_routes
from rootward.events.incidents import Status
from rootward.events.inquiries import Question
from rootward.events.repairs import Choice, Decision, Stage, StopSwitch
from rootward.events.topics import Topic
from rootward.times import HOUR, SECOND
from tests.support.commands import eventually
from tests.support.stored import NOON, audit_entry, incident, repair

PATH = "/api/incidents/inc-1"
PLAN = {"plan": "plan-1"}


def holds(console, *repairs, **fields):
    console.store.put_incident(incident(repairs=list(repairs), **fields))


def sent(console, topic=Topic.ACTIONS):
    decoder = decoder_for([Decision, StopSwitch, Question], console.bus)
    with closing(console.bus.subscribe("test", topic, lambda _: 0, lambda _: None)) as reader:
        return [decoder.decode(one.payload) for one in reader.poll(0)]


@contextmanager
def answering(console, topic, answer):
    """Stands where the executor or the observer would, for the first event."""
    thread = Thread(target=lambda: answer(eventually(lambda: sent(console, topic), 20)[0]))
    thread.start()
    yield
    thread.join()


@pytest.fixture
def command(console, capsys):
    def command(*arguments, status=0):
        assert main([*arguments, "--url", console.url]) == status
        return capsys.readouterr()

    return command


def test_the_incident_shows_its_plan_and_the_indexed_audit(console):
    holds(console, repair("old", "rolled_back"), repair())
    console.start_indexer()
    Publisher(console.bus).publish([audit_entry(person="ana")])

    (entry,) = eventually(lambda: console.get(PATH)["audit"])
    shown = console.get("/api/incidents")["incidents"][0]

    assert (entry["plan"], entry["stage"], entry["by"]) == ("plan-1", "awaiting_approval", "ana")
    assert console.get("/api/audit", incident="inc-1") == {"audit": [entry]}
    assert console.get("/api/audit", incident="inc-2") == {"audit": []}
    assert shown["plan"] == shown["repairs"][1]
    assert shown["plan"]["steps"][0]["diff"] == [
        {"field": "spec.replicas", "before": "0", "after": "2"}
    ]
    holds(console, repair(stage="committed"), revision=2)
    assert console.get(PATH)["plan"] is None


@pytest.mark.parametrize("plan", ["plan-1", "digest-of-plan-1", {"id": "plan-1", "title": "x"}])
def test_an_approval_is_signed_over_the_plan_and_expires(console, key, plan):
    holds(console, repair())
    console.http.post(f"{PATH}/approve", json={"plan": plan}).raise_for_status()

    (decision,) = sent(console)
    assert is_signed(decision, key)
    assert (decision.choice, decision.plan_digest) == (Choice.APPROVE, "digest-of-plan-1")
    assert (decision.person, decision.expires_ns) == ("operator", NOON + HOUR + 900 * SECOND)


@pytest.mark.parametrize(
    ("verb", "body", "repairs", "fields", "status"),
    [
        ("approve", None, [repair()], {}, 400),
        ("approve", {}, [repair()], {}, 400),
        ("approve", {"plan": ""}, [repair()], {}, 400),
        ("approve", {"plan": "another"}, [repair()], {}, 409),
        ("approve", PLAN, [repair(), repair("newer")], {}, 409),
        ("approve", PLAN, [repair(stage="stale")], {}, 409),
        ("approve", PLAN, [repair()], {"stream": "replay-1"}, 409),
        ("approve", PLAN, [repair()], {"id": "inc-2"}, 404),
        ("reject", None, [], {}, 409),
        ("reject", None, [repair(stage="applying")], {}, 409),
        ("undo", None, [repair(stage="rolled_back")], {}, 409),
        ("undo", None, [repair(stage="committed", reversible=False)], {}, 409),
    ],
)
def test_what_is_incomplete_or_too_late_sends_nothing(console, verb, body, repairs, fields, status):
    holds(console, *repairs, **fields)
    assert console.http.post(f"{PATH}/{verb}", json=body).status_code == status
    assert sent(console) == []


def test_a_plan_is_decided_once_however_far_the_incident_lags(console):
    holds(console, repair())

    def status_of(verb):
        return console.http.post(f"{PATH}/{verb}", json=PLAN).status_code

    assert list(map(status_of, ["approve", "approve", "reject"])) == [200, 409, 409]
    console.store.put_audit_entry(audit_entry(2, Stage.APPLYING))
    assert status_of("approve") == 409
    console.store.put_audit_entry(audit_entry(3, Stage.COMMITTED))
    assert status_of("undo") == 200


@pytest.mark.parametrize(("body", "undone"), [(None, "b"), ({"plan": "a"}, "a")])
def test_undo_takes_the_last_committed_repair_or_the_one_named(console, body, undone):
    holds(console, repair("a", "committed"), repair("b", "committed"), repair("c", "failed"))
    console.http.post(f"{PATH}/undo", json=body, auth=("ana", "")).raise_for_status()
    assert [(one.plan_id, one.person) for one in sent(console)] == [(undone, "ana")]


ROUTES = [*(f"{PATH}/{one}" for one in Choice), "/api/repairs/stop", "/api/repairs/resume"]


@pytest.mark.parametrize("tokens", [{"token": "main", "ingest_token": "ingest"}])
def test_only_the_main_token_will_do(console, tokens):
    holds(console, repair())
    for path in (*ROUTES, "/api/ask"):
        assert console.http.post(path, json=PLAN).status_code == 401
        assert console.http.post(path, json=PLAN, auth=("", "ingest")).status_code == 403
    assert sent(console) == []

    console.http.post(f"{PATH}/reject", json={"by": "bo"}, auth=("ana", "main")).raise_for_status()
    assert [one.person for one in sent(console)] == ["bo"]


def test_another_sites_page_cannot_send_any_of_them(console):
    holds(console, repair())
    own = console.url.rstrip("/")
    renamed = {"Origin": "http://other.example", "Host": "other.example"}
    for path in (*ROUTES, "/api/ask"):
        for options, status in [
            ({"headers": {"Origin": "http://other.example"}}, 403),
            ({"headers": {"Origin": "null"}, "json": PLAN}, 403),
            ({"headers": {"Sec-Fetch-Site": "cross-site"}}, 403),
            ({"headers": renamed, "json": PLAN}, 403),
            ({"headers": {"Origin": own}}, 415),
            ({"data": PLAN}, 415),
        ]:
            assert console.http.post(path, **options).status_code == status, (path, options)
    assert sent(console) == []
    assert console.http.post(ROUTES[0], json=PLAN, headers={"Origin": own}).status_code == 200


@pytest.mark.parametrize("key", [None])
def test_without_a_key_repairs_can_only_be_stopped(console, key):
    holds(console, repair())
    for reply in (
        console.http.post(f"{PATH}/approve", json=PLAN),
        console.http.post("/api/repairs/resume"),
    ):
        assert "ROOTWARD_REPAIR_APPROVAL_KEY" in reply.json()["message"]
    console.http.post("/api/repairs/stop").raise_for_status()
    assert [one.stopped for one in sent(console)] == [True]


def test_stop_and_resume_are_signed_and_in_order(console, command, key):
    command("stop")
    command("resume", "--by", "ana")

    stop, resume = sent(console)
    assert (stop.stopped, resume.stopped, resume.person) == (True, False, "ana")
    assert is_signed(resume, key)
    assert resume.time_ns > stop.time_ns


@pytest.mark.parametrize("arguments", [["show", "inc-1"], ["incidents"]])
def test_a_waiting_repair_is_shown_as_a_diff_with_its_command(console, command, arguments):
    holds(console, repair(), status=Status.ESCALATED, escalation="nothing else is known")
    shown = command(*arguments).out

    assert "- spec.replicas: 0\n       + spec.replicas: 2" in shown
    assert f"rootward approve inc-1 --plan plan-1 --url {console.url}" in shown
    assert "nothing else is known" in shown


def test_approve_reports_what_the_executor_then_did(console, command):
    holds(console, repair())
    console.store.put_audit_entry(audit_entry(1, text="earlier"))

    def execute(_):
        console.store.put_audit_entry(audit_entry(2, Stage.APPLYING, text="scaling"))
        console.store.put_audit_entry(audit_entry(3, Stage.COMMITTED, text="it helped"))

    with answering(console, Topic.ACTIONS, execute):
        done = command("approve", "inc-1")

    assert "+ spec.replicas: 2" in done.err
    assert [line.split("  ")[-1] for line in done.out.splitlines()] == ["scaling", "it helped"]
    assert "committed  it helped" in command("show", "inc-1").out


@pytest.mark.parametrize(("typed", "approvals"), [(b"y\n", 1), (b"\n", 0)])
def test_at_a_terminal_it_asks_first(console, command, monkeypatch, typed, approvals):
    holds(console, repair())
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", 0) as keys, os.fdopen(terminal) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        keys.write(typed)
        assert "[y/N]" in command("approve", "inc-1", "--wait", "0").err
    assert len(sent(console)) == approvals


def test_a_pinned_plan_that_is_gone_approves_no_other(console, command):
    holds(console, repair("newer"))
    assert "no plan" in command("approve", "inc-1", "--plan", "plan-1", status=2).err
    assert "has not answered" in command("reject", "inc-1", "--wait", "0.1").err
    assert [one.choice for one in sent(console)] == [Choice.REJECT]


@pytest.mark.parametrize("waits_s", [repair_routes.WAITS_FOR_ANSWER_S, []])
def test_ask_waits_for_the_end_of_the_investigation(console, command, monkeypatch, waits_s):
    monkeypatch.setattr(repair_routes, "WAITS_FOR_ANSWER_S", waits_s)
    reads, read = [], console.store.audit
    monkeypatch.setattr(console.store, "audit", lambda id: reads.append(id) or read(id))

    def investigate(question):
        questions = {question.id: question.text}
        holds(console, questions=questions, investigating=True)
        eventually(lambda: reads, 20)
        holds(console, questions=questions, revision=2)

    with answering(console, Topic.OBSERVATIONS, investigate):
        answer = json.loads(command("ask", "why is", "cart slow?", "--json").out)

    assert list(answer["questions"].values()) == ["why is cart slow?"]
    assert not answer["investigating"]


def test_a_question_that_nobody_takes_up_says_so(command, monkeypatch):
    monkeypatch.setattr(repair_routes, "WAITS_FOR_ANSWER_S", [0])
    assert "/api/ask/ask-" in command("ask", "hello?", "--wait", "0", status=1).err
    assert "text" in command("ask", " ", status=2).err
