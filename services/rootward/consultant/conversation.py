"""A consultation as a value, and what each reply and each probe result makes of it.

It has no clock and no chance in it. So after a restart the same replies, from the cache, lead to
the same requests, whose results are still in the topic.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rootward.analysis.chat import Call, Function, Json, Message
from rootward.consultant import tools, wording
from rootward.consultant.conclusion import Conclusion, Evidence, flaw
from rootward.consultant.tools import CONCLUDE, NO_SERVICE, Misuse
from rootward.events.inquiries import Advice, Consultation
from rootward.events.memory import ToolCall
from rootward.events.probes import Asker, Outcome, ProbeRequest, StepResult, Tool

_LONGEST_ECHO = 300
_SUBJECTS = ("service", "name", "database", "target")
_INCOMPLETE = "(incomplete: what is not here may still exist)"


class Awaited(NamedTuple):
    """A call of the latest reply that has gone to the probe. `place` is that of its answer."""

    place: int
    request_id: str
    step: Tool
    subject: str


@dataclass(frozen=True)
class Conversation:
    """It has ended with an `advice`, or waits for `awaited`; else it is the model's turn."""

    consultation: Consultation
    turns: int
    messages: tuple[Message, ...]
    evidence: Mapping[str, Evidence]
    replies: int = 0
    tried: frozenset[Tool] = frozenset()
    awaited: tuple[Awaited, ...] = ()
    probing: bool = True
    flaw: str = ""  # of the first conclusion
    advice: Advice | None = None  # its time is the sender's to set


def begin(consultation: Consultation, turns: int) -> Conversation:
    facts = {f"E{number}": Evidence(text) for number, text in enumerate(consultation.facts, 1)}
    talk = Conversation(consultation, turns, wording.opening(consultation, facts), facts)
    if not consultation.services:
        return give_up(talk, "no service is known that the model could name")
    return talk if turns > 1 else stop_probing(talk)


def question(talk: Conversation) -> tuple[list[Message], list[Function]]:
    """What to send on the model's turn."""
    *earlier, last = talk.messages
    if not talk.probing:  # in the last message, as some servers want no user's after a tool's
        last = last._replace(content=f"{last.content}\n{wording.CONCLUDE_NOW}")
    return [*earlier, last], _offered(talk)


def stop_probing(talk: Conversation) -> Conversation:
    return replace(talk, probing=False)


def give_up(talk: Conversation, note: str) -> Conversation:
    asked = talk.consultation
    return replace(talk, advice=Advice(asked.stream, asked.id, asked.incident_id, 0, note=note))


def after_reply(talk: Conversation, text: str, calls: Sequence[ToolCall]) -> Conversation:
    talk = replace(talk, replies=talk.replies + 1)
    if calls:
        talk = _after_calls(talk, calls)
    else:
        said = Message("assistant", text.strip()[:_LONGEST_ECHO] or "...")
        talk = replace(talk, messages=(*talk.messages, said, Message("user", wording.CALL_A_TOOL)))
    if not talk.advice and talk.replies >= talk.turns:
        note = f"the model had reached no conclusion after {talk.turns} replies"
        return give_up(talk, _did_not_hold(talk.flaw) if talk.flaw else note)
    # The last two replies are kept for a conclusion and its mending.
    return stop_probing(talk) if talk.replies >= talk.turns - 2 else talk


def requests(talk: Conversation, now_ns: int) -> list[ProbeRequest]:
    """One for each call, since a step that is refused takes its whole script with it."""
    stream, incident_id = talk.consultation.stream, talk.consultation.incident_id
    return [
        ProbeRequest(stream, one.request_id, incident_id, Asker.MODEL, now_ns, [one.step])
        for one in talk.awaited
    ]


