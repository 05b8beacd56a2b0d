"""What a service is to a runtime: events in, events out, and state that can be saved."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol


class Sealed:
    """Marks a record of state that is replaced, never changed, and so is encoded only once."""


Publish = Callable[[Sequence[object]], None]


class Handler(Protocol):
    """Owns one partition. Given the same events it gives the same events.

    Only one that writes to a store may block, or raise Unavailable to be given the event again.
    """

    # Running totals of what was left out or otherwise deserves a metric.
    counts: Counter[str]

    def handle(self, event: object, offset: int) -> Sequence[object]: ...

    def state(self) -> Mapping[str, object]:
        """The records that `restore` needs, by key."""
        return {}

    def restore(self, state: Mapping[str, object]) -> None:
        """Before the first event: what `state` gave at the last checkpoint."""
        return

    def oldest_buffered(self) -> int | None:
        """The offset of the oldest event that is held in memory but is not part of `state`."""
        return None

    def rebuffer(self, event: object, offset: int) -> None:
        """After `restore`: an event from `oldest_buffered` on, which was handled before."""
        return
