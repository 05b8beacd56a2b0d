"""Writes telemetry and incidents to the store, and has it delete what has expired."""

from collections import Counter
from collections.abc import Callable

from rootward.adapters.store import Store
from rootward.events.handler import Handler
from rootward.events.incidents import Incident
from rootward.events.telemetry import Batch, Watermark
from rootward.times import SECOND

EXPIRE_EVERY_NS = 300 * SECOND


class Indexer(Handler):
    """It needs no saved state: the store ignores what it already has."""

    def __init__(self, store: Store, now_ns: Callable[[], int]) -> None:
        self.counts = Counter()
        self._store = store
        self._now_ns = now_ns
        self._expired_ns: int | None = None

    def handle(self, event: object, offset: int = 0) -> list[object]:
        """Blocks until the event is durable. After Unavailable, hand it the same event again."""
        match event:
            case Batch():
                self._store.add(event)
            case Incident():
                self._store.put_incident(event)
            case Watermark():  # they keep coming when nothing else does
                self._expire_if_due()
        return []

    def _expire_if_due(self) -> None:
        now_ns = self._now_ns()
        # abs: a clock that was set back must not put off expiry until it has caught up.
        if self._expired_ns is None or abs(now_ns - self._expired_ns) >= EXPIRE_EVERY_NS:
            self._store.expire(now_ns)
            self._expired_ns = now_ns
