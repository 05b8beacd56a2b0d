"""Takes the next step on each live incident: a probe, a repair, a model's advice, or a person."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from rootward.analysis.blame import UNKNOWN
from rootward.analysis.cluster.ledger import Ledger
from rootward.analysis.cluster.view import Cluster
from rootward.events.actions import Author, ExecutorOffer, Plan
from rootward.events.incidents import Status
from rootward.events.inquiries import Advice, Question
from rootward.events.memory import TaskStatus
from rootward.events.probes import ProbeOffer, ProbeResult
from rootward.events.repairs import AuditEntry, Stage, Withdrawal
from rootward.events.silences import Silence, covering, with_silence
from rootward.observer.agent import attempts, tasks
from rootward.observer.agent.choice import forget_old_failures, repair_reward
from rootward.observer.agent.health import health_of
from rootward.observer.agent.investigation import Investigation
from rootward.observer.agent.planner import Planner, Proposal
from rootward.observer.agent.questions import as_alert, service_in
from rootward.observer.agent.state import Attempt, Job
from rootward.observer.casework import Casework
from rootward.observer.state import Case, StreamState
from rootward.settings.model import Settings
from rootward.times import DAY, SECOND, nanoseconds

AgentEvent = Question | Advice | ProbeResult | ProbeOffer | ExecutorOffer | AuditEntry | Silence

_HEALTH_EVERY_NS = 2 * SECOND
_SETTLED_NS = 20 * SECOND  # an answer that has stood this long is worth waking someone for
_WORTH_KEEPING_OPEN = 0.3
_QUESTIONS_KEPT = 200
_UNBEGUN = (Stage.QUEUED, Stage.AWAITING_APPROVAL)


class Agent:
    """`take` an event if there is one, then `act`."""

    def __init__(
        self,
        state: StreamState,
        ledger: Ledger,
        cluster: Callable[[], Cluster],
        now_ns: int,
        settings: Settings,
    ) -> None:
        self._state, self._agency, self._ledger = state, state.agency, ledger
        self._cluster, self._settings = cluster, settings
        self._now_ns = self._agency.now_ns = max(self._agency.now_ns, now_ns)
        self._casework = Casework(state, settings, self._now_ns)
        self._graph = self._casework.graph
        self._out: list[object] = []

    def take(self, event: AgentEvent) -> None:
        if isinstance(event, ProbeOffer):
            self._agency.probe = event
        elif isinstance(event, ExecutorOffer):
            self._agency.executor = event
            forget_old_failures(self._agency.experience, self._now_ns)
        elif isinstance(event, Silence):
            known = with_silence(self._agency.silences, event)
            self._agency.silences = [one for one in known if one.until_ns > self._now_ns - DAY]
        elif isinstance(event, Question):
            self._take_question(event)
        elif isinstance(event, AuditEntry):
            self._take_entry(event)
        elif case := self._case(event.incident_id):
            if isinstance(event, Advice):
                self._investigation(case).take_advice(event)
            else:
                self._investigation(case).take_result(event, self._graph)
            self._casework.reconsider(case)

    def act(self) -> list[object]:
        for case in list(self._state.cases):
            if not case.is_about_monitoring:
                self._work_on(case)
        for attempt in list(self._agency.attempts.values()):
            if attempt.stage.is_passing:
                self._follow(attempt)
        changed = self._casework.changed()
        self._close()
        return [*changed, *self._out]

    def _close(self) -> None:
        for case in self._state.ended:
            self._investigation(case).drop_the_rest("the incident ended first")
            if case.incident.repairs:
                attempts.keep_closed(self._agency, case.incident)
        self._state.ended = []
        self._out += attempts.closed_again(self._agency)

    def _case(self, incident_id: str) -> Case | None:
        return next((one for one in self._state.cases if one.incident.id == incident_id), None)

    def _investigation(self, case: Case) -> Investigation:
        return Investigation(case, self._now_ns, self._settings.agent, self._out)

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._state, self._ledger, self._cluster(), self._graph, self._settings)

    def _take_question(self, question: Question) -> None:
        if question.id not in self._agency.questions:
            self._agency.questions = [*self._agency.questions, question.id][-_QUESTIONS_KEPT:]
            topology = self._graph.topology
            service = service_in(question.text, {*topology.services, *topology.layout.namespaces})
            self._casework.take_question(as_alert(question, service))

    def _take_entry(self, entry: AuditEntry) -> None:
        if not (attempt := attempts.take_entry(self._agency, entry)):
            return
        if closed := self._agency.closed.get(entry.incident_id):
            revised = attempts.revised_after_closing(closed, entry)
            self._agency.closed[revised.id] = revised
            self._out.append(revised)
        if not (case := self._case(entry.incident_id)):
            return
        case.incident = attempts.showing(case.incident, entry)
        if not entry.stage.is_passing and case.work.plan_id == entry.plan_id:
            status = attempts.finish(case.work, attempt, self._now_ns)
            self._investigation(case).mark(entry.plan_id, status, entry.text)
            self._casework.reconsider(case, at_once=False)
        case.work.is_stuck |= entry.stage is Stage.STUCK
        if why := attempts.needs_a_person(entry):
            self._give_up(case, why)
        elif entry.stage is Stage.COMMITTED and entry.recovered:
            self._casework.resolve_as_repaired(case, attempt.plan, entry.text)

    def _work_on(self, case: Case) -> None:
        work, investigation = case.work, self._investigation(case)
        attempt = self._agency.attempts.get(work.plan_id)
        self._keep_time(case, attempt)
        if not investigation.is_waiting():
            self._step(case, investigation, attempt)
        attempt = self._agency.attempts.get(work.plan_id)
        status = Status.ESCALATED if case.incident.escalation else Status.OPEN
        if attempt and attempt.stage is Stage.AWAITING_APPROVAL:
            status = Status.AWAITING_APPROVAL
        elif attempt and attempt.entries and not work.given_up:
            status = Status.REPAIRING
        case.incident = replace(case.incident, status=status, investigating=bool(work.waiting_on))
        if not case.is_real and not (work.waiting_on or attempt):
            self._answer(case)

    def _keep_time(self, case: Case, attempt: Attempt | None) -> None:
        work, now_ns = case.work, self._now_ns
        is_busy = work.waiting_on or (attempt and attempt.stage is not Stage.AWAITING_APPROVAL)
        work.worked_ns += now_ns - work.last_ns if is_busy else 0
        work.last_ns = now_ns
        answer = "".join(f"{one.entity.name} {one.kind}" for one in case.incident.causes[:1])
        if answer != work.answer or not work.answer_since_ns:
            work.answer, work.answer_since_ns = answer, now_ns
        limit_s = self._settings.agent.max_time_s
        if work.worked_ns > nanoseconds(limit_s) and not work.given_up and self._can_repair():
            self._give_up(case, f"The {limit_s:.0f} s allowed for work on it are used up")

    def _step(self, case: Case, investigation: Investigation, attempt: Attempt | None) -> None:
        work, settings = case.work, self._settings.agent
        if case.is_calm or self._now_ns < work.rest_until_ns or work.given_up:
            return
        if attempt and attempt.stage is not Stage.AWAITING_APPROVAL:
            return
        if self._agency.executor and not attempt and self._planner.is_anothers_turn(case):
            return
        if (offer := self._agency.probe) and work.rounds < self._settings.repair.rounds:
            repaired_ns = max(self._state.recovered_ns.values(), default=0)
            jobs = tasks.probe_jobs(
                case, offer, self._graph, self._cluster(), self._now_ns, repaired_ns, settings
            )
            investigation.add(*jobs)
        # The last steps are kept for repairs: evidence is of no use with no step left to act on it.
        spare_steps = settings.max_steps - work.steps - (self._settings.repair.rounds - work.rounds)
        probe = investigation.best_probe() if spare_steps > 0 else None
        may_repair = self._agency.executor and not attempt and not self._out_of(case)
        proposal = self._planner.propose(case) if may_repair else None
        if proposal and (not probe or self._reward(case, proposal) >= probe[0]):
            self._repair(case, proposal, investigation)
        elif probe:
            investigation.probe(probe[1])
        elif not attempt:
            self._ask_for_help(case, investigation)

    def _reward(self, case: Case, proposal: Proposal) -> float:
        settings = self._settings.agent
        if settings.schedule == "fixed":
            return -1.0
        return repair_reward(proposal.chance, proposal.cause.confidence, case.severity, settings)

    def _repair(self, case: Case, proposal: Proposal, investigation: Investigation) -> None:
        attempt, repair = self._planner.attempt(case, proposal)
        plan, work = attempt.plan, case.work
        self._agency.attempts[plan.id] = attempt
        work.plan_id, work.steps = plan.id, work.steps + 1
        done = [id for id, job in work.jobs.items() if job.task.status is not TaskStatus.QUEUED]
        task = replace(
            tasks.new_task(case, plan.id, tasks.EXECUTE, self._now_ns),
            status=TaskStatus.RUNNING,
            priority=round(proposal.chance * proposal.cause.confidence, 3),
            cost=float(len(plan.steps)),
            after=done,
        )
        investigation.add(Job(task))
        repairs = [*case.incident.repairs, repair]
        case.incident = replace(case.incident, repairs=repairs, escalation="")
        self._out.append(plan)

    def _ask_for_help(self, case: Case, investigation: Investigation) -> None:
        top = next(iter(case.incident.causes), None)
        is_sure = top is not None and top.confidence >= self._settings.agent.min_confidence
        is_explained = top is not None and is_sure and top.kind != UNKNOWN
        is_steady = self._now_ns - case.work.answer_since_ns >= _SETTLED_NS
        if self._settings.llm.url and not is_explained and investigation.may_consult():
            if is_steady or case.incident.questions:
                options = self._planner.options(case) if self._can_repair() else []
                investigation.consult(options, self._agency.probe, self._graph)
        elif is_steady and self._can_repair() and case.is_real:
            why = "No repair is known for it" if is_sure else "The cause is too uncertain to repair"
            if case.work.rounds:
                why = "No other repair is known for it"
            self._escalate(case, self._out_of(case) or why)

    def _out_of(self, case: Case) -> str:
        if case.work.rounds >= self._settings.repair.rounds:
            return f"{case.work.rounds} repairs were tried, which is the most allowed"
        if case.work.steps >= self._settings.agent.max_steps:
            return f"The {case.work.steps} steps allowed for work on it are used up"
        return ""

    def _can_repair(self) -> bool:
        """Where nothing can be, every incident is a person's, and none is escalated."""
        offer = self._agency.executor
        return offer is not None and (offer.kubernetes or bool(offer.runbooks))

    def _give_up(self, case: Case, why: str) -> None:
        case.work.given_up = True
        self._escalate(case, why)
        self._investigation(case).drop_the_rest("it was escalated first")

    def _escalate(self, case: Case, why: str) -> None:
        incident = case.incident
        said = [why.rstrip(".")]
        said += [f"The likeliest cause is {c.entity.name}, {c.kind}" for c in incident.causes[:1]]
        if looked := self._investigation(case).learned():
            said.append(f"Looked at: {looked}")
        if tried := [f"{one.title} ({one.stage.replace('_', ' ')})" for one in incident.repairs]:
            said.append(f"Repairs: {'; '.join(tried)}")
        case.incident = replace(incident, escalation=". ".join(said) + ".")

    def _answer(self, case: Case) -> None:
        """For a question with no fault going on that the detector could see the end of."""
        lookback_ns = nanoseconds(self._settings.incidents.lookback_s)
        if tasks.confidence_in(case) < _WORTH_KEEPING_OPEN:
            if not case.incident.causes:
                title = f"Nothing wrong was found. {case.incident.title}"
                case.incident = replace(case.incident, title=title)
            self._casework.resolve(case, "the question is answered, and no fault is going on")
        elif self._now_ns - case.incident.opened_ns > lookback_ns:
            self._casework.resolve(case, "the question is answered; recovery was not seen")

    def _follow(self, attempt: Attempt) -> None:
        plan, case = attempt.plan, self._case(attempt.plan.incident_id)
        why = _unwanted(plan, case) or self._hushed(attempt, case)
        if attempt.stage in _UNBEGUN and not attempt.withdrawn and why:
            attempt.withdrawn = True
            self._out.append(Withdrawal(plan.stream, plan.id, why))
        if case is None and self._now_ns - plan.time_ns > DAY:  # no executor is there to answer
            del self._agency.attempts[plan.id]
        is_due = self._now_ns - attempt.health_ns >= _HEALTH_EVERY_NS
        if is_due and attempt.stage is not Stage.AWAITING_APPROVAL:
            attempt.health_ns = self._now_ns
            self._out.append(health_of(plan, self._state, self._cluster(), self._settings))

    def _hushed(self, attempt: Attempt, case: Case | None) -> str:
        """One that was planned before a silence might begin unasked, and so is planned again."""
        offer, silences = self._agency.executor, self._agency.silences
        is_queued = attempt.stage is Stage.QUEUED and not attempt.plan.silenced
        is_unasked = is_queued and offer and offer.mode == "auto"
        is_silenced = case and covering(silences, case.incident, self._now_ns)
        return "its service has been silenced" if is_unasked and is_silenced else ""


def _unwanted(plan: Plan, case: Case | None) -> str:
    if case is None or case.is_calm:
        return "the fault has passed"
    if case.work.given_up:
        return "work on it has ended"
    is_superseded = plan.author is Author.RULES and plan.target != case.suspect
    return "another cause is now likelier" if is_superseded and case.suspect else ""
