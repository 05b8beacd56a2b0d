"""Has a model summarise each incident's logs, by working off tasks in the store's queue.

A task waits until its incident has findings that were not summarised yet, runs, and queues a
successor for the findings that are still to come. Tasks are published and then read back from the
store, and each step waits for that. The audit records travel the same way in the same order, so a
task that shows as running proves that the store knows all that the incident has spent.
"""

import logging
from collections.abc import Callable
from dataclasses import replace

from rootward.adapters.incident_logs import contexts_of
from rootward.adapters.llm import Model, NoReply, OverBudget
from rootward.adapters.store import Store
from rootward.analysis.faithfulness import Outcome
from rootward.analysis.redaction import redact
from rootward.compressor.narrator_prompt import Brief, brief_of
from rootward.errors import Unavailable
from rootward.events.handler import Publish
from rootward.events.incidents import Incident
from rootward.events.memory import LogSummary, ModelCall, Task, TaskStatus
from rootward.settings.model import Settings
from rootward.times import SECOND, nanoseconds

log = logging.getLogger(__name__)

KIND, CALLER = "summarise", "narrator"
_TASKS_IN_A_ROW = 3
_SUCCESSOR_WAITS_NS = 15 * SECOND
_LONGEST_BETWEEN_LOOKS_NS = 15 * SECOND
_REMEMBERED_TASKS = 10_000


