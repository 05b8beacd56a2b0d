"""The cluster's bus: Apache Kafka through confluent-kafka."""

import logging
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

from rootward.adapters.bus import MAX_MESSAGE_BYTES, Delivery, Lag, Message, Reader, Subscription
from rootward.adapters.kafka_denials import denial, denied, is_denial
from rootward.adapters.kafka_lag import measure_lags
from rootward.errors import BadInput, Unavailable
from rootward.events.topics import Topic
from rootward.settings.model import KafkaSettings, Settings

log = logging.getLogger(__name__)

# Room for a dead letter that holds a message of the largest size.
BROKER_MESSAGE_BYTES = MAX_MESSAGE_BYTES + 2**20
_TIMEOUT_S = 10.0
_READ_TIMEOUT_S = 60.0
_HOUR_MS = 3_600_000
_SAME_PARTITIONS = {
    Topic.SUMMARIZER_STATE: Topic.TELEMETRY,
    Topic.COMPRESSOR_STATE: Topic.TELEMETRY,
    Topic.DETECTOR_STATE: Topic.SUMMARIES,
    Topic.OBSERVER_STATE: Topic.OBSERVATIONS,
}


def topic_name(settings: KafkaSettings, topic: Topic) -> str:
    return f"{settings.prefix}.{topic.value}"


def client_config(settings: KafkaSettings) -> dict[str, Any]:
    password = settings.sasl_password
    protocol = "SSL" if settings.tls else "PLAINTEXT"
    config = {
        "bootstrap.servers": settings.bootstrap_servers,
        "client.id": settings.prefix,
        "security.protocol": f"SASL_{protocol}" if settings.sasl_mechanism else protocol,
        "ssl.ca.location": settings.ca_file,
        "ssl.certificate.location": settings.cert_file,
        "ssl.key.location": settings.key_file,
        "sasl.mechanism": settings.sasl_mechanism,
        "sasl.username": settings.sasl_username,
        "sasl.password": password and password.get_secret_value(),
        "message.max.bytes": BROKER_MESSAGE_BYTES,
    }
    return {key: str(value) for key, value in config.items() if value} | {"logger": log}


