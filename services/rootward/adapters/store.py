"""What a store does. tests/contracts/test_store.py holds every implementation to it."""

from typing import NamedTuple, Protocol

from rootward.events.incidents import Incident, Status
from rootward.events.telemetry import Batch, Log, Metrics, Spans

MAX_LIMIT = 10_000


class LogHits(NamedTuple):
    total: int  # exact, however many there are
    hits: list[Log]


class IncidentPage(NamedTuple):
    incidents: list[Incident]
    next_cursor: str | None  # None on the last page


class Store(Protocol):
    """Safe to share between threads. Every method may block, and raise Unavailable.

    A range of event time includes `since_ns` and excludes `until_ns`. A `limit` outside
    1 to MAX_LIMIT is BadInput. Data in a newer or foreign format is IncompatibleData.
    """

    def add(self, batch: Batch) -> None:
        """Returns once it is durable. A batch whose id is already stored changes nothing."""

    def refresh(self) -> None:
        """Makes all that was added readable now, instead of within about a second."""

    def trace(self, trace_id: str, stream: str | None = None) -> Spans:
        """Its spans, oldest first, duplicates once."""

    def spans(self, stream: str, since_ns: int, until_ns: int) -> Spans:
        """Those that ended in the range, oldest first, duplicates once."""

    def metrics(self, stream: str, since_ns: int, until_ns: int) -> Metrics:
        """The points in the range, oldest first, duplicates once."""

    def search_logs(
        self,
        text: str,
        *,
        stream: str | None = None,
        service: str | None = None,
        since_ns: int | None = None,
        until_ns: int | None = None,
        limit: int,
    ) -> LogHits:
        """Logs that hold every word of `text`, newest first. No character is query syntax."""

    def put_incident(self, incident: Incident) -> None:
        """Readable on return. Ignored if the same or a higher revision is stored."""

    def incident(self, id: str) -> Incident | None: ...

    def incidents(
        self,
        *,
        status: Status | None = None,
        stream: str | None = None,
        limit: int,
        cursor: str | None = None,
    ) -> IncidentPage:
        """Newest opened first. A cursor that no page gave is BadInput."""

    def expire(self, now_ns: int) -> None:
        """Deletes what arrived longer ago than its retention, but no unresolved incident."""

    def check(self) -> None:
        """Raises Unavailable if the store cannot be reached now."""

    def close(self) -> None: ...