class Narrator:
    """Only one may work at a time. Its methods block; after Unavailable, call them again."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        model: Model,
        publish: Publish,
        now_ns: Callable[[], int],
    ) -> None:
        self._settings, self._store, self._model = settings, store, model
        self._publish, self._now_ns = publish, now_ns
        # By then the context that was open at the incident's last change has been stored.
        self._patience_ns = nanoseconds(
            settings.compressor.context_s + settings.windows.lateness_s + 60
        )
        self._sent: dict[str, Task] = {}  # the store may not show these yet
        self._next_look_ns: dict[str, int] = {}

    def notice(self, incident: Incident) -> None:
        """Queues a task, or lets the one that is queued wait for longer."""
        id = f"{incident.id}-{KIND}-{incident.revision}"
        tasks = self._tasks_of(incident.id)
        if queued := [one for one in tasks if one.status is TaskStatus.QUEUED]:
            self._send(self._moved(queued[0], TaskStatus.QUEUED))
        elif all(one.id != id for one in tasks):
            status, now_ns = TaskStatus.QUEUED, self._now_ns()
            self._send(Task(incident.stream, id, incident.id, 1, KIND, status, now_ns))

    def work(self) -> None:
        """Runs one task, or else looks at the queued ones until one has something to summarise."""
        if running := self._stored(TaskStatus.RUNNING):
            task = running[0]
            self._guarded(self._run if task == self._sent.get(task.id) else self._write_off, task)
            return
        queued = self._stored(TaskStatus.QUEUED)
        self._next_look_ns = {one.id: self._next_look_ns.get(one.id, 0) for one in queued}
        for task in filter(self._is_due, queued):
            self._guarded(self._look, task)
            if self._sent.get(task.id, task).status is TaskStatus.RUNNING:
                return

    def _guarded(self, step: Callable[[Task], None], task: Task) -> None:
        try:
            step(task)
        except Unavailable:
            raise
        except Exception as error:  # a summary is not worth the process that it runs in
            log.exception("could not summarise the logs of %s", task.incident_id)
            self._send(self._moved(task, TaskStatus.FAILED, redact(repr(error))[:500]))

    def _is_due(self, task: Task) -> bool:
        """Looks grow rarer. The last task of a row has only one, so as to see all there is."""
        now_ns, waited_ns = self._now_ns(), self._waited_ns(task)
        first_ns = _SUCCESSOR_WAITS_NS if task.after else 0
        if len(task.after) + 1 == _TASKS_IN_A_ROW:
            first_ns = self._patience_ns
        if waited_ns < first_ns or now_ns < self._next_look_ns[task.id]:
            return False
        self._next_look_ns[task.id] = now_ns + min(waited_ns + SECOND, _LONGEST_BETWEEN_LOOKS_NS)
        return True

    def _look(self, task: Task) -> None:
        last_look = self._waited_ns(task) >= self._patience_ns
        brief = self._brief(task, even_if_early=last_look)
        earlier = (one.result for one in self._tasks_of(task.incident_id))
        if brief and not any(brief.label in result for result in earlier):
            cost = self._model.greatest_cost(brief.messages())
            self._send(replace(self._moved(task, TaskStatus.RUNNING), cost=cost))
        elif last_look:
            result = "the findings have not changed" if brief else "the incident has no logs"
            self._send(self._moved(task, TaskStatus.DONE, result))

    def _run(self, task: Task) -> None:
        if not (brief := self._brief(task, even_if_early=True)):
            self._send(self._moved(task, TaskStatus.DONE, "the incident has no logs"))
            return
        try:
            reply = self._model.ask(CALLER, task.incident_id, brief.messages(), brief.hosts)
        except OverBudget as error:
            self._send(self._moved(task, TaskStatus.FAILED, str(error)))
            return
        except NoReply as error:
            log.warning("no summary of %s: %s", task.incident_id, error)
            self._finish(task, TaskStatus.FAILED, str(error))
            return
        outcome, text, reason = brief.judge(reply)
        result = f"{outcome}: {reason} {brief.label}"
        if outcome is Outcome.DISCARDED:
            self._finish(task, TaskStatus.FAILED, result)
        else:
            model = self._settings.llm.model
            self._publish([LogSummary(task.stream, task.incident_id, self._now_ns(), model, text)])
            self._finish(task, TaskStatus.DONE, result)

    def _write_off(self, task: Task) -> None:
        """Its process died. A call that left no record is charged as if it had been made."""
        reason = "Rootward ended while this was under way"
        if all(one.time_ns < task.updated_ns for one in self._store.model_calls(task.incident_id)):
            about = task.id, task.incident_id, CALLER, self._settings.llm.model, task.updated_ns
            self._publish([ModelCall(*about, 0.0, "", "", int(task.cost), 0, reason)])
        self._finish(task, TaskStatus.FAILED, reason)

    def _finish(self, task: Task, status: TaskStatus, result: str) -> None:
        row = [*task.after, task.id]
        statuses = {one.status for one in self._tasks_of(task.incident_id)}
        successors = []
        if len(row) < _TASKS_IN_A_ROW and TaskStatus.QUEUED not in statuses:
            id, queued = f"{row[0]}.{len(row) + 1}", self._moved(task, TaskStatus.QUEUED)
            successors.append(replace(queued, id=id, revision=1, after=row, cost=0.0))
        self._send(self._moved(task, status, result), *successors)

    def _brief(self, task: Task, even_if_early: bool) -> Brief | None:
        incident = self._store.incident(task.incident_id)
        if incident is None or not (contexts := contexts_of(self._store, incident)):
            return None
        if not even_if_early and all(one.to_ns <= incident.began_ns for one in contexts):
            return None  # only the calm before it has been stored so far
        return brief_of(contexts, self._settings.compressor.max_tokens)

    def _waited_ns(self, task: Task) -> int:
        return abs(self._now_ns() - task.updated_ns)  # the clock may have been set back

    def _moved(self, task: Task, status: TaskStatus, result: str = "") -> Task:
        revision, now_ns = task.revision + 1, self._now_ns()
        return replace(task, revision=revision, status=status, updated_ns=now_ns, result=result)

    def _send(self, *tasks: Task) -> None:
        self._publish(tasks)
        self._sent |= {task.id: task for task in tasks}
        while len(self._sent) > _REMEMBERED_TASKS:
            del self._sent[next(iter(self._sent))]

    def _stored(self, status: TaskStatus) -> list[Task]:
        """Without those whose last change is still on its way to the store."""
        tasks = (one for one in self._store.tasks(status=status) if one.kind == KIND)
        return [one for one in tasks if self._sent.get(one.id, one).revision <= one.revision]

    def _tasks_of(self, incident_id: str) -> list[Task]:
        sent = (one for one in self._sent.values() if one.incident_id == incident_id)
        stored = (one for one in self._store.tasks(incident_id) if one.kind == KIND)
        by_revision = sorted([*sent, *stored], key=lambda one: one.revision)
        return list({one.id: one for one in by_revision}.values())
