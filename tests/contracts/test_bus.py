"""What every bus must do."""

import secrets
import time
from contextlib import closing

import pytest

from rootward.adapters.bus import MAX_MESSAGE_BYTES, Message, Reader
from rootward.adapters.journal import Journal
from rootward.adapters.kafka import KafkaBus
from rootward.events.topics import Topic
from rootward.settings.model import Settings
from tests.support.commands import eventually


@pytest.fixture(params=["journal", pytest.param("kafka", marks=pytest.mark.stack)])
def connect(request, tmp_path):
    """Each call opens the same bus anew, as a restarted process would."""
    if request.param == "journal":
        return lambda: closing(Journal(tmp_path / "journal.db"))
    servers = request.getfixturevalue("kafka").bootstrap_servers
    kafka = {"bootstrap_servers": servers, "prefix": secrets.token_hex(4), "partitions": 2}
    return lambda: closing(KafkaBus(Settings(kafka=kafka)))


def send(bus, *payloads, topic=Topic.TELEMETRY):
    bus.send([Message(topic, 0, payload) for payload in payloads])


def join(bus, group="readers", start=None, topic=Topic.TELEMETRY):
    return closing(bus.subscribe(group, topic, lambda _: start, lambda _: None))


def read(subscription, count):
    deliveries = []
    eventually(lambda: deliveries.extend(subscription.poll(0.1)) or len(deliveries) >= count)
    return deliveries


def payloads(subscription, count):
    return [delivery.payload for delivery in read(subscription, count)]


def test_messages_come_in_order_with_rising_offsets(connect):
    sent = [b"%d" % number for number in range(1200)]
    with connect() as bus, join(bus) as reader:
        send(bus, *sent)
        deliveries = read(reader, len(sent))
    assert [one.payload for one in deliveries] == sent
    offsets = [one.offset for one in deliveries]
    assert offsets == sorted(set(offsets))


def test_asking_whether_a_partition_is_held_moves_no_commit(connect):
    with connect() as bus, join(bus) as reader:
        send(bus, b"a", b"b")
        first, _ = read(reader, 2)
        assert reader.holds(0)
        reader.commit(0, first.offset + 1)
        assert reader.holds(0)
        assert bus.lags([Reader("readers", Topic.TELEMETRY)])[0].messages == 1


def test_topics_do_not_mix(connect):
    with connect() as bus, join(bus, topic=Topic.SUMMARIES) as reader:
        send(bus, b"telemetry")
        send(bus, b"summary", topic=Topic.SUMMARIES)
        assert payloads(reader, 1) == [b"summary"]


def test_what_was_read_but_not_committed_comes_again_after_a_restart(connect):
    with connect() as bus, join(bus) as reader:
        send(bus, b"done", b"in hand", b"unread")
        reader.commit(0, read(reader, 3)[0].offset + 1)
    with connect() as bus, join(bus) as reader:
        assert payloads(reader, 2) == [b"in hand", b"unread"]


def test_one_groups_commit_takes_nothing_from_another(connect):
    with connect() as bus, join(bus, "quick") as quick, join(bus, "slow") as slow:
        send(bus, b"one", b"two")
        quick.commit(0, read(quick, 2)[-1].offset + 1)
        assert payloads(slow, 2) == [b"one", b"two"]


def test_the_owner_chooses_where_to_start(connect):
    with connect() as bus:
        with join(bus) as reader:
            send(bus, b"one", b"two", b"three")
            second = read(reader, 3)[1].offset
        with join(bus, start=second) as reader:
            assert payloads(reader, 2) == [b"two", b"three"]


def test_an_assignment_that_fails_is_tried_again(connect):
    failures = [OSError("state cannot be loaded yet")]

    def assign(partition):
        if failures:
            raise failures.pop()

    with connect() as bus, closing(bus.subscribe("g", Topic.TELEMETRY, assign, print)) as reader:
        send(bus, b"one")
        with pytest.raises(OSError, match="not be loaded"):
            read(reader, 1)
        assert payloads(reader, 1) == [b"one"]


def test_a_compacted_topic_holds_each_keys_latest_payload(connect):
    writes = [("a", b"old"), ("b", b"gone"), ("b", None), ("a", b"new"), ("ü", b"last")]
    with connect() as bus:
        assert bus.latest(Topic.OBSERVER_STATE, 0) == {}
        bus.send([Message(Topic.OBSERVER_STATE, 0, payload, key) for key, payload in writes])
    with connect() as bus:
        assert bus.latest(Topic.OBSERVER_STATE, 0) == {"a": b"new", "ü": b"last"}


def test_the_largest_message_fits(connect):
    payload = secrets.token_bytes(MAX_MESSAGE_BYTES)
    with connect() as bus, join(bus) as reader:
        bus.check()
        send(bus, payload)
        assert payloads(reader, 1) == [payload]


def test_lag_is_what_a_group_has_not_committed_and_how_old_that_is(connect):
    quick, slow, absent = (Reader(name, Topic.TELEMETRY) for name in ("quick", "slow", "absent"))
    with connect() as bus, join(bus, "quick") as first, join(bus, "slow") as second:
        assert bus.lags([quick])[0][:2] == (0, 0)
        began = time.monotonic()
        send(bus, b"old", b"older")
        sent = time.monotonic()
        offsets = [one.offset for one in read(first, 2)]
        read(second, 2)
        eventually(lambda: time.monotonic() - sent > 1)
        send(bus, b"new")
        send(bus, b"of another topic", topic=Topic.SUMMARIES)
        first.commit(0, read(first, 1)[0].offset + 1)
        second.commit(0, offsets[1])

        least = time.monotonic() - sent
        up_to_date, behind, unknown = bus.lags([quick, slow, absent])
        assert up_to_date == (0, 0, True)
        assert (behind.messages, behind.has_run, unknown.has_run) == (2, True, False)
        assert 0.95 * least <= behind.seconds <= 1.05 * (time.monotonic() - began)
        assert unknown.messages >= 2


def test_a_backlog_larger_than_one_poll_is_read_with_nothing_more_sent(connect):
    sent = [secrets.token_bytes(MAX_MESSAGE_BYTES // 3) for _ in range(5)]
    with connect() as bus, join(bus) as reader:
        assert reader.poll(0.1) == []
        send(bus, *sent)
        assert payloads(reader, len(sent)) == sent
