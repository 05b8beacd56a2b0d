"""One worker's place in a Kafka consumer group."""

import logging
from collections.abc import Callable

from confluent_kafka import Consumer, KafkaException, TopicPartition

from rootward.adapters.bus import Delivery
from rootward.adapters.kafka_config import TIMEOUT_S
from rootward.adapters.kafka_denials import is_denial

log = logging.getLogger(__name__)


class Member:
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
            (last,) = self._consumer.committed([self._position(partition, None)], TIMEOUT_S)
            again = self._position(partition, max(0, last.offset))
            self._consumer.commit(offsets=[again], asynchronous=False)
        except KafkaException:
            return False
        return True

    def close(self) -> None:
        self._consumer.close()
