"""Keeps a worker that was stalled, and has been replaced, from acting before it hears of that."""

import time
from math import inf

from rootward.adapters.bus import Subscription

# Well under the shortest session timeout, before which nobody else is given the partition.
_LASTS_S = 2.0


class Lapsed(Exception):
    """The partition may be another's by now."""


class Lease:
    def __init__(self, member: Subscription, partition: int) -> None:
        self._member, self._partition, self._until_s = member, partition, -inf

    def check(self) -> None:
        """Raises Lapsed."""
        if (now_s := time.monotonic()) >= self._until_s:
            if not self._member.holds(self._partition):
                raise Lapsed
            self._until_s = now_s + _LASTS_S
