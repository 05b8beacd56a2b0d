import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from rootward.events.incidents import (
    Cause,
    Entity,
    EntityKind,
    Evidence,
    FieldChange,
    Flaw,
    RepairStep,
    Status,
)
from rootward.notifier.abridging import abridged
from rootward.notifier.integrations import attempt
from rootward.notifier.state import News, Notice, moments_of
from rootward.notifier.wording import text_of
from rootward.settings.notify import NotifySettings
from rootward.times import MILLISECOND, SECOND, iso
from tests.support.receivers import KEY, Annotations, receiving
from tests.support.stored import NOON, incident, repair

CONSOLE = "https://rootward.example"
WAITING = incident(status=Status.AWAITING_APPROVAL, repairs=[repair()], affected=["web"])
ENDED = incident(status=Status.RESOLVED, resolved_ns=NOON + 300 * SECOND, resolution="it is well")


def notice(*incidents):
    news = [News(abridged(one), list(moments_of(one).values())[-1:]) for one in incidents]
    return Notice("msg_1", NOON, news)


def saying(text, status=Status.AWAITING_APPROVAL):
    """An incident with this text wherever telemetry can put any."""
    flaw = Flaw(text, text, text, text, text, 1)
    cause = Cause(Entity(EntityKind.SERVICE, text, text), text, 1, [Evidence("logs", text)] * 9)
    steps = [RepairStep("patch", text, [FieldChange(text, text, text)] * 9, True)] * 9
    return incident(
        title=text,
        status=status,
        causes=[replace(cause, flaw=flaw)] * 5,
        affected=[text] * 50,
        repairs=[replace(repair(), title=text, reason=text, note=text, steps=steps)],
        escalation=text,
        resolution=text,
        resolved_ns=NOON if status is Status.RESOLVED else None,
    )


def sent(kind, *notices):
    """The last request that the receiver got, and Grafana's annotations."""
    annotations = Annotations("glsa-sesame")
    keys = {"webhook": {"webhook_secret": KEY}, "grafana": {"grafana_token": annotations.token}}
    with receiving(annotations) if kind == "grafana" else receiving() as server:
        given = {f"{kind}_url": f"{server.url}/below/", **keys.get(kind, {})}
        settings = NotifySettings(console_url=f"{CONSOLE}/", **given)
        for one in notices:
            assert attempt(one, settings.all_receivers()[kind], settings) is None
    return server.requests[-1], annotations.stored


def test_a_message_says_what_is_wrong_what_waits_why_and_where_to_go():
    began = iso(NOON)[:16].replace("T", " ")

    assert text_of(notice(WAITING), CONSOLE).plain().splitlines() == [
        "Needs approval (high)",
        "cart is slow",
        "Waiting for you to approve: Scale cart up",
        "Changes Deployment shop/cart: spec.replicas from 0 to 2",
        "Likely cause: cart, code.slow (confidence 80%)",
        "From traces: p95 rose",
        f"Began at {began} UTC. Affects web",
        f"{CONSOLE}/incidents/inc-1",
    ]


@pytest.mark.parametrize(
    ("told", "words"),
    [
        (ENDED, "after 5 min: it is well"),
        (incident(causes=[]), "No cause has been found yet"),
        (incident(status=Status.ESCALATED, escalation="No repair"), "Waiting for you: No repair"),
        (replace(WAITING, repairs=[repair(reversible=False)]), "cannot be undone"),
        (incident(), "Run: rootward show inc-1"),
    ],
)
def test_it_says_what_matters_at_each_moment(told, words):
    assert words in text_of(notice(told), None).plain()


def test_a_merge_is_not_told_as_a_recovery():
    text = text_of(notice(replace(ENDED, merged_into="inc-2")), None).plain()

    assert text.startswith("Merged")
    assert "inc-2, and goes on there" in text


@pytest.mark.parametrize("kind", ["slack", "webhook", "grafana"])
@pytest.mark.parametrize("status", [Status.AWAITING_APPROVAL, Status.ESCALATED, Status.RESOLVED])
def test_secrets_in_telemetry_do_not_leave(kind, status):
    text = "login pass\u200bword=hunter2 by ada@corp.example at postgres://app:hunter3@db/x"
    request, _ = sent(kind, notice(saying(text, status)))

    assert b"[redacted]" in request.body.replace(b"\\u200b", b"")
    assert not re.search(rb"hunter|corp", request.body)


def test_a_secret_is_not_revealed_by_cutting_or_by_being_a_fields_value():
    step = RepairStep("patch", "cart", [FieldChange("env.DB_PASSWORD", "hunter2", "hunter3")], True)
    title = "x " * 112 + "postgres://app:hunter4hunter4@db"
    told = replace(WAITING, title=title, repairs=[replace(repair(), steps=[step])])

    assert "hunter" not in text_of(notice(told), None).plain()


