"""Questions in words, and what a language model makes of an incident."""

from dataclasses import dataclass, field

from rootward.events.probes import ProbeOffer


@dataclass(frozen=True)
class Question:
    """A request in words. Its answer is an incident that lists `id` among its questions."""

    stream: str
    id: str
    time_ns: int
    text: str


@dataclass(frozen=True)
class Option:
    """A repair that the observer could plan, which a model may choose by its id."""

    id: str
    title: str


@dataclass(frozen=True)
class Consultation:
    """Asks a model about what the rules do not explain. `facts` are cited as E1, E2 and so on."""

    stream: str
    id: str
    incident_id: str
    time_ns: int
    since_ns: int
    question: str
    facts: list[str]
    services: list[str]
    namespace: str = ""
    options: list[Option] = field(default_factory=list)
    reach: ProbeOffer | None = None


@dataclass(frozen=True)
class Advice:
    """The end of a consultation. With no `service` the model had nothing that held up.

    `citations` are the facts and probe results that its claim rests on, in their own words.
    """

    stream: str
    id: str
    incident_id: str
    time_ns: int
    service: str = ""
    kind: str = ""
    claim: str = ""
    citations: list[str] = field(default_factory=list)
    option: str = ""
    note: str = ""  # why there is no claim