def after_results(talk: Conversation, results: Mapping[str, StepResult]) -> Conversation:
    """`results` are by request id. A request without one has failed."""
    messages, evidence = list(talk.messages), dict(talk.evidence)
    for place, request_id, _, subject in talk.awaited:
        result = results.get(request_id, StepResult(Outcome.FAILED, "", "the probe did not answer"))
        failed = result.outcome not in (Outcome.OK, Outcome.PARTIAL)
        text = f"{result.text}\n{_INCOMPLETE}" if result.outcome is Outcome.PARTIAL else result.text
        label = f"E{len(evidence) + 1}"
        evidence[label] = Evidence(text, result.title, failed, subject)
        content = wording.shown(label, evidence[label]) + messages[place].content
        messages[place] = messages[place]._replace(content=content)
    return replace(talk, messages=tuple(messages), evidence=evidence, awaited=())


def _offered(talk: Conversation) -> list[Function]:
    probes = tools.probes(talk.consultation) if talk.probing else ()
    return [*probes, tools.conclude(talk.consultation)]


def _after_calls(talk: Conversation, written: Sequence[ToolCall]) -> Conversation:
    calls, answers, flaw_before = list[Call](), list[Message](), talk.flaw
    for number, one in enumerate(written[: wording.CALLS_IN_A_TURN]):
        # Ids of our own keep the prompt the same on a repeat. Some servers want nine characters.
        id = f"call{talk.replies:04}{number}"
        call, misuse = _read(id, one, _offered(talk))
        if call.name == CONCLUDE and talk.flaw != flaw_before:
            answer = wording.not_run("one conclusion is taken from a reply")
        elif call.name == CONCLUDE:
            talk = _after_conclusion(talk, call.arguments, misuse)
            answer = wording.not_accepted(talk.flaw)
        elif misuse:
            answer = wording.not_run(misuse)
        else:
            talk, answer = _after_probe(talk, call, place=len(talk.messages) + 1 + number)
        if talk.advice:
            return talk
        calls.append(call)
        answers.append(Message("tool", answer, answers=id))
    if len(written) > len(calls):
        answers[-1] = answers[-1]._replace(content=f"{answer}\n{wording.TOO_MANY_CALLS}")
    said = Message("assistant", "", tuple(calls))
    return replace(talk, messages=(*talk.messages, said, *answers))


def _read(id: str, written: ToolCall, offered: Sequence[Function]) -> tuple[Call, str]:
    """The call as it is shown back to the model, which no server will refuse, and any misuse."""
    function = next((one for one in offered if one.name == written.name), None)
    if function is None:
        names = ", ".join(one.name for one in offered)
        return Call(id, "unknown_tool", {}), f"the tools that you have now are {names}"
    try:
        return Call(id, function.name, tools.arguments_of(function, written.arguments)), ""
    except Misuse as misuse:
        return Call(id, function.name, {}), str(misuse)


def _after_probe(talk: Conversation, call: Call, place: int) -> tuple[Conversation, str]:
    step = tools.step_of(call.name, call.arguments, talk.consultation)
    if step in talk.tried:
        return talk, wording.not_run("you have made this call before")
    request_id = f"{talk.consultation.id}-{hashlib.sha256(repr(step).encode()).hexdigest()[:16]}"
    subject = next((call.arguments[name] for name in _SUBJECTS if name in call.arguments), "")
    awaited = *talk.awaited, Awaited(place, request_id, step, subject)
    return replace(talk, tried=talk.tried | {step}, awaited=awaited), ""


def _after_conclusion(talk: Conversation, arguments: Json, misuse: str) -> Conversation:
    asked, found = talk.consultation, misuse
    if not misuse:
        conclusion = Conclusion(**arguments).tidied()
        if conclusion.service == NO_SERVICE:
            return give_up(talk, "the model named no cause")
        if not (found := flaw(conclusion, talk.evidence, asked.services)):
            citations = [talk.evidence[label].wording for label in conclusion.evidence]
            said = conclusion.service, conclusion.kind, conclusion.claim, citations
            advice = Advice(asked.stream, asked.id, asked.incident_id, 0, *said, conclusion.option)
            return replace(talk, advice=advice)
    return give_up(talk, _did_not_hold(found)) if talk.flaw else replace(talk, flaw=found)


def _did_not_hold(flaw: str) -> str:
    return f"the model's conclusion did not hold up: {flaw}"
