"""Writes every layer of memory to the store, and has it delete what has expired."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from rootward.adapters.store import Store
from rootward.adapters.store_figures import add_figures
from rootward.errors import Unavailable
from rootward.events.cluster import Change
from rootward.events.contexts import Context
from rootward.events.figures import Figures, ServiceGraph
from rootward.events.handler import Handler
from rootward.events.incidents import Incident
from rootward.events.memory import Feedback, LogSummary, ModelCall, Task
from rootward.events.probes import ProbeResult
from rootward.events.repairs import AuditEntry
from rootward.events.silences import Silence
from rootward.events.telemetry import Batch, Watermark
from rootward.indexer.marks import Marks
from rootward.times import SECOND

log = logging.getLogger(__name__)

EXPIRE_EVERY_NS = 300 * SECOND


def keep_expiring(store: Store, now_ns: Callable[[], int], stops: Callable[[float], bool]) -> None:
    """For a thread. Between replays, a cluster with no gateway sends the indexer no event at all.

    `stops` waits for so many seconds, and says whether to stop.
    """
    while not stops(EXPIRE_EVERY_NS / SECOND):
        try:
            store.expire(now_ns())
        except Unavailable as error:
            log.warning("nothing was expired: %s", error)


class Indexer(Handler):
    """It needs no saved state: the store ignores what it already has."""

    def __init__(self, store: Store, now_ns: Callable[[], int], marks: Marks | None = None) -> None:
        self.counts = Counter()
        self._store = store
        self._now_ns = now_ns
        self._marks = marks
        self._expired_ns: int | None = None

    def handle(self, event: object, offset: int = 0) -> list[object]:
        """Blocks until the event is durable. After Unavailable, hand it the same event again."""
        match event:
            case Batch() | Watermark():
                self._take_telemetry(event)
            case Context():
                self._store.put_context(event)
            case Incident():
                self._store.put_incident(event)
            case Change():
                self._store.put_change(event)
            case Task():
                self._store.put_task(event)
            case ModelCall():
                self._store.put_model_call(event)
            case LogSummary():
                self._store.put_log_summary(event)
            case AuditEntry():
                self._store.put_audit_entry(event)
            case Feedback():
                self._store.put_feedback(event)
            case ProbeResult():
                # Objects are for the asker alone: they cannot be redacted and stay comparable.
                steps = [replace(step, objects=[]) for step in event.steps]
                self._store.put_probe_result(replace(event, steps=steps))
            case _:
                self._take_other(event)
        return []

    def _take_other(self, event: object) -> None:
        match event:
            case Silence():
                self._store.put_silence(event)
            case Figures():
                add_figures(self._store, event, self._now_ns())
            case ServiceGraph():
                if not event.incident_id:
                    self._store.refresh()  # it vouches for the figures before it
                self._store.put_graph(event)

    def _take_telemetry(self, event: Batch | Watermark) -> None:
        # Before the write, which a disk full of expired data would refuse for ever.
        self._expire_if_due()
        if isinstance(event, Batch):
            self._store.add(event)
        if self._marks:
            self._marks.passed(event)

    def _expire_if_due(self) -> None:
        now_ns = self._now_ns()
        # abs: a clock that was set back must not put off expiry until it has caught up.
        if self._expired_ns is None or abs(now_ns - self._expired_ns) >= EXPIRE_EVERY_NS:
            self._store.expire(now_ns)
            self._expired_ns = now_ns
