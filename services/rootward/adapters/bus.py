"""What a bus does. tests/contracts/test_bus.py holds every implementation to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from rootward.events.topics import Topic

MAX_MESSAGE_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Message:
    """On a compacted topic a later message replaces an earlier one with its key."""

    topic: Topic
    partition: int
    payload: bytes | None  # None deletes the key
    key: str = ""
    is_urgent: bool = False  # then no backlog is a reason to refuse it


@dataclass(frozen=True)
class Delivery:
    partition: int
    offset: int
    payload: bytes


class Reader(NamedTuple):
    group: str
    topic: Topic


class Lag(NamedTuple):
    """The messages that a group has not committed, and the age of the oldest."""

    messages: int
    seconds: float
    has_run: bool  # if not, it is behind by all that the topic holds


class Subscription(Protocol):
    """One member of a group. Use it from one thread."""

    def poll(self, timeout_s: float) -> list[Delivery]:
        """The next messages, in order within each partition. Blocks only if there are none."""

    def commit(self, partition: int, next_offset: int) -> None:
        """The group needs nothing before `next_offset` again."""

    def holds(self, partition: int) -> bool:
        """Whether the bus confirms it now. A member that was stalled learns of a loss late."""

    def close(self) -> None: ...


class Bus(Protocol):
    """Safe to share between threads. Every method may block, and raise Unavailable."""

    def partitions(self, topic: Topic) -> int: ...

    def send(self, messages: Sequence[Message]) -> None:
        """Returns once all are durable, in order. After Unavailable, some may have been sent."""

    def subscribe(
        self,
        group: str,
        topic: Topic,
        on_assign: Callable[[int], int | None],
        on_revoke: Callable[[int], None],
    ) -> Subscription:
        """Both callbacks run inside `poll`, with a partition's number.

        `on_assign` returns the offset to start at, or None for the group's last commit.
        """

    def latest(self, topic: Topic, partition: int) -> dict[str, bytes]:
        """The current payload of each key of a compacted topic."""

    def lags(self, readers: Sequence[Reader]) -> list[Lag]:
        """Of each, over all partitions. It disturbs none of them."""

    def check(self) -> None:
        """Raises Unavailable if messages could not be sent now."""

    def close(self) -> None: ...