def _topic_config(topic: Topic, settings: Settings) -> dict[str, str]:
    config = {"max.message.bytes": str(BROKER_MESSAGE_BYTES)}
    if topic.compacted:
        # A worker reads its state whole when it starts, so old versions must go soon.
        return config | {"cleanup.policy": "compact", "segment.ms": str(_HOUR_MS // 6)}
    hours = settings.retention.raw_hours if topic in (Topic.TELEMETRY, Topic.FIGURES) else 7 * 24
    return config | {"retention.ms": str(round(hours * _HOUR_MS)), "segment.ms": str(_HOUR_MS)}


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
        self._admin: AdminClient | None = None
        try:
            self._producer = Producer(
                self._config
                | {
                    "enable.idempotence": True,  # and with it acks=all, and order across retries
                    "compression.type": "lz4",
                    "delivery.timeout.ms": round(_TIMEOUT_S * 1000),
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
        return _Member(consumer, name, refusal, on_assign, on_revoke)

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
                    consumer.get_watermark_offsets(TopicPartition(name, partition), _TIMEOUT_S)[1]
                    for partition in partitions
                )
        finally:
            consumer.close()

    def lags(self, readers: Sequence[Reader]) -> list[Lag]:
        def partitions(topic: Topic) -> list[tuple[str, int]]:
            return [(topic_name(self._kafka, topic), n) for n in range(self.partitions(topic))]

        groups = [(f"{self._kafka.prefix}.{one.group}", partitions(one.topic)) for one in readers]
        with self._translated():
            return measure_lags(self._administrator(), groups)

    def denied(self, operation: str, topics: list[str], groups: list[str]) -> list[str]:
        """Of these whole names, those on which this user may not Read, or Write."""
        with self._translated():
            return list(denied(self._administrator(), operation, topics, groups))

    def check(self) -> None:
        self.partitions(Topic.SCHEMAS)
        with self._translated():
            self._producer.list_topics(topic_name(self._kafka, Topic.SCHEMAS), timeout=2)

    def close(self) -> None:
        with suppress(KafkaException):  # whoever sent a message has had its error
            self._producer.flush(_TIMEOUT_S)

    def _administrator(self) -> AdminClient:
        with self._lock:
            if self._admin is None:
                self._admin = AdminClient(self._config)
            return self._admin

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
                creations = admin.create_topics(wanted, request_timeout=_TIMEOUT_S)
                for name, creation in creations.items():
                    error = creation.exception()
                    if error and is_denial(error.args[0]):  # a hidden topic looks missing
                        problem = denial(self._kafka, f"find or create {name}")
                        raise Unavailable(f"{problem}, and `rootward topics` creates the topics")
                    if error and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                        raise error
            deadline = time.monotonic() + _TIMEOUT_S
            while len(found) < len(Topic):  # brokers hear of a new topic a moment later
                if time.monotonic() > deadline:
                    raise KafkaException(KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART))
                time.sleep(0.05)
                found = self._existing()
        for state, source in _SAME_PARTITIONS.items():
            if found[state] != found[source]:
                raise BadInput(
                    f"{topic_name(self._kafka, state)} must have as many partitions as "
                    f"{topic_name(self._kafka, source)}; to change their number, start afresh "
                    "with another kafka.prefix"
                )
        return found

    def _existing(self) -> dict[Topic, int]:
        topics = self._producer.list_topics(timeout=_TIMEOUT_S).topics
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
            found.get(_SAME_PARTITIONS.get(topic, topic), usual),
            self._kafka.replication,
            config=_topic_config(topic, self._settings),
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


class _Member:
    def __init__(
        self,
        consumer: Consumer,
        topic: str,
        refusal: str,
        on_assign: Callable[[int], int | None],
        on_revoke: Callable[[int], None],
    ) -> None:
        self._consumer, self._topic, self._refusal = consumer, topic, refusal
        self._on_assign, self._on_revoke = on_assign, on_revoke
        self._unstarted: list[int] | None = None
        consumer.subscribe([topic], on_assign=self._assigned, on_revoke=self._revoked)

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Loading state may fail, which librdkafka's callback could not recover from. So the
        # partitions are taken up in `poll`, where a failure can simply be tried again.
        self._unstarted = [one.partition for one in partitions]
        consumer.assign([])

    def _revoked(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._unstarted = None
        for one in partitions:
            self._on_revoke(one.partition)

    def poll(self, timeout_s: float) -> list[Delivery]:
        if self._unstarted is not None:
            starts = {partition: self._on_assign(partition) for partition in self._unstarted}
            self._consumer.assign([self._position(*start) for start in starts.items()])
            self._unstarted = None
        deliveries: list[Delivery] = []
        record = self._consumer.poll(timeout_s)
        size = 0
        while record is not None:
            if error := record.error():
                reason = self._refusal if is_denial(error) else error.str()
                log.warning("reading %s: %s", self._topic, reason)
            else:
                payload = record.value() or b""
                deliveries.append(Delivery(record.partition() or 0, record.offset() or 0, payload))
                size += len(payload) + 16_000
            record = self._consumer.poll(0) if size < 8 * 2**20 else None
        return deliveries

    def _position(self, partition: int, offset: int | None) -> TopicPartition:
        if offset is None:
            return TopicPartition(self._topic, partition)
        return TopicPartition(self._topic, partition, offset)

    def commit(self, partition: int, next_offset: int) -> None:
        try:
            self._consumer.commit(
                offsets=[self._position(partition, next_offset)], asynchronous=False
            )
        except KafkaException as error:  # the next owner only reads a little again
            log.warning("committing %s: %s", self._topic, error.args[0].str())

    def holds(self, partition: int) -> bool:
        """The broker takes a commit only from a member of the group's present generation."""
        if partition not in (one.partition for one in self._consumer.assignment()):
            return False
        try:
            (last,) = self._consumer.committed([self._position(partition, None)], _TIMEOUT_S)
            again = self._position(partition, max(0, last.offset))
            self._consumer.commit(offsets=[again], asynchronous=False)
        except KafkaException:
            return False
        return True

    def close(self) -> None:
        self._consumer.close()
