"""The agent that the orchestrator drives: one call for each prompt, and in the end a submit."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace

from rootward.aiopslab import exports, protocol
from rootward.aiopslab.answers import submission
from rootward.aiopslab.diagnosis import Diagnosis, Gathered, diagnose, is_certain
from rootward.aiopslab.exports import MINUTES
from rootward.aiopslab.looking import read_logs, take_look
from rootward.aiopslab.mitigation import Mitigation
from rootward.aiopslab.protocol import Budget, Call, Dialogue, Task
from rootward.aiopslab.repairs import unsettled
from rootward.errors import BadInput
from rootward.settings.load import load
from rootward.settings.model import Settings
from rootward.times import SECOND

log = logging.getLogger(__name__)

_PAUSES_S = (0, 15, 30)  # before each look at pods that are neither ready nor known to be broken


class Agent:
    """`max_steps` must not exceed the orchestrator's, which the protocol does not tell.

    `task` and `namespace` are otherwise read from the description, and `settings` as by `rootward`.
    """

    def __init__(
        self,
        max_steps: int = 30,
        *,
        task: str | None = None,
        namespace: str | None = None,
        settings: Settings | None = None,
        sleep: Callable[[float], Awaitable[object]] = asyncio.sleep,
    ) -> None:
        if max_steps < 1:
            raise BadInput("max_steps must be at least 1, since submitting is a step")
        if task is not None and task not in list(Task):
            raise BadInput(f"{task!r} is no task; there are {', '.join(Task)}")
        self._max_steps, self._task, self._namespace = max_steps, task, namespace
        self._settings, self._sleep = settings or load(os.environ), sleep
        self._problem: _Problem | None = None

    def init_context(self, description: str, instructions: str, apis: object = None) -> None:
        """Begins a problem. Raises BadInput if its task or namespace cannot be told."""
        task = Task(self._task) if self._task else protocol.task_in(description, instructions)
        name = protocol.checked_namespace(self._namespace or protocol.namespace_in(description))
        self._problem = _Problem(task, name, Budget(self._max_steps - 1), self._settings)

    async def get_action(self, input: str) -> str:
        if self._problem is None:
            raise BadInput("call init_context before get_action")
        # The orchestrator may run its workload on this event loop.
        call = await asyncio.to_thread(self._problem.next_call, protocol.answer_in(input))
        if call.pause_s:
            await self._sleep(call.pause_s)
        return protocol.reply(call)


class _Problem:
    def __init__(self, task: Task, namespace: str, budget: Budget, settings: Settings) -> None:
        self._task, self._namespace = task, namespace
        self._budget, self._settings = budget, settings
        self._seen: Diagnosis | None = None
        self._dialogue = self._work()

    def next_call(self, answer: str) -> Call:
        calls = self._budget.calls
        try:
            call = self._dialogue.send(answer) if calls else next(self._dialogue)
            if self._budget.left > 0:
                calls.append(call)
                return call
        except StopIteration:
            pass
        except Exception:
            # The orchestrator would end the whole run, and what was learned would be lost.
            log.exception("gave up on the %s task", self._task)
        self._dialogue.close()
        return submission(self._task, self._seen)

    def _work(self) -> Dialogue[None]:
        seen = yield from self._investigate()
        if cause := seen.likeliest:
            log.info("the likeliest cause is %s in %s", cause.kind, cause.entity.name)
        if self._task is Task.MITIGATION:
            yield from Mitigation(self._namespace, self._budget, self._settings).run(seen)

    def _investigate(self) -> Dialogue[Diagnosis]:
        """The cheapest evidence first, until more could not change the answer."""
        budget, settings = self._budget, self._settings
        for pause_s in _PAUSES_S:
            look = yield from take_look(self._namespace, budget, pause_s)
            seen = self._learn(Gathered(look))
            if seen.causes or not unsettled(seen) or budget.left < 2:
                break
        if self._task is Task.DETECTION and seen.causes:
            return seen
        since_ns = look.time_ns - MINUTES * 60 * SECOND
        logs = yield from read_logs(look, since_ns, budget, settings.kubernetes)
        seen = self._learn(Gathered(look, logs))
        if self._is_enough(seen, Task.DETECTION):
            return seen
        if spans := (yield from exports.read_traces(self._namespace, MINUTES, budget)):
            seen = self._learn(replace(seen.gathered, spans=spans))
        # Metrics take the steps that a second repair would need.
        if self._is_enough(seen, Task.DETECTION, Task.MITIGATION):
            return seen
        points = yield from exports.read_metrics(look, MINUTES, budget, settings)
        return self._learn(replace(seen.gathered, points=points)) if points else seen

    def _learn(self, gathered: Gathered) -> Diagnosis:
        self._seen = diagnose(gathered, self._settings)
        return self._seen

    def _is_enough(self, seen: Diagnosis, *content_with_any: Task) -> bool:
        return any(is_certain(one) or self._task in content_with_any for one in seen.causes)
