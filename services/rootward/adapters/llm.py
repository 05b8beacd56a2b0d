"""The only way to a language model: redacted, within a budget, cached and audited."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rootward.adapters.llm_endpoint import Endpoint, Failure, OtherParameters
from rootward.adapters.llm_prompt import Prompt
from rootward.analysis.chat import Function, Message
from rootward.analysis.compression.tokens import estimate
from rootward.analysis.redaction import Mask, redact
from rootward.errors import RootwardError
from rootward.events.memory import ModelCall, ToolCall
from rootward.settings.model import LlmSettings

_REMEMBERED_CALLS = 256
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 30.0


class Reply(NamedTuple):
    text: str
    cut_off: bool  # at llm.max_reply_tokens
    calls: tuple[ToolCall, ...] = ()


class NoReply(RootwardError):
    """The model failed, or may not be asked. The caller goes on without it."""


class OverBudget(NoReply):
    """Asking again about this incident will not help."""


class Model:
    """Safe to share between threads.

    The audit log is also the ledger and the cache, so that both outlive a restart: `audited`
    gives an incident's records, and `audit` makes one durable. What they raise is passed on.
    """

    def __init__(
        self,
        settings: LlmSettings,
        audited: Callable[[str], Iterable[ModelCall]],
        audit: Callable[[ModelCall], None],
        stopping: threading.Event,
    ) -> None:
        self._settings, self._stopping = settings, stopping
        self._audited, self._audit = audited, audit
        self._endpoint = Endpoint(settings, stopping)
        self._recent: dict[str, ModelCall] = {}  # the audit log may not show these yet
        self._ledger = threading.RLock()

    def ask(
        self,
        caller: str,
        incident_id: str,
        messages: Sequence[Message],
        hosts: Iterable[str] = (),
        *,
        tools: Sequence[Function] = (),
        spare_tokens: int = 0,
        within_s: float = math.inf,
    ) -> Reply:
        """Raises NoReply. Each try may block for llm.timeout_s, and all together for `within_s`.

        `hosts` are names to mask even where they do not look like a host's. With `tools` the model
        is told to call some. The call is over budget unless it leaves `spare_tokens` for later.
        """
        mask, prompt = Mask(), Prompt(messages, tools).redacted()
        if self._settings.mask_addresses:
            prompt = prompt.hidden(mask, hosts)
        call = self._answered(incident_id, prompt.transcript()) or self._with_retries(
            lambda: self._reserve(caller, incident_id, prompt, spare_tokens), prompt, within_s
        )
        return Reply(
            mask.restore(call.reply),
            call.reply_tokens >= self._settings.max_reply_tokens,
            # What is masked has no character that JSON would escape.
            tuple(ToolCall(one.name, mask.restore(one.arguments)) for one in call.tool_calls),
        )

    def greatest_cost(self, messages: Sequence[Message], tools: Sequence[Function] = ()) -> int:
        """In tokens, of one try."""
        return Prompt(messages, tools).tokens() + self._settings.max_reply_tokens

    def _answered(self, incident_id: str, prompt: str) -> ModelCall | None:
        with self._ledger:
            known = [*self._recent.values(), *self._audited(incident_id)]
        wanted = self._settings.model, prompt, ""
        return next((one for one in known if (one.model, one.prompt, one.error) == wanted), None)

    def _with_retries(
        self, reserve: Callable[[], ModelCall], prompt: Prompt, within_s: float
    ) -> ModelCall:
        retries, pause_s = self._settings.retries, _FIRST_PAUSE_S
        deadline = time.monotonic() + within_s
        while True:
            try:
                return self._attempt(reserve(), prompt, deadline)
            except OtherParameters:
                continue
            except Failure as failure:
                pause_s = max(pause_s, failure.pause_s)
                longest_s = min(_LONGEST_PAUSE_S, deadline - time.monotonic())
                hopeless = not failure.passing or not retries or pause_s > longest_s
                if hopeless or self._stopping.wait(pause_s):
                    raise NoReply(redact(str(failure))) from None
            retries, pause_s = retries - 1, min(2 * pause_s, _LONGEST_PAUSE_S)

    def _reserve(self, caller: str, incident_id: str, prompt: Prompt, spare: int) -> ModelCall:
        """Until it ends, the call counts at its greatest cost."""
        call = ModelCall(
            id=uuid.uuid4().hex,
            incident_id=incident_id,
            caller=caller,
            model=self._settings.model,
            time_ns=time.time_ns(),
            elapsed_s=0.0,
            prompt=prompt.transcript(),
            reply="",
            prompt_tokens=prompt.tokens(),
            reply_tokens=self._settings.max_reply_tokens,
            error="under way",
        )
        with self._ledger:
            calls = {one.id: one for one in self._audited(incident_id)} | self._recent
            spent = sum(_cost(one) for one in calls.values() if one.incident_id == incident_id)
            if spent + _cost(call) + spare > self._settings.incident_tokens:
                raise OverBudget(
                    f"the incident has used {spent} of its {self._settings.incident_tokens} tokens,"
                    f" and this call may take {_cost(call)}; raise llm.incident_tokens to allow it"
                )
            self._remember(call)
        return call

    def _attempt(self, call: ModelCall, prompt: Prompt, deadline: float) -> ModelCall:
        began = time.monotonic()
        try:
            completion = self._endpoint.complete(prompt.messages, prompt.tools, deadline - began)
        except Failure as failure:
            call = replace(call, elapsed_s=time.monotonic() - began, error=redact(str(failure)))
            self._record(replace(call, prompt_tokens=0, reply_tokens=0) if failure.free else call)
            raise
        written = completion.text + "".join(
            one.name + one.arguments for one in completion.tool_calls
        )
        call = replace(
            call,
            elapsed_s=time.monotonic() - began,
            reply=completion.text,
            tool_calls=completion.tool_calls,
            prompt_tokens=completion.prompt_tokens or call.prompt_tokens,
            reply_tokens=completion.reply_tokens or estimate(written),
            error="",
        )
        self._record(call)
        return call

    def _record(self, call: ModelCall) -> None:
        self._remember(call)
        self._audit(call)

    def _remember(self, call: ModelCall) -> None:
        with self._ledger:
            self._recent[call.id] = call
            if len(self._recent) > _REMEMBERED_CALLS:
                del self._recent[next(iter(self._recent))]


def _cost(call: ModelCall) -> int:
    return call.prompt_tokens + call.reply_tokens
