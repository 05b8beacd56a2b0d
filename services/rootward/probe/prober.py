"""Runs a script: all of it is checked first, and then each step succeeds or fails by itself."""

import logging
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from prometheus_client import Counter

from rootward.adapters.store import Store
from rootward.errors import BadInput, RootwardError
from rootward.events.probes import MAX_STEPS, Outcome, ProbeRequest, ProbeResult, StepResult, Tool
from rootward.events.telemetry import LIVE
from rootward.probe.results import fitting_one_message, result_of, without_result
from rootward.probe.stored import Stored
from rootward.probe.tools import Tools, Work, title_of
from rootward.settings.model import Settings
from rootward.times import SECOND

log = logging.getLogger(__name__)

_STEPS = Counter("rootward_probe_steps", "Steps that the probe has answered.", ["tool", "outcome"])
_TIMEOUTS_FOR_A_SCRIPT = 3
_POLL_S = 0.2


class Prober:
    """Safe to share between threads. Raises BadInput for settings that cannot work."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        stopping: threading.Event,
        now_ns: Callable[[], int] = time.time_ns,
    ) -> None:
        self.tools = Tools(settings)
        self._settings, self._store, self._stopping = settings, store, stopping
        self._now_ns = now_ns

    def answer(self, request: ProbeRequest) -> ProbeResult:
        """Blocks for at most three times probe.timeout_s. Whatever goes wrong is in the result."""
        probe, age_s = self._settings.probe, (self._now_ns() - request.time_ns) / SECOND
        # A replay's times are those of its recording, and what is stored of it does not go stale.
        if request.stream == LIVE and age_s > probe.max_age_s:
            return self.decline(request, f"the request was {age_s:.0f} s old; ask again")
        if len(request.steps) > MAX_STEPS:
            return self.decline(request, f"at most {MAX_STEPS} steps", Outcome.REFUSED)
        stored, script = Stored(self._store, request, self._settings, self._now_ns), []
        for number, step in enumerate(request.steps, 1):
            try:
                script.append((step, self.tools.prepare(step, request.stream, stored)))
            except Exception as error:  # what cannot be checked is not run
                reason = str(error) if isinstance(error, BadInput) else _unexpected(error)
                which = f"step {number} is not allowed, so none was run: "
                return self.decline(
                    request, which * (len(request.steps) > 1) + reason, Outcome.REFUSED
                )
        deadline = time.monotonic() + _TIMEOUTS_FOR_A_SCRIPT * probe.timeout_s
        steps = [self._run(step, work, request.max_tokens, deadline) for step, work in script]
        return self._result(request, list(fitting_one_message(steps)))

    def decline(
        self, request: ProbeRequest, reason: str, outcome: Outcome = Outcome.FAILED
    ) -> ProbeResult:
        steps = [without_result(outcome, title_of(step), reason) for step in request.steps]
        return self._result(request, steps)

    def _result(self, request: ProbeRequest, steps: list[StepResult]) -> ProbeResult:
        for step, result in zip(request.steps, steps, strict=True):
            _STEPS.labels(type(step).__name__, result.outcome.value).inc()
        time_ns = self._now_ns() if request.stream == LIVE else request.time_ns
        return ProbeResult(
            request.stream, request.id, request.incident_id, request.asker, time_ns, steps
        )

    def _run(self, step: Tool, work: Work, max_tokens: int, deadline: float) -> StepResult:
        """On a thread that can be left behind, to end by its client's own timeout."""
        title, timeout_s = title_of(step), self._settings.probe.timeout_s
        if time.monotonic() >= deadline or self._stopping.is_set():
            return without_result(Outcome.FAILED, title, "not run: earlier steps used up the time")
        done: SimpleQueue[StepResult] = SimpleQueue()

        def attempt() -> None:
            try:
                done.put(result_of(title, work(), max_tokens, self._settings))
            except RootwardError as error:
                done.put(without_result(Outcome.FAILED, title, str(error)))
            except Exception as error:
                done.put(without_result(Outcome.FAILED, title, _unexpected(error)))

        threading.Thread(target=attempt, name="probe-step", daemon=True).start()
        deadline = min(deadline, time.monotonic() + timeout_s)
        while (left_s := deadline - time.monotonic()) > 0 and not self._stopping.is_set():
            try:
                return done.get(timeout=min(left_s, _POLL_S))
            except Empty:
                continue
        return without_result(Outcome.FAILED, title, "no answer within probe.timeout_s")


def _unexpected(error: Exception) -> str:
    log.error("a step of a probe broke", exc_info=error)
    return f"the probe broke with a {type(error).__name__}; its log has more"
