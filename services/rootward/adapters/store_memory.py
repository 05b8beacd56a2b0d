"""Incidents and all that is remembered about them: the half of Store that every store shares."""

from collections.abc import Collection

from rootward.adapters.store import MAX_LIMIT, IncidentPage
from rootward.adapters.store_on_call import ShelvedOnCall
from rootward.adapters.store_records import (
    Cutoffs,
    check_limit,
    decode,
    page_of,
    position_of,
    time_range,
)
from rootward.adapters.store_shelves import Order, Query, Shelf
from rootward.events.cluster import Change
from rootward.events.contexts import Context
from rootward.events.incidents import Incident, Status
from rootward.events.inquiries import Question
from rootward.events.memory import Feedback, LogSummary, ModelCall, Task, TaskStatus
from rootward.events.plumbing import Searchable
from rootward.events.probes import ProbeResult
from rootward.events.repairs import AuditEntry

_OF_AN_INCIDENT = (
    *(Shelf.TASKS, Shelf.MODEL_CALLS, Shelf.LOG_SUMMARIES, Shelf.FEEDBACK),
    *(Shelf.AUDIT, Shelf.QUESTIONS, Shelf.SURROUNDINGS),
)
_OWNERS_AT_ONCE = 1000


class ShelvedMemory(ShelvedOnCall):
    """Store documents these methods."""

    def put_incident(self, incident: Incident) -> None:
        self._put_questions(incident)  # first, so that a stored incident is always found by them
        self._put(
            Shelf.INCIDENTS,
            incident.id,
            incident,
            incident.id,
            incident.opened_ns,
            revision=incident.revision,
            stream=incident.stream,
            status=incident.status.value,
            created_ns=self._created_ns(incident),
        )

    def _put_questions(self, incident: Incident) -> None:
        known = self.incident(incident.id) if incident.questions else None
        for id, text in incident.questions.items():
            if not (known and id in known.questions):
                time_ns = incident.updated_ns
                question = Question(incident.stream, id, time_ns, text)
                self._put(Shelf.QUESTIONS, id, question, incident.id, time_ns, revision=time_ns)

    def incident_answering(self, question_id: str) -> Incident | None:
        entry = self._shelves.get(Shelf.QUESTIONS, question_id)
        found = self.incident(entry.owner) if entry else None
        return found if found and question_id in found.questions else None

    def _created_ns(self, incident: Incident) -> int:
        known = self._shelves.get(Shelf.INCIDENTS, incident.id)
        return known.created_ns if known else self._now_ns()

    def incident(self, id: str) -> Incident | None:
        found: Incident | None = self._get(Shelf.INCIDENTS, id)
        return found

    def incidents(
        self,
        *,
        status: Status | None = None,
        stream: str | None = None,
        limit: int,
        cursor: str | None = None,
    ) -> IncidentPage:
        check_limit(limit)
        query = Query.of(Shelf.INCIDENTS, status=status, stream=stream)
        after = None if cursor is None else position_of(cursor)
        entries = self._shelves.find(query, Order.NEWEST, limit + 1, after)
        return page_of([entry.payload for entry in entries], limit)

    def incidents_before(self, incident: Incident, limit: int) -> list[Incident]:
        check_limit(limit)
        # Streams share no clock, so between them only the order of arrival says which came first.
        until_ns = self._created_ns(incident) + 1
        judged = self._shelves.find(Query.of(Shelf.FEEDBACK), Order.NEWEST, limit)
        payloads = {}
        for ids in (None, [entry.id for entry in judged]):
            query = Query.of(Shelf.INCIDENTS, id=ids).before(created_ns=until_ns)
            for entry in self._shelves.find(query, Order.LAST_CREATED, limit + 1):
                payloads[entry.id] = entry.payload
        return [
            other
            for other in map(decode, payloads.values())
            if other.stream != incident.stream or other.opened_ns < incident.opened_ns
            if other.id != incident.id
        ]

    def put_audit_entry(self, entry: AuditEntry) -> None:
        # Ids order the entries of one moment.
        id = f"{entry.incident_id} {entry.plan_id} {entry.number:019d}"
        self._put(Shelf.AUDIT, id, entry, entry.incident_id, entry.time_ns, stream=entry.stream)

    def audit(self, incident_id: str | None = None, *, limit: int = MAX_LIMIT) -> list[AuditEntry]:
        return self._find(Query.of(Shelf.AUDIT, owner=incident_id), Order.NEWEST, limit)[::-1]

    def put_context(self, context: Context) -> None:
        self._put(
            Shelf.CONTEXTS,
            f"{context.stream} {context.id}",
            context,
            context.service,
            context.from_ns,
            revision=context.received_ns,
            stream=context.stream,
            last_ns=max(context.from_ns, context.to_ns - 1),
            received_ns=context.received_ns,
        )

    def contexts(
        self,
        stream: str | None,
        since_ns: int | None,
        until_ns: int | None,
        services: Collection[str] | None = None,
        *,
        limit: int = MAX_LIMIT,
    ) -> list[Context]:
        since_ns, until_ns = time_range(since_ns, until_ns)
        query = Query.of(Shelf.CONTEXTS, stream=stream, owner=services)
        overlapping = query.since(last_ns=since_ns).before(first_ns=until_ns)
        return self._find(overlapping, Order.NEWEST, limit)[::-1]

    def put_task(self, task: Task) -> None:
        self._put(
            Shelf.TASKS,
            f"{task.incident_id} {task.id}",
            task,
            task.incident_id,
            task.updated_ns,
            revision=task.revision,
            status=task.status.value,
            priority=task.priority,
        )

    def tasks(
        self,
        incident_id: str | None = None,
        status: TaskStatus | None = None,
        *,
        limit: int = MAX_LIMIT,
    ) -> list[Task]:
        query = Query.of(Shelf.TASKS, owner=incident_id, status=status)
        return self._find(query, Order.MOST_URGENT, limit)

    def put_change(self, change: Change) -> None:
        owner = change.object.namespace
        self._put(Shelf.CHANGES, change.id, change, owner, change.time_ns, stream=change.stream)

    def changes(
        self,
        since_ns: int | None,
        until_ns: int | None,
        namespace: str | None = None,
        *,
        limit: int = MAX_LIMIT,
    ) -> list[Change]:
        since_ns, until_ns = time_range(since_ns, until_ns)
        query = Query.of(Shelf.CHANGES, owner=namespace)
        within = query.since(first_ns=since_ns).before(first_ns=until_ns)
        return self._find(within, Order.NEWEST, limit)

    def put_searchable(self, mark: Searchable) -> None:
        id, through_ns = f"{mark.stream} {mark.partition}", mark.through_ns
        self._put(Shelf.SEARCHABLE, id, mark, "", through_ns, revision=through_ns)

    def searchable_ns(self, stream: str) -> int:
        marks: list[Searchable] = []
        while len(marks) < max((mark.partitions for mark in marks), default=1):
            if (found := self._get(Shelf.SEARCHABLE, f"{stream} {len(marks)}")) is None:
                return 0
            marks.append(found)
        return min(mark.through_ns for mark in marks)

    def put_probe_result(self, result: ProbeResult) -> None:
        id = f"{result.stream} {result.id}"
        self._put(Shelf.PROBES, id, result, result.incident_id, result.time_ns)

    def probe_result(self, stream: str, id: str) -> ProbeResult | None:
        found: ProbeResult | None = self._get(Shelf.PROBES, f"{stream} {id}")
        return found

    def probe_results(
        self, incident_id: str | None = None, *, limit: int = MAX_LIMIT
    ) -> list[ProbeResult]:
        return self._find(Query.of(Shelf.PROBES, owner=incident_id), Order.NEWEST, limit)

    def put_model_call(self, call: ModelCall) -> None:
        self._put(Shelf.MODEL_CALLS, call.id, call, call.incident_id, call.time_ns)

    def model_calls(
        self, incident_id: str | None = None, *, limit: int = MAX_LIMIT
    ) -> list[ModelCall]:
        return self._find(Query.of(Shelf.MODEL_CALLS, owner=incident_id), Order.NEWEST, limit)

    def _put_latest(self, shelf: Shelf, record: LogSummary | Feedback) -> None:
        id, time_ns = record.incident_id, record.time_ns
        self._put(shelf, id, record, id, time_ns, revision=time_ns)

    def put_log_summary(self, summary: LogSummary) -> None:
        self._put_latest(Shelf.LOG_SUMMARIES, summary)

    def log_summary(self, incident_id: str) -> LogSummary | None:
        found: LogSummary | None = self._get(Shelf.LOG_SUMMARIES, incident_id)
        return found

    def put_feedback(self, feedback: Feedback) -> None:
        self._put_latest(Shelf.FEEDBACK, feedback)

    def feedback(self, incident_id: str) -> Feedback | None:
        found: Feedback | None = self._get(Shelf.FEEDBACK, incident_id)
        return found

    def feedback_on(self, incident_ids: Collection[str]) -> dict[str, Feedback]:
        found = self._find(Query.of(Shelf.FEEDBACK, id=incident_ids), Order.NEWEST, MAX_LIMIT)
        return {feedback.incident_id: feedback for feedback in found}

    def _expire_memory(self, cutoffs: Cutoffs) -> None:
        finished = [TaskStatus.DONE, TaskStatus.FAILED]
        for query, cutoff_ns in (
            (Query.of(Shelf.PROBES), cutoffs.telemetry_ns),
            (Query.of(Shelf.SEARCHABLE), cutoffs.telemetry_ns),
            (Query.of(Shelf.CONTEXTS), cutoffs.contexts_ns),
            (Query.of(Shelf.CHANGES), cutoffs.contexts_ns),
            (Query.of(Shelf.GRAPHS), cutoffs.contexts_ns),
            (Query.of(Shelf.SILENCES).before(last_ns=cutoffs.contexts_ns), cutoffs.contexts_ns),
            (Query.of(Shelf.TASKS, status=finished), cutoffs.contexts_ns),
            (Query.of(Shelf.INCIDENTS, status=Status.RESOLVED), cutoffs.incidents_ns),
        ):
            self._shelves.delete(query.before(received_ns=cutoff_ns))
        # The age matters too: a record may be stored a moment before its incident is.
        old = {"received_ns": cutoffs.incidents_ns}
        for shelf in _OF_AN_INCIDENT:
            owners = self._shelves.owners(Query.of(shelf).before(**old))
            gone = [id for id in owners if not self._shelves.get(Shelf.INCIDENTS, id)]
            for start in range(0, len(gone), _OWNERS_AT_ONCE):
                some = gone[start : start + _OWNERS_AT_ONCE]
                self._shelves.delete(Query.of(shelf, owner=some).before(**old))
