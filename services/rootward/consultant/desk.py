"""Drives the open consultations: asks the model, sends requests and advice, and keeps the time.

Nothing is saved. The topic holds each consultation, its probes' results and its advice, and is
read again from the oldest consultation that is still remembered.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from rootward.adapters.llm import Model, NoReply, OverBudget
from rootward.analysis.redaction import redact
from rootward.consultant import conversation
from rootward.consultant.conversation import Conversation
from rootward.errors import Unavailable
from rootward.events.handler import Publish
from rootward.events.inquiries import Advice, Consultation
from rootward.events.probes import ProbeResult, StepResult
from rootward.events.telemetry import LIVE
from rootward.settings.agent import AgentSettings
from rootward.times import HOUR, SECOND, nanoseconds

log = logging.getLogger(__name__)

CALLER = "consultant"
_SHARE_OF_THE_WAIT = 0.95  # so that the observer still listens when it is told that time is up
_REMEMBERED_NS = HOUR  # an observer that restarts sends its last consultations again
_TOKENS_OF_A_TURN = 600  # about what its calls and their results add to the prompt


@dataclass
class _Case:
    talk: Conversation
    deadline_ns: int
    results: dict[str, StepResult] = field(default_factory=dict)
    results_due_ns: int | None = None  # None until the awaited requests are sent


class Desk:
    """Give it all that is in the topic before each `work`. Only one may work at a time."""

    def __init__(
        self,
        settings: AgentSettings,
        model: Model,
        publish: Publish,
        now_ns: Callable[[], int],
        is_stopping: Callable[[], bool],
    ) -> None:
        self._settings, self._model, self._publish = settings, model, publish
        self._now_ns, self._is_stopping = now_ns, is_stopping
        self._open: dict[str, _Case] = {}  # first the one that has waited longest for the model
        self._seen: dict[str, tuple[int, int]] = {}  # offset and time of each consultation

    def receive(self, event: object, offset: int) -> None:
        match event:
            case Consultation() if event.id not in self._seen:
                # A replay's time is that of its recording, and says nothing of its age.
                now_ns = self._now_ns()
                asked_ns = min(event.time_ns, now_ns) if event.stream == LIVE else now_ns
                wait_ns = nanoseconds(self._settings.model_wait_s * _SHARE_OF_THE_WAIT)
                talk = conversation.begin(event, self._settings.model_turns)
                self._open[event.id] = _Case(talk, asked_ns + wait_ns)
                self._seen[event.id] = offset, asked_ns
            case ProbeResult(steps=[step]) if case := self._open.get(event.id.rpartition("-")[0]):
                case.results.setdefault(event.id, step)
            case Advice():
                self._open.pop(event.id, None)

    def forget(self) -> None:
        """Another replica has taken over."""
        self._open, self._seen = {}, {}

    def oldest_needed(self) -> int | None:
        """The offset from which a successor has to read."""
        since_ns = self._now_ns() - _REMEMBERED_NS
        self._seen = {
            id: one for id, one in self._seen.items() if id in self._open or one[1] > since_ns
        }
        return min((offset for offset, _ in self._seen.values()), default=None)

    def work(self) -> None:
        """Blocks for at most one reply of the model. Consultations take turns at it."""
        for id in list(self._open):
            self._attend(id)
        if waiting := [id for id, one in self._open.items() if not one.talk.awaited]:
            id = waiting[0]
            case = self._open[id] = self._open.pop(id)
            case.talk = self._guarded_turn(case)
            self._attend(id)

    def _attend(self, id: str) -> None:
        case, now_ns = self._open[id], self._now_ns()
        if not case.talk.advice and now_ns >= case.deadline_ns:
            seconds = self._settings.model_wait_s
            note = f"there was no conclusion within {seconds:g} s (agent.model_wait_s)"
            case.talk = conversation.give_up(case.talk, note)
        if case.talk.advice:
            self._publish([replace(case.talk.advice, time_ns=now_ns)])
            del self._open[id]
        elif case.talk.awaited:
            requests = conversation.requests(case.talk, now_ns)
            unanswered = [one for one in requests if one.id not in case.results]
            if unanswered and case.results_due_ns is None:
                self._publish(unanswered)
                case.results_due_ns = now_ns + nanoseconds(self._settings.probe_wait_s)
            if not unanswered or now_ns >= (case.results_due_ns or 0):
                case.talk = conversation.after_results(case.talk, case.results)
                case.results_due_ns = None

    def _guarded_turn(self, case: _Case) -> Conversation:
        try:
            return self._turn(case.talk, (case.deadline_ns - self._now_ns()) / SECOND)
        except (NoReply, Unavailable) as error:
            if self._is_stopping():  # it is taken up again after the restart
                return case.talk
            return conversation.give_up(case.talk, f"the model gave no reply: {error}")
        except Exception as error:  # advice is not worth the observer's process
            log.exception("consultation %s failed", case.talk.consultation.id)
            return conversation.give_up(case.talk, f"it failed: {redact(repr(error))[:500]}")

    def _turn(self, talk: Conversation, within_s: float) -> Conversation:
        """A turn that may probe has to leave enough of the budget for a conclusion."""
        messages, tools = conversation.question(talk)
        closing = conversation.stop_probing(talk)
        spare = self._model.greatest_cost(*conversation.question(closing)) + _TOKENS_OF_A_TURN
        try:
            reply = self._model.ask(
                CALLER,
                talk.consultation.incident_id,
                messages,
                tools=tools,
                spare_tokens=spare if talk.probing else 0,
                within_s=within_s,
            )
        except OverBudget:
            if talk.probing:
                return closing
            raise
        return conversation.after_reply(talk, reply.text, reply.calls)
