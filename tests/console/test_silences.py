"""Silencing a service, by the API and by the command."""

import json
from dataclasses import replace

import pytest

from rootward.events.codec import Decoder
from rootward.events.silences import Silence, covering, with_silence
from rootward.events.topics import Topic
from rootward.times import HOUR, iso
from tests.support.commands import eventually, rootward
from tests.support.stored import NOON, incident


def silenced(console):
    listed = {one["id"]: one["silenced"] for one in console.get("/api/incidents")["incidents"]}
    assert listed == {id: console.get(f"/api/incidents/{id}")["silenced"] for id in listed}
    return {id: silence for id, silence in listed.items() if silence}


def test_a_silence_marks_live_incidents_and_reaches_the_observer_until_it_is_ended(console):
    observer = console.bus.subscribe("observer", Topic.OBSERVATIONS, lambda _: 0, print)
    console.start_indexer()
    for one in (incident(), incident("replayed", stream="replay"), incident("vague", causes=[])):
        console.store.put_incident(one)
    body = {"service": "cart", "minutes": 120, "reason": "moving", "by": "ana"}

    made = console.http.post("/api/silences", json=body).json()
    assert (made["until"], made["by"], made["reason"]) == (iso(NOON + 3 * HOUR), "ana", "moving")
    assert eventually(lambda: console.get("/api/silences")["silences"]) == [made]
    assert silenced(console) == {"inc-1": made}

    for _ in range(2):
        ended = console.http.delete(f"/api/silences/{made['id']}").json()
        eventually(lambda: not console.get("/api/silences")["silences"])
        assert ended == made | {"until": iso(NOON + HOUR)}
    assert silenced(console) == {}
    heard = [Decoder([Silence]).decode(one.payload) for one in observer.poll(0)]
    assert [one.until_ns for one in heard] == [NOON + 3 * HOUR, NOON + HOUR]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ('{"service": " ", "minutes": 5}', "service"),
        ('{"service": "cart"}', "minutes"),
        ('{"service": "cart", "minutes": 5, "until": "never"}', "until"),
        *(
            (f'{{"service": "cart", "minutes": {n}}}', "minutes")
            for n in ("0", "1e9", "NaN", "true")
        ),
    ],
)
def test_a_bad_silence_is_refused_by_name(console, body, named):
    headers = {"Content-Type": "application/json"}
    reply = console.http.post("/api/silences", content=body, headers=headers)
    assert reply.status_code == 400
    assert reply.json()["message"].startswith(f"'{named}'")


def test_another_sites_page_can_neither_make_nor_end_one(console):
    console.store.put_silence(Silence("s", "cart", NOON, NOON, NOON + 9 * HOUR))
    foreign, body = {"Origin": "https://other.example"}, {"service": "cart", "minutes": 5}
    assert console.http.post("/api/silences", json=body, headers=foreign).status_code == 403
    assert console.http.delete("/api/silences/s", headers=foreign).status_code == 403


def test_the_command_makes_lists_and_ends_them(console):
    console.start_indexer()

    def silence(*arguments, **options):
        return rootward("silence", *arguments, "--url", console.url, **options)

    [made] = json.loads(silence("a/[b]", "--for", "1h30m", "--json").stdout)["silences"]
    assert (made["service"], made["until"]) == ("a/[b]", iso(NOON + 5 * HOUR // 2))
    eventually(lambda: console.get("/api/silences")["silences"])
    assert f"{made['id']}  a/[b]  until 2026-01-05 14:30:00" in silence().stdout
    assert "ended 2026-01-05 13:00:00" in silence("--end", "a/[b]").stdout
    assert "such as 30m" in silence("cart", "--for", "2", status=2).stderr


def test_the_latest_word_counts_in_any_order_and_the_longest_silence_covers():
    first, long = Silence("a", "cart", 1, 10, 30), Silence("b", "cart", 1, 15, 40)
    ended = replace(first, time_ns=2, until_ns=20)
    assert with_silence([first], ended) == with_silence([ended], first) == [ended]
    found = [covering([first, long], incident(), time_ns) for time_ns in (9, 10, 15, 39, 40)]
    assert found == [None, first, long, long, None]
