"""One advice for each consultation, whatever happens to time, budget, model and process."""

import pytest

from rootward.errors import Unavailable
from rootward.times import DAY, HOUR, SECOND
from tests.consultant.world import NOW, SEARCH, World, concluding, consultation, offered, told

ON_THE_FACTS = concluding(claim="till waits 2.5 s for ledger.", evidence=["E2"])


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ((503, "down"), "answered 503"),
        ((200, {"choices": [{"message": {"tool_calls": [5]}}]}), "not a chat completion"),
        ((200, {"choices": [{"message": {"tool_calls": [{"function": {}}]}}]}), "not a chat"),
    ],
)
def test_a_failing_model_gives_a_note(endpoint, step, reason):
    endpoint.script = [step]
    advice = World(endpoint.url).consult()
    assert (advice.service, reason in advice.note) == ("", True)


def test_arguments_that_the_server_has_parsed_are_taken(endpoint):
    call = {"function": {"name": "conclude", "arguments": ON_THE_FACTS[1]}}
    endpoint.script = [(200, {"choices": [{"message": {"tool_calls": [call]}}]})]
    assert World(endpoint.url).consult().service == "ledger"


@pytest.mark.parametrize("error", [Unavailable("the store is away"), KeyError("a fault")])
def test_without_its_ledger_the_model_is_not_asked(endpoint, error):
    def audited(_):
        raise error

    world = World(endpoint.url)
    world.audited = audited
    world.restart()
    assert error.args[0] in world.consult().note
    assert endpoint.bodies == []


def test_a_stalled_model_is_left_when_the_wait_is_over(endpoint):
    endpoint.script = ["stall"]
    world = World(endpoint.url, {"timeout_s": 3600, "retries": 9}, model_wait_s=0.3)
    assert "time ran out" in world.consult().note
    assert len(world.audit) == 1


def test_a_silent_probe_counts_as_failed(endpoint):
    endpoint.script, world = [[SEARCH], [ON_THE_FACTS]], World(endpoint.url, probe_wait_s=45)
    world.probe = lambda _: None
    world.topic.append(consultation())
    world.work(5)
    assert (len(world.steps), world.advice) == (1, [])
    world.now_ns += 45 * SECOND
    world.work(5)
    assert "the probe did not answer" in told(endpoint)[0]
    assert [one.service for one in world.advice] == ["ledger"]


def test_time_is_up_just_before_the_observer_stops_waiting(endpoint):
    endpoint.script, world = [[SEARCH]], World(endpoint.url, model_wait_s=40)
    world.probe = lambda _: None
    world.topic.append(consultation())
    world.work(5)
    world.now_ns += 39 * SECOND
    world.work(5)
    assert [one.note for one in world.advice] == [
        "there was no conclusion within 40 s (agent.model_wait_s)"
    ]


def test_the_last_of_the_budget_goes_to_a_conclusion(endpoint):
    endpoint.script = [[ON_THE_FACTS]]
    assert World(endpoint.url, {"incident_tokens": 2500}).consult().service == "ledger"
    assert offered(endpoint) == ["conclude"]
    assert (
        "raise llm.incident_tokens" in World(endpoint.url, {"incident_tokens": 900}).consult().note
    )
    assert len(endpoint.bodies) == 1


@pytest.mark.parametrize(
    ("changes", "note"),
    [({"time_ns": NOW - DAY}, "within 180 s"), ({"services": []}, "no service")],
)
def test_an_old_or_hopeless_consultation_gets_a_note_and_no_run(endpoint, changes, note):
    assert note in World(endpoint.url).consult(**changes).note
    assert endpoint.bodies == []


def test_a_replays_time_does_not_make_it_old(endpoint):
    endpoint.script = [[ON_THE_FACTS]]
    assert World(endpoint.url).consult(stream="replay-1", time_ns=NOW - DAY).service == "ledger"


@pytest.mark.parametrize("steps", range(5))
def test_a_restart_and_a_redelivery_at_any_point_repeat_nothing(endpoint, steps):
    endpoint.script = [[SEARCH], [concluding(evidence=["E9"])], [concluding()]]
    world = World(endpoint.url)
    world.topic.append(consultation())
    world.work(steps)
    world.restart()
    assert world.consult().service == "ledger"
    assert (len(endpoint.bodies), len(world.steps)) == (3, 1)


def test_stopping_leaves_a_consultation_to_the_next_process(endpoint):
    endpoint.script, world = ["stall"], World(endpoint.url)
    world.topic.append(consultation())
    world.stopping.set()
    world.work()
    assert (world.advice, world.desk.oldest_needed()) == ([], 0)


def test_the_topic_is_let_go_an_hour_after_a_consultation(endpoint):
    endpoint.script, world = [[ON_THE_FACTS]], World(endpoint.url)
    world.consult()
    assert world.desk.oldest_needed() == 0
    world.now_ns += HOUR
    assert world.desk.oldest_needed() is None


def test_consultations_take_turns(endpoint):
    endpoint.script, world = ["hm"], World(endpoint.url, model_turns=3)
    world.topic += [consultation(id, question=id) for id in "ab"]
    world.work(2)
    world.topic.append(consultation("c", question="c"))
    world.work(20)
    assert "".join(one.incident_id[-1] for one in world.audit) == "ababcabcc"
    assert [one.id for one in world.advice] == list("abc")
