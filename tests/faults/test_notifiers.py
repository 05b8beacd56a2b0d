"""Two notifiers on Kafka."""

import secrets
import signal
import time
from contextlib import closing

from rootward.adapters.kafka import KafkaBus
from rootward.adapters.publisher import Publisher
from rootward.events.topics import Topic
from rootward.settings.load import load
from tests.support.commands import eventually, frozen, running
from tests.support.groups import members
from tests.support.receivers import receiving
from tests.support.stored import incident


def test_one_that_was_stalled_does_not_tell_what_its_successor_has_told(kafka):
    prefix = f"test-{secrets.token_hex(4)}"
    with receiving() as chat:
        environment = {
            "ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": kafka.bootstrap_servers,
            "ROOTWARD_KAFKA_PREFIX": prefix,
            "ROOTWARD_KAFKA_PARTITIONS": "1",
            "ROOTWARD_KAFKA_SESSION_TIMEOUT_S": "6",
            "ROOTWARD_NOTIFY_SLACK_URL": chat.url,
            "ROOTWARD_NOTIFY_WAIT_S": "8",
        }
        with (
            closing(KafkaBus(load(environment))) as bus,
            running("run", "notifier", environment=environment) as first,
        ):
            now_ns = time.time_ns()
            Publisher(bus).publish([incident(opened_ns=now_ns, updated_ns=now_ns, began_ns=now_ns)])
            eventually(lambda: "incidents/" in " ".join(bus.latest(Topic.NOTIFIER_STATE, 0)))
            with frozen(first), running("run", "notifier", environment=environment) as second:
                eventually(lambda: second.metric("rootward_notifications_sent_total"))
                first.process.send_signal(signal.SIGCONT)
                eventually(lambda: len(members(kafka, f"{prefix}.notifier")) == 2)
                assert [one.end(signal.SIGTERM) for one in (first, second)] == [0, 0]

    assert len(chat.requests) == 1
