"""Runs the state machine on a bus: journal first, then the audit trail, and only then the act."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from prometheus_client import Counter

from rootward.adapters.bus import Bus, Delivery
from rootward.adapters.dead_letters import dead_letter
from rootward.adapters.publisher import Publisher, decoder_for
from rootward.events.actions import ExecutorOffer, Plan, RunbookOffer
from rootward.events.codec import Undecodable
from rootward.events.probes import ProbeRequest, ProbeResult
from rootward.events.repairs import AuditEntry, Decision, Health, Stage, StopSwitch, Withdrawal
from rootward.events.status import RepairStatus
from rootward.events.telemetry import LIVE
from rootward.events.topics import Topic
from rootward.executor.effects import Answer, Effect, Sent, Started, Tick
from rootward.executor.journal import Journal
from rootward.executor.machine import Input, Now, step
from rootward.executor.policy import Rules
from rootward.executor.state import State
from rootward.executor.work import Worker
from rootward.times import SECOND

log = logging.getLogger(__name__)

NAME = "executor"
READS = (Plan, Health, Decision, Withdrawal, StopSwitch, ProbeResult)
_SLOW_CALL_NS = 10 * SECOND
_OFFER_EVERY_NS = 30 * SECOND
_LOOK_FOR_RUNBOOKS_NS = 2 * SECOND

_REPAIRS = Counter("rootward_repairs", "Repairs that have ended, by how.", ["stage"])
for _stage in Stage:
    if not _stage.is_passing:
        _REPAIRS.labels(_stage.value)  # so that the first `stuck` is an increase

Result = TypeVar("Result")


class Persist(Protocol):
    def __call__(self, attempt: Callable[[], Result]) -> Result:
        """Tries until the bus is no longer Unavailable."""


class Driver:
    """For as long as one instance holds the topic. Any method may raise Deposed."""

    def __init__(
        self,
        rules: Rules,
        bus: Bus,
        worker: Worker,
        clock: Callable[[], int],
        persist: Persist,
        instance: str,
    ) -> None:
        self._rules, self._worker, self._clock, self._persist = rules, worker, clock, persist
        self._publisher, self._decoder = Publisher(bus), decoder_for(READS, bus)
        self._journal = Journal(bus, instance)
        self._offered: list[RunbookOffer] | None = None
        self._offered_ns = self._looked_ns = 0
        self._shown: RepairStatus | None = None
        self.state = State()

    def start(self) -> None:
        self.state = self._persist(self._journal.take_over)
        self._give(Started())

    def handle(self, delivery: Delivery) -> None:
        """Once it returns, the event is never needed again."""
        try:
            event = self._persist(partial(self._decoder.decode, delivery.payload))
        except Undecodable as error:
            self._dead_letter(delivery, error)
            return
        try:
            decided = step(self.state, event, self._now(), self._rules)
        except Exception as error:
            self._dead_letter(delivery, error)
            return
        self._carry_out(*decided)
        if isinstance(event, StopSwitch):
            log.warning("repairs %s", "are stopped" if self.state.head.stopped else "may go on")

    def tick(self) -> None:
        self._give(Tick())
        self._offer()
        self._show()

    def _give(self, given: Input) -> None:
        self._carry_out(*step(self.state, given, self._now(), self._rules))

    def _carry_out(self, state: State, effects: list[Effect]) -> None:
        self._persist(partial(self._journal.save, self.state, state))
        self.state = state
        if entries := [entry for run in state.runs.values() for entry in run.unsent]:
            self._persist(self._journal.check)
            self._publish(*entries)
            for entry in entries:
                _report(entry)
            self._give(Sent())
        for effect in effects:
            if isinstance(effect, ProbeRequest):
                self._publish(effect)
            else:
                self._persist(self._journal.check)
                began_ns, result = self._clock(), self._worker.perform(effect)
                if (now_ns := self._clock()) - began_ns > _SLOW_CALL_NS:
                    self.state = replace(self.state, started_ns=now_ns)
                self._give(Answer(effect.key, result))

    def _now(self) -> Now:
        file = self._rules.repair.stop_file
        return Now(self._clock(), file is not None and _may_exist(file))

    def _offer(self) -> None:
        now_ns = self._clock()
        if abs(now_ns - self._looked_ns) < _LOOK_FOR_RUNBOOKS_NS:
            return
        self._looked_ns, offers = now_ns, self._worker.runbooks.offers()
        if offers != self._offered or abs(now_ns - self._offered_ns) >= _OFFER_EVERY_NS:
            self._offered, self._offered_ns, rules = offers, now_ns, self._rules
            self._publish(ExecutorOffer(LIVE, now_ns, rules.repair.mode, rules.kubernetes, offers))

    def _show(self) -> None:
        now, head, repair = self._now(), self.state.head, self._rules.repair
        setting = "repair.stop_file" if now.stop_file else "repair.stopped" * repair.stopped
        by, at_ns = (setting, None) if setting else (head.stopped_by, head.switched_ns or None)
        status = RepairStatus(now.time_ns, repair.mode, bool(setting) or head.stopped, by, at_ns)
        last = self._shown
        is_recent = last and abs(now.time_ns - last.said_ns) < _OFFER_EVERY_NS
        if not (last and is_recent and replace(last, said_ns=now.time_ns) == status):
            self._shown = status
            self._publish(status)

    def _dead_letter(self, delivery: Delivery, error: Exception) -> None:
        self._publish(dead_letter(NAME, Topic.ACTIONS, delivery, error, self._clock()))

    def _publish(self, *events: object) -> None:
        self._persist(partial(self._publisher.publish, events))


def _may_exist(file: Path) -> bool:
    """A stop file that cannot be looked for counts as there."""
    try:
        os.lstat(file.expanduser())
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        pass
    return True


def _report(entry: AuditEntry) -> None:
    level = logging.ERROR if entry.stage is Stage.STUCK else logging.INFO
    about = {"plan": entry.plan_id, "incident": entry.incident_id, "stage": entry.stage.value}
    log.log(level, "plan %s of %s is %s: %s", *about.values(), entry.text, extra=about)
    if not entry.stage.is_passing:
        _REPAIRS.labels(entry.stage.value).inc()
