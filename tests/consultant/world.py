"""A desk with the real client and codec, on fake time. Its probe answers as it is told to."""

import json
import threading
from dataclasses import replace

from rootward.adapters.llm import Model
from rootward.consultant.desk import Desk
from rootward.events.codec import Decoder, encode
from rootward.events.inquiries import Advice, Consultation, Option
from rootward.events.probes import Outcome, ProbeOffer, ProbeRequest, ProbeResult, StepResult
from rootward.settings.agent import AgentSettings
from rootward.settings.model import LlmSettings
from rootward.times import SECOND

NOW = 1_800_000_000 * SECOND
FACTS = ["till: 31% of requests fail, usually 0%", "till waits 2.5 s for ledger, usually 0.1 s"]
REFUSED = "x412 ERROR connection to 10.0.0.7:5432 failed: too many clients"
EVERYTHING = ProbeOffer("live", NOW, True, True, ["accounts"], ["status"])

SEARCH = "search_logs", {"service": "ledger", "errors_only": True}


def concluding(**changes):
    claim = "ledger was refused 412 times by 10.0.0.7:5432 (E3), so till fails."
    usual = {"service": "ledger", "kind": "dependency.connections", "claim": claim}
    return "conclude", usual | {"evidence": ["E3", "E1"]} | changes


def consultation(id="c1", **changes):
    usual = Consultation(
        *("live", id, f"inc-{id}", NOW, NOW - 300 * SECOND, "why does till fail?", FACTS),
        services=["till", "ledger", "ledger-db"],
        namespace="market",
        options=[Option("o1", "restart ledger"), Option("o2", "roll ledger back")],
    )
    return replace(usual, **changes)


class World:
    def __init__(self, url, llm=(), **agent):
        self.now_ns, self.topic, self.sent, self.audit = NOW, [], [], []
        self.probe = lambda step: StepResult(Outcome.OK, "errors of ledger", REFUSED)
        self._settings = LlmSettings(url=url, **{"retries": 0} | dict(llm)), AgentSettings(**agent)
        self.restart()

    def restart(self):
        llm, agent = self._settings
        self.stopping, self._read = threading.Event(), 0
        model = Model(llm, self.audited, self.audit.append, self.stopping)
        self.desk = Desk(agent, model, self._publish, lambda: self.now_ns, self.stopping.is_set)

    def audited(self, incident_id):
        return [one for one in self.audit if one.incident_id == incident_id]

    def work(self, times=1):
        for _ in range(times):
            for offset in range(self._read, len(self.topic)):
                self.desk.receive(self.topic[offset], offset)
            self._read = len(self.topic)
            self.desk.work()

    def consult(self, **changes):
        """With time to spare, in which a second advice would show."""
        self.topic.append(consultation(**changes))
        self.work(20)
        (advice,) = self.advice
        return advice

    @property
    def advice(self):
        return [one for one in self.sent if isinstance(one, Advice)]

    @property
    def steps(self):
        return [step for one in self.sent if isinstance(one, ProbeRequest) for step in one.steps]

    def _publish(self, events):
        for event in events:
            self.sent.append(Decoder([Advice, ProbeRequest]).decode(encode(event)))
            if isinstance(event, Advice):
                self.topic.append(event)
            elif result := self.probe(*event.steps):
                self.topic.append(answer(event, result))


def answer(request, result):
    return ProbeResult(request.stream, request.id, request.incident_id, request.asker, 0, [result])


def told(endpoint, number=-1):
    """What the tools answered, as far as that request."""
    messages = json.loads(endpoint.bodies[number])["messages"]
    return [one["content"] for one in messages if one["role"] == "tool"]


def offered(endpoint, number=-1):
    return [one["function"]["name"] for one in json.loads(endpoint.bodies[number])["tools"]]
