"""The only way to a language model: redacted, within a budget, cached and audited."""

import threading
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from rootward.adapters.llm_endpoint import Endpoint, Failure, OtherParameters
from rootward.analysis.compression.tokens import estimate
from rootward.analysis.redaction import Mask, redact
from rootward.errors import RootwardError
from rootward.events.memory import ModelCall
from rootward.settings.model import LlmSettings

_REMEMBERED_CALLS = 256
_TOKENS_AROUND_A_MESSAGE = 8
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 30.0


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class Reply(NamedTuple):
    text: str
    cut_off: bool  # at llm.max_reply_tokens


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
        self, caller: str, incident_id: str, messages: Sequence[Message], hosts: Iterable[str] = ()
    ) -> Reply:
        """Raises NoReply. Each try may block for llm.timeout_s, unless the process is stopping.

        `hosts` are names to mask even where they do not look like a host's.
        """
        mask, texts = Mask(), [redact(message.content) for message in messages]
        if self._settings.mask_addresses:
            texts = mask.hide(texts, hosts)
        safe = [Message(message.role, text) for message, text in zip(messages, texts, strict=True)]
        call = self._answered(incident_id, _transcript(safe)) or self._with_retries(
            caller, incident_id, safe
        )
        return Reply(mask.restore(call.reply), call.reply_tokens >= self._settings.max_reply_tokens)

    def greatest_cost(self, messages: Sequence[Message]) -> int:
        """In tokens, of one try."""
        prompt = sum(estimate(one.content) + _TOKENS_AROUND_A_MESSAGE for one in messages)
        return prompt + self._settings.max_reply_tokens

    def _answered(self, incident_id: str, prompt: str) -> ModelCall | None:
        with self._ledger:
            known = [*self._recent.values(), *self._audited(incident_id)]
        wanted = self._settings.model, prompt, ""
        return next((one for one in known if (one.model, one.prompt, one.error) == wanted), None)

    def _with_retries(self, caller: str, incident_id: str, messages: list[Message]) -> ModelCall:
        retries, pause_s = self._settings.retries, _FIRST_PAUSE_S
        while True:
            try:
                return self._attempt(self._reserve(caller, incident_id, messages), messages)
            except OtherParameters:
                continue
            except Failure as failure:
                pause_s = max(pause_s, failure.pause_s)
                hopeless = not failure.passing or not retries or pause_s > _LONGEST_PAUSE_S
                if hopeless or self._stopping.wait(pause_s):
                    raise NoReply(redact(str(failure))) from None
            retries, pause_s = retries - 1, min(2 * pause_s, _LONGEST_PAUSE_S)

    def _reserve(self, caller: str, incident_id: str, messages: list[Message]) -> ModelCall:
        """Until it ends, the call counts at its greatest cost."""
        call = ModelCall(
            id=uuid.uuid4().hex,
            incident_id=incident_id,
            caller=caller,
            model=self._settings.model,
            time_ns=time.time_ns(),
            elapsed_s=0.0,
            prompt=_transcript(messages),
            reply="",
            prompt_tokens=self.greatest_cost(messages) - self._settings.max_reply_tokens,
            reply_tokens=self._settings.max_reply_tokens,
            error="under way",
        )
        with self._ledger:
            calls = {one.id: one for one in self._audited(incident_id)} | self._recent
            spent = sum(_cost(one) for one in calls.values() if one.incident_id == incident_id)
            if spent + _cost(call) > self._settings.incident_tokens:
                raise OverBudget(
                    f"the incident has used {spent} of its {self._settings.incident_tokens} tokens,"
                    f" and this call may take {_cost(call)}; raise llm.incident_tokens to allow it"
                )
            self._remember(call)
        return call

    def _attempt(self, call: ModelCall, messages: list[Message]) -> ModelCall:
        began = time.monotonic()
        try:
            completion = self._endpoint.complete([one._asdict() for one in messages])
        except Failure as failure:
            call = replace(call, elapsed_s=time.monotonic() - began, error=redact(str(failure)))
            self._record(replace(call, prompt_tokens=0, reply_tokens=0) if failure.free else call)
            raise
        call = replace(
            call,
            elapsed_s=time.monotonic() - began,
            reply=completion.text,
            prompt_tokens=completion.prompt_tokens or call.prompt_tokens,
            reply_tokens=completion.reply_tokens or estimate(completion.text),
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


def _transcript(messages: list[Message]) -> str:
    return "\n\n".join(f"[{one.role}]\n{one.content}" for one in messages)


def _cost(call: ModelCall) -> int:
    return call.prompt_tokens + call.reply_tokens
