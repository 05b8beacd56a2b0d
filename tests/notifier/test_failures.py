import pytest
from prometheus_client import REGISTRY

from rootward.adapters.bus import Message
from rootward.adapters.http_delivery import Undelivered
from rootward.errors import IncompatibleData
from rootward.events.topics import Topic
from tests.notifier.night import DOWN, HANGS

TIMES_OUT = Undelivered("no answer", retry=True, may_have_arrived=True)


def counted(what, receiver, **labels):
    name = f"rootward_notifications_{what}"
    return REGISTRY.get_sample_value(name, {"receiver": receiver, **labels})


def test_tries_back_off_up_to_a_minute_and_repeat_the_same_message(begin, caplog):
    night = begin({"flaky": {}})
    night.answers["flaky"] = DOWN
    night.opens("a").until(100).revises("a", title="another title").until(200)
    assert counted("waiting", "flaky") == 1
    night.answers.clear()
    night.until(600)

    assert [second for second, _, _ in night.tries] == [10, 11, 13, 17, 25, 41, 73, 133, 193, 253]
    assert all(notice == night.tries[0][2] for _, _, notice in night.tries)
    counts = [counted(what, "flaky") for what in ("failed_total", "sent_total", "waiting")]
    assert counts == [9, 1, 0]
    assert caplog.text.count("it answered 503") == 1


@pytest.mark.parametrize(("asked_s", "next_try"), [(300, 310), (10**9, 3610)])
def test_retry_after_is_honoured_up_to_an_hour_also_across_a_restart(night, asked_s, next_try):
    night.answers["chat"] = Undelivered("it answered 429", retry=True, after_s=asked_s)
    night.opens("a").until(20).answers.clear()
    night.restart()
    night.escalates("a").until(4000, step=10)

    assert [second for second, _, _ in night.tries] == [10, next_try]


def test_a_refusal_is_not_repeated_and_the_next_message_says_that_one_was_missed(begin):
    night = begin({"picky": {}})
    night.answers["picky"] = Undelivered("it answered 400", retry=False)
    night.opens("a").until(100).answers.clear()
    night.opens("b").until(200).opens("c").until(300)

    assert [(second, notice.missed) for second, _, notice in night.tries] == [
        *((10, 0), (110, 1), (210, 0))
    ]
    assert counted("dropped_total", "picky", reason="refused") == 1


def test_a_receiver_that_hangs_has_one_try_under_way_and_delays_no_other(begin):
    night = begin({"stuck": {}, "chat": {}})
    night.answers["stuck"] = HANGS
    night.opens("a").until(50).opens("b").until(100)

    assert night.heard() == [(10, "a opened"), (60, "b opened")]
    assert [name for _, name, _ in night.tries].count("stuck") == 1


def test_nobody_is_asked_to_approve_what_ended_or_was_silenced_during_an_outage(night):
    night.answers["chat"] = DOWN
    night.opens("a").proposes("a").opens("b")
    night.until(100).resolves("a").until(150).silences("b", until=9000)
    night.until(200).answers.clear()

    assert night.until(600).heard() == [(253, "a opened+resolved")]


def test_after_a_long_outage_only_what_is_open_or_was_announced_is_told(begin):
    night = begin({"away": {}})
    night.opens("known").until(50).answers["away"] = DOWN
    night.opens("passing").opens("lasting").until(100).resolves("known").resolves("passing")
    night.until(8000, step=20).answers.clear()

    assert [line for _, line in night.until(8300).heard("away")] == [
        *("known opened", "lasting opened", "known resolved")
    ]
    assert counted("dropped_total", "away", reason="stale") == 1


def test_a_message_that_may_have_arrived_gets_its_resolution_however_late(night):
    night.answers["chat"] = TIMES_OUT
    night.opens("a").until(100).answers["chat"] = DOWN
    night.resolves("a").until(8000, step=20).answers.clear()

    assert [line for _, line in night.until(8300).heard()] == ["a opened+resolved"]


def test_a_crash_loses_nothing_and_repeats_only_the_message_that_was_under_way(night):
    night.silences("quiet", until=9000).opens("told").until(20).answers["chat"] = HANGS
    night.opens("under-way").until(40).opens("waiting").opens("quiet").until(45).answers.clear()
    night.restart()
    for redelivered in night.incidents.values():
        night.notifier.take(redelivered)

    assert night.until(200).heard() == [
        *((10, "told opened"), (46, "under-way opened"), (50, "waiting opened"))
    ]
    assert night.tries[1][2] == night.tries[2][2]


def test_restarts_do_not_refill_the_rate_limit(night):
    for number in range(10):
        night.opens(f"i{number}").until(night.now + 11).restart()

    assert len(night.notices) == 6


def test_nothing_is_sent_or_given_up_while_it_is_behind_with_reading(begin):
    night = begin(max_incidents=1)
    night.opens("a", ago=9000).opens("b", ago=9000).now = 100
    night.notifier.work(is_behind=True)
    night.resolves("a", ago=8000).resolves("b", ago=8000)

    assert night.until(300).tries == []
    assert night.state.outboxes["chat"].missed == 0


def test_state_that_cannot_be_read_is_left_alone(night):
    night.bus.send([Message(Topic.NOTIFIER_STATE, 0, b"from the future", "outboxes/chat")])

    with pytest.raises(IncompatibleData, match="notifier's state"):
        night.restart()