@pytest.mark.parametrize("count", [1, 3])
def test_telemetry_stays_text_in_slack(count):
    text = "<!channel> @here <@U1> #ops <https://a.example|b> [c](d) www.e.example `f` *g*\n> h"
    message = sent("slack", notice(*[saying(text)] * count))[0].json

    parts = [block["text"] for block in message["blocks"]]
    marked_up = [message["text"], *(one["text"] for one in parts if one["type"] == "mrkdwn")]
    for shown in (*marked_up, *(one["text"] for one in parts)):
        without_ours = re.sub(rf"<{CONSOLE}/[\w/-]*\|[\w -]+>", "", shown)
        assert not re.search(r"[<>]|@\w|://", without_ours)
        assert shown not in marked_up or not re.search(r"#\w|\]\(|\.example|[`*]", without_ours)
    assert "&lt;!channel&gt;" in parts[1]["text"]
    assert all(one["verbatim"] for one in parts if one["type"] == "mrkdwn")


@pytest.mark.parametrize("count", [1, 200])
@pytest.mark.parametrize("character", ["&", "@", "\U0001f525"])
def test_slacks_limits_hold_and_the_link_is_never_cut(count, character):
    message = sent("slack", notice(*[saying(character * 500)] * count))[0].json

    header, *sections = (block["text"]["text"] for block in message["blocks"])
    assert len(header) <= 150
    assert len(sections) < 50
    assert all(0 < len(one) <= 3000 for one in sections)
    assert len(message["text"]) <= 2000
    assert message["text"].splitlines()[-1].startswith(f"<{CONSOLE}/")
    assert count == 1 or "And 190 more." in sections


def test_the_standard_webhooks_library_accepts_the_signature_and_no_other_body_or_time():
    request, _ = sent("webhook", notice(WAITING))
    body = Webhook(KEY).verify(request.body, request.headers)

    assert request.headers["webhook-id"] == "msg_1"
    assert body["type"] == "incident.needs_approval"
    (told,) = body["data"]["incidents"]
    assert (told["url"], told["repair"]["id"]) == (f"{CONSOLE}/incidents/inc-1", "plan-1")
    assert told["cause"]["evidence"] == [{"source": "traces", "text": "p95 rose"}]
    later = {"webhook-timestamp": str(int(request.headers["webhook-timestamp"]) + 1)}
    for content, headers in ((request.body + b" ", {}), (request.body, later)):
        with pytest.raises(WebhookVerificationError):
            Webhook(KEY).verify(content, request.headers | headers)


def test_a_webhooks_digest_holds_every_incident():
    body = sent("webhook", notice(*(incident(f"inc-{n}") for n in range(30))))[0].json

    assert (body["type"], len(body["data"]["incidents"])) == ("digest", 30)


def test_grafana_gets_one_annotation_for_each_incident_which_becomes_a_region():
    opened, other = notice(incident()), incident("inc-2")
    request, (ended, going_on) = sent("grafana", opened, opened, notice(other, ENDED))

    assert (request.method, request.path) == ("PATCH", "/below/api/annotations/1")
    assert (ended["time"], ended["timeEnd"]) == (NOON // MILLISECOND, NOON // MILLISECOND + 300_000)
    assert ended["tags"] == ["rootward", "severity:high", "service:cart", "incident:inc-1"]
    assert "Resolved" in ended["text"]
    assert going_on["timeEnd"] == going_on["time"]


def test_telemetry_stays_text_in_grafana():
    text, elements = '<img src=x> <a href="//a.example">b</a>, c:d' + "e" * 600, set()
    _, (annotation,) = sent("grafana", notice(saying(text)))

    parser = HTMLParser()
    parser.handle_starttag = lambda name, attributes: elements.add((name, *attributes))
    parser.feed(annotation["text"])
    assert elements == {("b",), ("br",), ("a", ("href", f"{CONSOLE}/incidents/inc-1"))}
    assert all(re.fullmatch(r"\w+(:[\w.-]+)?", tag) for tag in annotation["tags"])
    assert len(json.dumps(annotation["tags"])) < 500  # Grafana's limit


def asked_to_approve(*steps):
    waiting = replace(WAITING, repairs=[replace(repair(), steps=list(steps))])
    return text_of(notice(waiting), CONSOLE).plain().splitlines()[3:-4]


def test_a_part_of_a_diff_is_not_shown_as_the_whole():
    fields = [FieldChange(f"data.{name}", "1", "2") for name in "abcde"]
    *changes, last = asked_to_approve(RepairStep("restore", "ConfigMap shop/a", fields, True))
    assert len(changes) == 3
    assert last.startswith("It changes more than this")


def test_a_runbook_action_is_told_by_its_call():
    calls = [FieldChange(name, None, f"{name} http://a/") for name in ("read", "do", "undo")]
    assert asked_to_approve(RepairStep("runbook", "grow", calls, True)) == [
        "Runs grow: do http://a/"
    ]
