"""Keeps one incident's task graph: sends probes and consultations, and takes their answers."""

from dataclasses import replace

from rootward.analysis.topology import CallGraph
from rootward.events.incidents import Evidence
from rootward.events.inquiries import Advice, Consultation, Option
from rootward.events.memory import Task, TaskStatus
from rootward.events.probes import Asker, HttpGet, Outcome, ProbeOffer, ProbeRequest, ProbeResult
from rootward.observer import wording
from rootward.observer.agent import tasks
from rootward.observer.agent.choice import probe_reward
from rootward.observer.agent.clues import clues_in
from rootward.observer.agent.state import Job
from rootward.observer.state import Case
from rootward.settings.agent import AgentSettings
from rootward.times import nanoseconds

_MOST_JOBS = 60
_MOST_SERVICES = 40
_MOST_FACTS = 12
_RESULT = 300


class Investigation:
    """What it has to send is appended to `out`."""

    def __init__(self, case: Case, now_ns: int, settings: AgentSettings, out: list[object]) -> None:
        self._case, self._work, self._now_ns = case, case.work, now_ns
        self._settings, self._out = settings, out

    def add(self, *jobs: Job) -> None:
        for job in jobs:
            if job.task.id not in self._work.jobs and len(self._work.jobs) < _MOST_JOBS:
                self._work.jobs[job.task.id] = job
                self.mark(job.task.id, job.task.status)

    def mark(self, id: str, status: TaskStatus, result: str = "") -> None:
        if job := self._work.jobs.get(id):
            job.task = replace(
                job.task,
                revision=job.task.revision + 1,
                status=status,
                updated_ns=self._now_ns,
                result=result[:_RESULT],
            )
            self._out.append(job.task)

    def drop_the_rest(self, why: str) -> None:
        for job in self._work.jobs.values():
            if job.task.status is TaskStatus.QUEUED or job.task.id == self._work.waiting_on:
                self.mark(job.task.id, TaskStatus.DONE, why)
        self._work.waiting_on = ""

    def is_waiting(self) -> bool:
        work = self._work
        if work.waiting_on and self._now_ns >= work.wait_until_ns:
            self.mark(work.waiting_on, TaskStatus.FAILED, "no answer came in time")
            work.waiting_on = ""
        return bool(work.waiting_on)

    def best_probe(self) -> tuple[float, Job] | None:
        """Of those whose turn has come, with its expected reward."""
        jobs, confidence = self._work.jobs, tasks.confidence_in(self._case)
        queued = {id for id, job in jobs.items() if job.task.status is TaskStatus.QUEUED}
        tried = {type(job.tool) for id, job in jobs.items() if id not in queued}
        rewarded = [
            (probe_reward(job, confidence, type(job.tool) not in tried, self._settings), job)
            for id, job in jobs.items()
            if job.tool and id in queued and not queued.intersection(job.task.after)
        ]
        return max(rewarded, key=lambda pair: (pair[0], pair[1].task.priority), default=None)

    def probe(self, job: Job) -> None:
        assert job.tool is not None
        incident = self._case.incident
        id = self._begin(job.task, self._settings.probe_wait_s)
        self._out.append(
            ProbeRequest(incident.stream, id, incident.id, Asker.OBSERVER, self._now_ns, [job.tool])
        )

    def take_result(self, result: ProbeResult, graph: CallGraph) -> None:
        if not (job := self._end(result.id)):
            return
        for step in result.steps[:1]:
            is_answer = step.outcome in (Outcome.OK, Outcome.PARTIAL)
            self.mark(job.task.id, TaskStatus.DONE if is_answer else TaskStatus.FAILED, step.text)
            for clue in clues_in(step, self._case, self._now_ns):
                if clue.service in graph.topology.services:
                    self._work.clues[clue.key] = clue
            if isinstance(job.tool, HttpGet) and step.outcome is not Outcome.REFUSED:
                said = f"answers {step.status}" if step.status else f"fails: {step.text[:_RESULT]}"
                self._work.notes[job.service] = [Evidence("probes", f"{step.title} {said}")]

    def may_consult(self) -> bool:
        return tasks.CONSULT not in self._work.jobs

    def consult(self, options: list[Option], reach: ProbeOffer | None, graph: CallGraph) -> None:
        case, incident = self._case, self._case.incident
        task = tasks.new_task(case, tasks.CONSULT, tasks.CONSULT, self._now_ns)
        self._work.jobs[task.id] = Job(replace(task, cost=1.0, after=list(self._work.jobs)))
        facts = [e.text for cause in incident.causes for e in cause.evidence[:3]]
        facts += [f"{wording.alert_title(one)} (an alert)" for one in incident.alerts]
        near = sorted(case.involved | {one.service for one in case.alerts.values()})
        known = [*near, *(name for one in near for name in sorted(graph.below(one)))]
        known += sorted({*graph.topology.services, *graph.topology.layout.namespaces})
        self._out.append(
            Consultation(
                incident.stream,
                self._begin(task, self._settings.model_wait_s + self._settings.probe_wait_s),
                incident.id,
                self._now_ns,
                incident.began_ns,
                next(iter(incident.questions.values()), f"What is the cause of: {incident.title}"),
                facts[:_MOST_FACTS],
                list(dict.fromkeys(filter(None, known)))[:_MOST_SERVICES],
                next(filter(None, map(graph.topology.namespace_of, known)), ""),
                options,
                reach,
            )
        )

    def take_advice(self, advice: Advice) -> None:
        if job := self._end(advice.id):
            status = TaskStatus.DONE if advice.service else TaskStatus.FAILED
            self.mark(job.task.id, status, advice.claim or advice.note)
            self._work.advice = advice if advice.service and advice.citations else None

    def learned(self) -> str:
        done = [job for job in self._work.jobs.values() if job.task.kind != tasks.EXECUTE]
        looked = [job.task.id.partition("-")[2] or job.task.id for job in done if job.task.result]
        return ", ".join(dict.fromkeys(name.replace("-", " of ", 1) for name in looked))

    def _begin(self, task: Task, wait_s: float) -> str:
        work = self._work
        work.steps += 1
        work.waiting_on, work.wait_until_ns = task.id, self._now_ns + nanoseconds(wait_s)
        self.mark(task.id, TaskStatus.RUNNING)
        return f"{task.incident_id}/{task.id}"

    def _end(self, request_id: str) -> Job | None:
        """None for an answer that comes twice, or too late."""
        work = self._work
        if request_id != f"{self._case.incident.id}/{work.waiting_on}":
            return None
        job, work.waiting_on = work.jobs[work.waiting_on], ""
        return job
