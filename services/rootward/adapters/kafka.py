"""The cluster's bus: Apache Kafka through confluent-kafka."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka import Message as Record
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from rootward.adapters.bus import Lag, Message, Reader, Subscription
from rootward.adapters.kafka_config import (
    SAME_PARTITIONS,
    TIMEOUT_S,
    client_config,
    topic_config,
    topic_name,
)
from rootward.adapters.kafka_denials import denial, denied, is_denial
from rootward.adapters.kafka_lag import LagMeter
from rootward.adapters.kafka_member import Member
from rootward.errors import BadInput, Unavailable
from rootward.events.topics import Topic
from rootward.settings.model import Settings

_READ_TIMEOUT_S = 60.0


class KafkaBus:
    """Creates missing topics when it is first used."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._kafka = settings, settings.kafka
        self._last_problem, self._may_not_write = "", False
        self._config: dict[str, Any] = client_config(settings.kafka) | {
            "error_cb": self._note_problem
        }
        self._partitions: dict[Topic, int] = {}
        self._lock = threading.Lock()
        self._lags = LagMeter(self._config, lambda group: self._consumer(group, {}))
        try:
            self._producer = Producer(
                self._config
                | {
                    "enable.idempotence": True,  # and with it acks=all, and order across retries
                    "compression.type": "lz4",
                    "delivery.timeout.ms": round(TIMEOUT_S * 1000),
                }
            )
        except KafkaException as error:
            raise BadInput(f"the Kafka settings cannot be used: {error.args[0].str()}") from error

    def partitions(self, topic: Topic) -> int:
        with self._lock:
            if not self._partitions:
                self._partitions = self._ensure_topics()
        return self._partitions[topic]

    def send(self, messages: Sequence[Message]) -> None:
        self.partitions(Topic.SCHEMAS)
        results: list[tuple[KafkaError | None, str | None]] = []
        for message in messages:
            name = topic_name(self._kafka, message.topic)
            with self._translated(f"write to {name}"):
                self._producer.produce(
                    name,
                    message.payload,
                    message.key or None,
                    message.partition,
                    on_delivery=lambda error, record: results.append((error, record.topic())),
                )
        with self._translated():
            while len(results) < len(messages):
                self._producer.poll(0.005)  # any thread's poll may serve our reports
        for failure, failed_topic in results:
            if failure:
                with self._translated(f"write to {failed_topic}"):
                    raise KafkaException(failure)

    def subscribe(
        self,
        group: str,
        topic: Topic,
        on_assign: Callable[[int], int | None],
        on_revoke: Callable[[int], None],
    ) -> Subscription:
        self.partitions(topic)
        session_ms = round(self._kafka.session_timeout_s * 1000)
        consumer = self._consumer(
            group, {"session.timeout.ms": session_ms, "heartbeat.interval.ms": session_ms // 6}
        )
        name = topic_name(self._kafka, topic)
        refusal = denial(self._kafka, f"read {name} in the group {self._kafka.prefix}.{group}")
        return Member(consumer, name, refusal, on_assign, on_revoke)

    def latest(self, topic: Topic, partition: int) -> dict[str, bytes]:
        self.partitions(topic)
        consumer = self._consumer("reader", {"enable.partition.eof": True, "fetch.wait.max.ms": 10})
        consumer.assign(
            [TopicPartition(topic_name(self._kafka, topic), partition, OFFSET_BEGINNING)]
        )
        values: dict[str, bytes] = {}
        try:
            with self._translated(f"read {topic_name(self._kafka, topic)}"):
                for record in _to_the_end(consumer):
                    key = (record.key() or b"").decode(errors="replace")
                    values.pop(key, None)
                    if (payload := record.value()) is not None:
                        values[key] = payload
        finally:
            consumer.close()
        return values

    def written(self, topic: Topic, partitions: Sequence[int]) -> int:
        """How many messages these partitions have ever been sent."""
        consumer, name = self._consumer("reader", {}), topic_name(self._kafka, topic)
        try:
            with self._translated():
                return sum(
                    consumer.get_watermark_offsets(TopicPartition(name, partition), TIMEOUT_S)[1]
                    for partition in partitions
                )
        finally:
            consumer.close()

    def lags(self, readers: Sequence[Reader]) -> list[Lag]:
        def partitions(topic: Topic) -> list[tuple[str, int]]:
            return [(topic_name(self._kafka, topic), n) for n in range(self.partitions(topic))]

        with self._translated():
            return self._lags.measure([(one.group, partitions(one.topic)) for one in readers])

    def denied(self, operation: str, topics: list[str], groups: list[str]) -> list[str]:
        """Of these whole names, those on which this user may not Read, or Write."""
        with self._translated():
            return list(denied(AdminClient(self._config), operation, topics, groups))

    def check(self) -> None:
        self.partitions(Topic.SCHEMAS)
        with self._translated():
            self._producer.list_topics(topic_name(self._kafka, Topic.SCHEMAS), timeout=2)

    def close(self) -> None:
        with suppress(KafkaException):  # whoever sent a message has had its error
            self._producer.flush(TIMEOUT_S)
        self._lags.close()

    def _consumer(self, group: str, more: dict[str, Any]) -> Consumer:
        return Consumer(
            self._config
            | {
                "group.id": f"{self._kafka.prefix}.{group}",
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
            }
            | more
        )

    def _ensure_topics(self) -> dict[Topic, int]:
        with self._translated():
            found = self._existing()
            if missing := [topic for topic in Topic if topic not in found]:
                admin = AdminClient(self._config)
                wanted = [self._new_topic(topic, found) for topic in missing]
                creations = admin.create_topics(wanted, request_timeout=TIMEOUT_S)
                for name, creation in creations.items():
                    error = creation.exception()
                    if error and is_denial(error.args[0]):  # a hidden topic looks missing
                        problem = denial(self._kafka, f"find or create {name}")
                        raise Unavailable(f"{problem}, and `rootward topics` creates the topics")
                    if error and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                        raise error
            deadline = time.monotonic() + TIMEOUT_S
            while len(found) < len(Topic):  # brokers hear of a new topic a moment later
                if time.monotonic() > deadline:
                    raise KafkaException(KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART))
                time.sleep(0.05)
                found = self._existing()
        for state, source in SAME_PARTITIONS.items():
            if found[state] != found[source]:
                raise BadInput(
                    f"{topic_name(self._kafka, state)} must have as many partitions as "
                    f"{topic_name(self._kafka, source)}; to change their number, start afresh "
                    "with another kafka.prefix"
                )
        return found

    def _existing(self) -> dict[Topic, int]:
        topics = self._producer.list_topics(timeout=TIMEOUT_S).topics
        names = {topic: topic_name(self._kafka, topic) for topic in Topic}
        return {
            topic: len(topics[name].partitions)
            for topic, name in names.items()
            if name in topics and topics[name].partitions
        }

    def _new_topic(self, topic: Topic, found: dict[Topic, int]) -> NewTopic:
        usual = self._kafka.partitions if topic.partitioned else 1
        return NewTopic(
            topic_name(self._kafka, topic),
            found.get(SAME_PARTITIONS.get(topic, topic), usual),
            self._kafka.replication,
            config=topic_config(topic, self._settings),
        )

    def _note_problem(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_problem = error.str()

    def _refuse_if_denied(self, error: KafkaError, action: str) -> None:
        try:
            self._producer.poll(0)  # the reason why a connection failed comes as a callback
        except KafkaException as fatal:
            error = fatal.args[0]
        # The producer gives up for good if its user may write nowhere, and says so only once.
        self._may_not_write |= error.fatal() and is_denial(error)
        if self._may_not_write:
            raise BadInput(f"{denial(self._kafka, 'write to any topic')}; then start this again")
        if is_denial(error):
            raise Unavailable(denial(self._kafka, action))

    @contextmanager
    def _translated(self, action: str = "look at its topics and groups") -> Iterator[None]:
        try:
            yield
        except BufferError as error:
            raise Unavailable("Kafka is not keeping up; try again soon") from error
        except KafkaException as error:
            self._refuse_if_denied(error.args[0], action)
            reason, self._last_problem = self._last_problem or error.args[0].str(), ""
            raise Unavailable(
                f"Kafka at {self._kafka.bootstrap_servers} cannot be used ({reason}); "
                "check that it runs, and the kafka settings"
            ) from error


def _to_the_end(consumer: Consumer) -> Iterator[Record]:
    # Compared with None throughout, because a record without a value is false.
    while (record := consumer.poll(_READ_TIMEOUT_S)) is not None:
        if (error := record.error()) is None:
            yield record
        elif error.code() == KafkaError._PARTITION_EOF:
            return
        else:
            raise KafkaException(error)
    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
