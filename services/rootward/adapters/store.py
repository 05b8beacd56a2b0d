"""What a store does. tests/contracts/test_store.py holds every implementation to it."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from rootward.events.cluster import Change
from rootward.events.contexts import Context
from rootward.events.figures import ServiceGraph
from rootward.events.incidents import Incident, Status
from rootward.events.memory import Feedback, LogSummary, ModelCall, Task, TaskStatus
from rootward.events.plumbing import Searchable
from rootward.events.probes import ProbeResult
from rootward.events.repairs import AuditEntry
from rootward.events.silences import Silence
from rootward.events.telemetry import Batch, Log, Metrics, Spans

MAX_LIMIT = 10_000


class LogHits(NamedTuple):
    total: int  # exact, however many there are
    hits: list[Log]
    streams: list[str]  # of each hit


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

    def put_searchable(self, mark: Searchable) -> None:
        """Readable on return. Ignored unless it is further than its partition's last."""

    def searchable_ns(self, stream: str) -> int:
        """The least of its partitions' marks, and 0 until each has one."""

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
        """Logs with every word of `text` in header or body, newest first. Nothing is syntax."""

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

    def incidents_before(self, incident: Incident, limit: int) -> list[Incident]:
        """About the last `limit` of any stream that came before it, and as many with feedback."""

    def incident_answering(self, question_id: str) -> Incident | None:
        """The one that has this id among its `questions`."""

    def put_audit_entry(self, entry: AuditEntry) -> None:
        """Readable on return. An entry that is stored is never changed."""

    def audit(self, incident_id: str | None = None, *, limit: int = MAX_LIMIT) -> list[AuditEntry]:
        """Oldest first. Beyond `limit` the oldest are left out."""

    def put_context(self, context: Context) -> None:
        """Readable like telemetry. Of those with one stream and id, the last received is kept."""

    def contexts(
        self,
        stream: str | None,
        since_ns: int | None,
        until_ns: int | None,
        services: Collection[str] | None = None,
        *,
        limit: int = MAX_LIMIT,
    ) -> list[Context]:
        """Those that overlap the range, oldest first. Beyond `limit` the oldest are left out."""

    def put_task(self, task: Task) -> None:
        """Readable on return. Ignored if the same or a higher revision is stored."""

    def tasks(
        self,
        incident_id: str | None = None,
        status: TaskStatus | None = None,
        *,
        limit: int = MAX_LIMIT,
    ) -> list[Task]:
        """Highest priority first, then the one that has waited longest."""

    def put_change(self, change: Change) -> None:
        """Readable on return. It is kept as long as a context."""

    def changes(
        self,
        since_ns: int | None,
        until_ns: int | None,
        namespace: str | None = None,
        *,
        limit: int = MAX_LIMIT,
    ) -> list[Change]:
        """Newest first."""

    def put_probe_result(self, result: ProbeResult) -> None:
        """Readable on return. The first with its id is kept, for as long as telemetry."""

    def probe_result(self, stream: str, id: str) -> ProbeResult | None: ...

    def probe_results(
        self, incident_id: str | None = None, *, limit: int = MAX_LIMIT
    ) -> list[ProbeResult]:
        """Newest first."""

    def put_model_call(self, call: ModelCall) -> None:
        """Readable on return. A call that is stored is never changed."""

    def model_calls(
        self, incident_id: str | None = None, *, limit: int = MAX_LIMIT
    ) -> list[ModelCall]:
        """Newest first."""

    def put_log_summary(self, summary: LogSummary) -> None:
        """Readable on return. Ignored unless it is later than its incident's last."""

    def log_summary(self, incident_id: str) -> LogSummary | None: ...

    def put_feedback(self, feedback: Feedback) -> None:
        """Readable on return. Ignored unless it is later than its incident's last."""

    def feedback(self, incident_id: str) -> Feedback | None: ...

    def feedback_on(self, incident_ids: Collection[str]) -> dict[str, Feedback]:
        """By incident, for those that have any."""

    def put_graph(self, graph: ServiceGraph) -> None:
        """Readable on return. Ignored if the same or a higher revision is stored."""

    def graph(self, stream: str) -> ServiceGraph | None:
        """The latest whole one. It is kept as long as a context."""

    def graph_around(self, incident_id: str) -> ServiceGraph | None:
        """It is kept as long as the incident."""

    def put_silence(self, silence: Silence) -> None:
        """Readable on return. Ignored unless it is later than the last with its id."""

    def silence(self, id: str) -> Silence | None:
        """After its end, it is kept as long as a context."""

    def silences(self, time_ns: int) -> list[Silence]:
        """Those that have not ended by then, newest first."""

    def expire(self, now_ns: int) -> None:
        """Deletes what arrived longer ago than its retention, but no unresolved incident.

        An incident's audit, feedback, summary, model calls and unfinished tasks stay while it does.
        """

    def check(self) -> None:
        """Raises Unavailable if the store cannot be reached now."""

    def close(self) -> None: ...
