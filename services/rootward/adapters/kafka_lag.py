"""How far consumer groups are behind. It reads no message, and needs only the right to describe."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import sqrt
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from rootward.adapters.bus import Lag

_TIMEOUT_S = 5.0
_YOUNGEST_S, _OLDEST_S = 0.1, 30 * 86_400.0
_HALVINGS = 9  # of the range between them, on a log scale: an age is then right to 2%
_NO_LEADER_YET = (KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.LEADER_NOT_AVAILABLE)

Partition = tuple[str, int]


class LagMeter:
    """Keeps its clients between measurements. `onlooker` makes a consumer that does not join."""

    def __init__(self, config: dict[str, Any], onlooker: Callable[[str], Consumer]) -> None:
        self._config, self._onlooker = config, onlooker
        self._admin: AdminClient | None = None
        self._onlookers: dict[str, Consumer] = {}  # by the group whose commits they read
        self._lock = threading.Lock()

    def measure(self, groups: Sequence[tuple[str, list[Partition]]]) -> list[Lag]:
        """Raises KafkaException."""
        with self._lock:
            for name in {name for name, _ in groups} - self._onlookers.keys():
                self._onlookers[name] = self._onlooker(name)
            if self._admin is None:
                self._admin = AdminClient(self._config)
            try:
                return _lags(self._admin, [(self._onlookers[name], some) for name, some in groups])
            except KafkaException:
                self._admin = None  # after a broker's restart it keeps the old leaders for good
                raise

    def close(self) -> None:
        with self._lock:
            while self._onlookers:
                self._onlookers.popitem()[1].close()


def _lags(admin: AdminClient, groups: Sequence[tuple[Consumer, list[Partition]]]) -> list[Lag]:
    partitions = {one for _, some in groups for one in some}
    commits = [_commits(group, some) for group, some in groups]
    firsts = _offsets(admin, partitions, OffsetSpec.earliest())  # type: ignore[no-untyped-call]
    ends = _offsets(admin, partitions, OffsetSpec.latest())  # type: ignore[no-untyped-call]

    def lag(committed: Mapping[Partition, int]) -> Lag:
        # A commit may be of messages that have expired since, and is negative if there is none.
        starts = {at: max(offset, firsts[at]) for at, offset in committed.items()}
        waiting = {at: offset for at, offset in starts.items() if offset < ends[at]}
        messages = sum(ends[at] - offset for at, offset in waiting.items())
        return Lag(
            messages, _age_s(admin, waiting) if waiting else 0.0, max(committed.values()) >= 0
        )

    return list(map(lag, commits))


def _age_s(admin: AdminClient, waiting: Mapping[Partition, int]) -> float:
    """Of the oldest of these messages. A broker tells only which is the first since some time."""
    now_s, low_s, high_s = time.time(), _YOUNGEST_S, _OLDEST_S
    for _ in range(_HALVINGS):
        age_s = sqrt(low_s * high_s)
        since = _offsets(admin, waiting, OffsetSpec.for_timestamp(round((now_s - age_s) * 1000)))
        if all(0 <= since[at] <= offset for at, offset in waiting.items()):
            high_s = age_s
        else:
            low_s = age_s
    return sqrt(low_s * high_s)


def _offsets(
    admin: AdminClient, partitions: Iterable[Partition], which: OffsetSpec
) -> dict[Partition, int]:
    asked = {TopicPartition(*one): which for one in partitions}
    deadline = time.monotonic() + _TIMEOUT_S
    while True:
        answers = admin.list_offsets(asked, request_timeout=_TIMEOUT_S)
        try:
            return {(at.topic, at.partition): one.result().offset for at, one in answers.items()}
        except KafkaException as error:
            if error.args[0].code() not in _NO_LEADER_YET or time.monotonic() > deadline:
                raise
        time.sleep(0.1)


def _commits(group: Consumer, partitions: list[Partition]) -> dict[Partition, int]:
    """Not asked of the admin client, which aborts the process if the coordinator goes away.

    That is librdkafka's issue 4605.
    """
    while group.poll(0) is not None:  # its errors and log lines would pile up
        pass
    answers = group.committed([TopicPartition(*one) for one in partitions], _TIMEOUT_S)
    if error := next((one.error for one in answers if one.error), None):
        raise KafkaException(error)
    return {(one.topic, one.partition): one.offset for one in answers}
