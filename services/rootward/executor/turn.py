"""One transition of one run in the making: what it may read, and what it has asked for so far."""

from dataclasses import dataclass, field, replace
from typing import Any

from rootward.analysis.cluster import owners
from rootward.events.actions import RunAction
from rootward.events.objects import AnyObject
from rootward.events.probes import Asker, KubeRead, KubeVerb, ProbeRequest, Tool
from rootward.events.repairs import AuditEntry, Health, Stage
from rootward.executor import wording
from rootward.executor.effects import Effect
from rootward.executor.policy import Rules, objects_of
from rootward.executor.state import Ending, Phase, PlanRun, State
from rootward.times import nanoseconds


@dataclass
class Turn:
    """`stop` says why no repair may go on, and is empty if they may."""

    key: str
    run: PlanRun
    state: State
    rules: Rules
    now_ns: int
    stop: str
    effects: list[Effect] = field(default_factory=list)

    @property
    def health(self) -> Health | None:
        return self.state.health.get(self.key)

    @property
    def others(self) -> list[PlanRun]:
        return [one for key, one in self.state.runs.items() if key != self.key]

    @property
    def look_id(self) -> str:
        return f"{self.run.plan.id}-look-{self.run.looks}"

    def has_lasted(self, seconds: float) -> bool:
        """The phase, counting no time in which no executor ran."""
        return self.now_ns - max(self.run.since_ns, self.state.started_ns) >= nanoseconds(seconds)

    def set(self, **changes: Any) -> None:
        self.run = replace(self.run, **changes)

    def enter(self, phase: Phase, **changes: Any) -> None:
        self.set(phase=phase, since_ns=self.now_ns, **changes)

    def tell(self, stage: Stage, text: str, person: str = "", **more: Any) -> None:
        run, plan = self.run, self.run.plan
        about = plan.stream, plan.incident_id, plan.id
        entry = AuditEntry(*about, run.entries + 1, self.now_ns, stage, text, person, **more)
        self.set(entries=entry.number, unsent=[*run.unsent, entry])

    def look(self) -> None:
        """Asks the probe for all the plan's objects, and for the autoscalers that matter."""
        plan = self.run.plan
        reads: list[Tool] = [
            KubeRead(KubeVerb.GET, ref.kind, ref.namespace, ref.name) for ref in objects_of(plan)
        ]
        scaled = {
            step.object.namespace
            for step in plan.steps
            if not isinstance(step, RunAction) and owners.touches_replicas(step)
        }
        reads += (KubeRead(KubeVerb.GET, "HorizontalPodAutoscaler", one) for one in sorted(scaled))
        self.set(looks=self.run.looks + 1)
        about = plan.stream, self.look_id, plan.incident_id
        self.effects.append(ProbeRequest(*about, Asker.EXECUTOR, self.now_ns, reads))

    def end(self, ending: Ending) -> None:
        """By way of undoing whatever has been written."""
        if self.run.stack:
            self.tell(Stage.UNDOING, f"{ending.reason}. Undoing it.", ending.person)
            self.enter(Phase.UNDOING, ending=ending, attempts=0, due_ns=0)
        elif ending.stage is Stage.HANDED_OVER and wording.needs_objects(self.run.plan):
            self.enter(Phase.HANDING_OVER, ending=ending)
            self.look()
        else:
            self.finish(ending)

    def finish(
        self, ending: Ending, recovered: bool = False, objects: list[AnyObject] | None = None
    ) -> None:
        text = " ".join(
            f"{one.rstrip('.')}." for one in (ending.reason, *ending.left, *ending.notes)
        )
        if ending.stage is Stage.HANDED_OVER:
            text += f"\n{wording.by_hand(self.run.plan, objects or [])}"
        severities = {
            "severity_before": ending.severity_before,
            "severity_after": ending.severity_after,
        }
        self.tell(ending.stage, text, ending.person, recovered=recovered, **severities)
        # It is kept for days, and an undo needs no health.
        stack = [one.without_health() for one in self.run.stack]
        self.enter(Phase.FINISHED, ending=ending, stack=stack)
