"""Chooses the next repair for an incident, and makes a plan of it."""

from dataclasses import replace
from typing import NamedTuple

from rootward.analysis.blame import UNKNOWN
from rootward.analysis.cluster.drift import Departure
from rootward.analysis.cluster.ledger import Ledger
from rootward.analysis.cluster.view import Cluster
from rootward.analysis.topology import CallGraph
from rootward.events.actions import Author, Plan
from rootward.events.incidents import Cause, Entity, EntityKind, Repair
from rootward.events.inquiries import Option
from rootward.events.repairs import Stage
from rootward.events.silences import covering
from rootward.observer.agent import choice
from rootward.observer.agent.patches import shown_step
from rootward.observer.agent.remedies import Remedies, Remedy
from rootward.observer.agent.state import Attempt
from rootward.observer.attribution import bearing_on
from rootward.observer.state import Case, StreamState
from rootward.settings.model import Settings

_OPTIONS_FOR = 4  # services


class Proposal(NamedTuple):
    remedy: Remedy
    cause: Cause
    chance: float
    author: Author


class Planner:
    def __init__(
        self,
        state: StreamState,
        ledger: Ledger,
        cluster: Cluster,
        graph: CallGraph,
        settings: Settings,
    ) -> None:
        self._state, self._ledger, self._cluster, self._graph = state, ledger, cluster, graph
        self._settings = settings
        self._runbooks = state.agency.executor.runbooks if state.agency.executor else []

    def propose(self, case: Case) -> Proposal | None:
        settings, experience = self._settings.agent, self._state.agency.experience
        choices = []
        # A question alone shows no harm that a repair could be judged by.
        if not case.is_real:
            return None
        for cause in case.incident.causes[:1]:
            if cause.confidence >= settings.min_confidence and not _is_a_models(cause):
                choices.append((Author.RULES, cause, self._remedies(case, cause)))
        if advice := case.work.advice:
            cause = self._about(advice.service, case)
            chosen = [r for r in self._remedies(case, cause, True) if r.signature == advice.option]
            choices.append((Author.MODEL, cause, chosen))
        for author, cause, remedies in choices:
            if best := choice.best_remedy(remedies, cause, case.work.tried, experience, settings):
                chance = choice.chance_of(best, cause, experience, settings)
                return Proposal(best, cause, chance, author)
        return None

    def is_anothers_turn(self, case: Case) -> bool:
        """Another incident's repair is under way, and may be all that this one needs."""
        under_way = (
            one.plan
            for one in self._state.agency.attempts.values()
            if one.stage.is_passing and one.stage is not Stage.AWAITING_APPROVAL
        )
        # After a repair that helped, what is left may be the harm of the other fault.
        left = case.involved if case.work.changed_ns else set()
        return any(one.target == case.suspect or left.intersection(one.scope) for one in under_way)

    def options(self, case: Case) -> list[Option]:
        """All that a model may choose from."""
        names = [cause.entity.name for cause in case.incident.causes]
        names += [alert.service for alert in case.alerts.values() if alert.service]
        names += [callee for name in names for callee in sorted(self._graph.callees(name))]
        known = case.work.tried, self._state.agency.experience, self._settings.agent
        return [
            Option(remedy.signature, remedy.title)
            for name in list(dict.fromkeys(names))[:_OPTIONS_FOR]
            if case.is_real
            for remedy in self._remedies(case, self._about(name, case), any_kind=True)
            if choice.best_remedy([remedy], self._about(name, case), *known)  # else it is barred
        ]

    def attempt(self, case: Case, proposal: Proposal) -> tuple[Attempt, Repair]:
        remedy, cause, chance, author = proposal
        incident, target = case.incident, cause.entity.name
        harmful = self._state.cluster.harmful
        touched = {target, *remedy.restarted}
        scope = touched.union(*map(self._graph.above, touched))
        plan = Plan(
            incident.stream,
            f"{incident.id}-{len(incident.repairs) + 1}",
            incident.id,
            self._state.agency.now_ns,
            remedy.title,
            remedy.steps,
            target,
            [target, *sorted(scope - {target})],
            case.onset_ns,
            [one.key for one in case.findings if one.entity == cause.entity and one.key in harmful],
            author,
            bool(covering(self._state.agency.silences, incident, self._state.agency.now_ns)),
        )
        reason = remedy.reason + ("; it has worked before" if chance > remedy.chance else "")
        steps = [shown_step(step, self._runbooks) for step in remedy.steps]
        repair = Repair(plan.id, plan.digest, plan.title, author.value, reason, steps)
        return Attempt(plan, remedy.sort(cause), remedy.signature), repair

    def _about(self, service: str, case: Case) -> Cause:
        """The same whatever a model has said of it, so that its options stay the same."""
        entity = Entity(EntityKind.SERVICE, service, self._graph.topology.namespace_of(service))
        known = (c for c in case.incident.causes if c.entity == entity and not _is_a_models(c))
        return next(known, Cause(entity, UNKNOWN, 0.0, []))

    def _remedies(self, case: Case, cause: Cause, any_kind: bool = False) -> list[Remedy]:
        findings = case.findings or [one for one in case.doubts if one.kind == cause.kind]
        findings = [one for one in findings if one.key in self._state.cluster.noticed]
        departures = self._still_there(case, cause)
        remedies = Remedies(cause, findings, departures, self._cluster, self._ledger)
        is_ambiguous = cause.entity.name in self._graph.topology.layout.namesakes
        return remedies.all(
            self._runbooks, any_kind, in_cluster=bool(cause.flaw) or not is_ambiguous
        )

    def _still_there(self, case: Case, cause: Cause) -> list[Departure]:
        """What was changed before the fault, unless someone has since changed it again."""
        now = {one.object: one for one in self._state.cluster.departures}
        return [
            replace(live, action=then.action)
            for then in bearing_on(cause.entity.name, case, self._settings.kubernetes)
            if (live := now.get(then.object)) and live.basis is then.basis
            if live.digest == then.digest and live.object.namespace == cause.entity.namespace
        ]


def _is_a_models(cause: Cause) -> bool:
    return bool(cause.evidence) and cause.evidence[0].source == "model"
