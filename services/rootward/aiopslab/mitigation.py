"""Applies a repair, waits, looks again, and keeps it or takes it back."""

import logging
from dataclasses import replace
from math import ceil

from rootward.aiopslab import commands, exports, repairs, shell
from rootward.aiopslab.diagnosis import Diagnosis, Gathered, diagnose
from rootward.aiopslab.exports import MINUTES
from rootward.aiopslab.looking import Look, read_logs, steps_for_logs, take_look
from rootward.aiopslab.protocol import Budget, Dialogue
from rootward.analysis.cluster.action_kinds import WORKLOADS
from rootward.analysis.cluster.fields import Fields
from rootward.events.incidents import Cause
from rootward.events.objects import Ref
from rootward.observer.agent.remedies import Remedy
from rootward.settings.model import Settings
from rootward.times import SECOND

log = logging.getLogger(__name__)

_PAUSES_S = (1, 10, 30)  # before each look at a rollout
_STEADY_S = 10  # in which a container that only seemed ready ends, and logs fill
_FLUSH_S = 15  # by which telemetry is behind
_BESIDES_THE_CHECK = 3  # steps: the change, one look at its rollout, and its undo


class Stuck(Exception):
    """A change that did not help could not be taken back, so nothing more is changed."""


class Mitigation:
    def __init__(self, namespace: str, budget: Budget, settings: Settings) -> None:
        self._namespace, self._budget, self._settings = namespace, budget, settings
        self._tried: set[str] = set()

    def run(self, seen: Diagnosis) -> Dialogue[None]:
        """The task says that something is wrong, so with no incident a doubt is acted on."""
        least = self._settings.agent.min_confidence
        causes = seen.causes or seen.doubts[:1]
        try:
            while causes and seen.gathered.look.is_complete:
                cause, *causes = causes
                if seen.rests_on_telemetry(cause) and cause.confidence < least:
                    log.info("too unsure of %s to repair it", cause.entity.name)
                elif after := (yield from self._repair(cause, seen)):
                    seen, causes = after, after.causes
        except Stuck as error:
            log.error("%s", error)

    def _repair(self, cause: Cause, before: Diagnosis) -> Dialogue[Diagnosis | None]:
        """All are planned at the start: each try would push the previous ReplicaSet back by one."""
        for remedy in repairs.remedies_for(cause, before, self._settings):
            if self._budget.left < self._steps_to_check(cause, before) + _BESIDES_THE_CHECK:
                log.info("too few steps are left to try, check and undo: %s", remedy.title)
                break
            if remedy.signature not in self._tried:
                self._tried.add(remedy.signature)
                if after := (yield from self._try(remedy, cause, before)):
                    return after
        log.info("no repair of %s in %s has worked", cause.kind, cause.entity.name)
        return None

    def _try(self, remedy: Remedy, cause: Cause, before: Diagnosis) -> Dialogue[Diagnosis | None]:
        log.info("trying: %s", remedy.title)
        steps, fields = repairs.steps_of(remedy), _fields(before.gathered.look)
        (said,) = yield from shell.run([commands.applying(steps, fields)])
        if said and not said.ok:  # its earlier steps may have been made
            look = yield from take_look(self._namespace, self._budget.sparing(1))
            reason = "kubectl refused it"
        else:
            now = yield from self._await(remedy, cause, before)
            names = repairs.concerned(cause, remedy, before)
            if not (reason := repairs.new_flaw(before, now, names)):
                now = yield from self._check(cause, before, now.gathered.look)
                reason = repairs.why_undo(cause, remedy, before, now)
            if not reason:
                log.info("kept: %s", remedy.title)
                return now
            look = now.gathered.look
        log.info("undoing %s: %s", remedy.title, reason)
        if look.is_complete:
            yield from self._undo(remedy, _fields(look))
        elif said and said.ok:
            yield from self._undo(remedy, commands.applied(steps, fields))
        else:
            raise Stuck(f"cannot tell whether this was done: {remedy.title}")
        return None

    def _await(self, remedy: Remedy, cause: Cause, before: Diagnosis) -> Dialogue[Diagnosis]:
        """Until its pods and those of its victims are ready, or waiting is of no use."""
        names = repairs.concerned(cause, remedy, before)
        victims = (one.victims for one in before.findings if one.entity == cause.entity)
        awaited = names.union(*victims)
        rolling = [one.object for one in repairs.steps_of(remedy) if one.object.kind in WORKLOADS]
        budget = self._budget.sparing(self._steps_to_check(cause, before) + 1)
        for pause_s in _PAUSES_S:
            look = yield from take_look(self._namespace, budget, pause_s, rolling)
            now = diagnose(Gathered(look), self._settings)
            is_settled = look.is_complete and not repairs.unsettled(now, awaited)
            if is_settled or repairs.new_flaw(before, now, names) or budget.left < 1:
                break
        return now

    def _check(self, cause: Cause, before: Diagnosis, settled: Look) -> Dialogue[Diagnosis]:
        """A finding is judged on new lines alone. Telemetry needs its past as a baseline."""
        settings, budget, first = self._settings, self._budget.sparing(1), before.gathered
        if not before.rests_on_telemetry(cause):
            look = yield from take_look(self._namespace, budget, _STEADY_S)
            since_ns = (settled.time_ns or look.time_ns - _STEADY_S * SECOND) + SECOND
            logs = yield from read_logs(look, since_ns, budget, settings.kubernetes)
            return diagnose(Gathered(look, logs), settings)
        calm_s = (settings.detection.min_windows + 2) * settings.windows.length_s
        look = yield from take_look(self._namespace, budget, calm_s + _FLUSH_S)
        since_ns = first.look.time_ns - MINUTES * 60 * SECOND
        minutes = MINUTES + max(0, ceil((look.time_ns - first.look.time_ns) / SECOND / 60))
        now = Gathered(look, (yield from read_logs(look, since_ns, budget, settings.kubernetes)))
        if first.spans:
            spans = yield from exports.read_traces(look.namespace, minutes, budget)
            now = replace(now, spans=spans)
        if first.points:
            points = yield from exports.read_metrics(look, minutes, budget, settings)
            now = replace(now, points=points)
        at_once = settings.incidents.model_copy(update={"recovery_s": 1})
        return diagnose(now, settings.model_copy(update={"incidents": at_once}))

    def _steps_to_check(self, cause: Cause, before: Diagnosis) -> int:
        first = before.gathered
        steps = 1 + max(1, steps_for_logs(first.look, self._settings.kubernetes))
        if before.rests_on_telemetry(cause):
            steps += bool(first.spans) * exports.TRACE_STEPS
            steps += bool(first.points) * exports.METRIC_STEPS
        return steps

    def _undo(self, remedy: Remedy, fields: dict[Ref, Fields]) -> Dialogue[None]:
        if undoing := commands.undoing(repairs.steps_of(remedy), fields):
            answers = yield from shell.run(undoing)
            if not all(said and said.ok for said in answers):
                raise Stuck(f"could not undo: {remedy.title}")


def _fields(look: Look) -> dict[Ref, Fields]:
    return {one.ref: one.fields for one in look.objects}
