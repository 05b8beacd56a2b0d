"""What the observer remembers."""

from dataclasses import dataclass, field

from rootward.analysis.cluster.drift import Departure
from rootward.analysis.cluster.ledger import Coverage
from rootward.analysis.frontier import Frontier
from rootward.analysis.graphrca.method import GraphRca, Peak
from rootward.analysis.recent_traffic import RecentTraffic
from rootward.analysis.silence import Pulses
from rootward.analysis.topology import Topology
from rootward.events.alerts import Alert, AlertKind, Severity
from rootward.events.cluster import Finding
from rootward.events.incidents import Entity, Incident
from rootward.events.windows import ServiceReport, Signal
from rootward.observer.agent.state import QUESTION, Agency, Work


@dataclass
class Sighting:
    """A signal as it last stood, and when that was."""

    signal: Signal
    last_ns: int


@dataclass
class Case:
    """An unresolved incident, with the confirmed signals, findings and alerts that belong to it.

    Of its findings, the likeliest cause comes first. `onset_ns` is when the latest harm began.
    It keeps the `departures` and `doubts` that bore on it, which a repair takes out of the cluster.
    """

    incident: Incident
    revise_until_ns: int
    onset_ns: int = 0
    findings: list[Finding] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    doubts: list[Finding] = field(default_factory=list)
    signals: dict[str, Signal] = field(default_factory=dict)
    alerts: dict[str, Alert] = field(default_factory=dict)
    calm_since_ns: int | None = None
    suspect: str = ""
    severity: Severity = Severity.LOW  # the worst so far, whatever people said of its like
    peak: Peak = field(default_factory=Peak)  # of the graphrca method
    work: Work = field(default_factory=Work)

    @property
    def told(self) -> dict[str, Alert]:
        """Its real alerts, without those that stand for questions."""
        return {key: one for key, one in self.alerts.items() if one.origin != QUESTION}

    @property
    def is_about_monitoring(self) -> bool:
        return any(alert.kind is not AlertKind.FAULT for alert in self.alerts.values())

    @property
    def is_real(self) -> bool:
        """Whether it rests on more than a question."""
        return bool(self.signals or self.findings or self.told)

    @property
    def is_calm(self) -> bool:
        return self.calm_since_ns is not None

    @property
    def flawed(self) -> set[str]:
        """All that its findings blame or explain."""
        return {name for one in self.findings for name in (one.entity.name, *one.victims)}

    @property
    def involved(self) -> set[str]:
        return {self.suspect, *self.flawed, *(one.service for one in self.signals.values())}


@dataclass
class Noticed:
    """From when until when a finding has been made, with only short breaks."""

    first_ns: int
    last_ns: int


@dataclass
class ClusterKnowledge:
    """What was concluded when a stream's cluster was last judged. Its objects are kept apart.

    Each of `faults` is a cause followed by its symptoms, and `doubts` have done no harm yet.
    `unwell_ns` is when each service lately was not well. With `held`, the faults are those of a
    recording, and wait for its end.
    """

    judged_ns: int = 0
    next_look_ns: int = 0
    coverage: Coverage = field(default_factory=Coverage)
    noticed: dict[str, Noticed] = field(default_factory=dict)
    faults: list[list[Finding]] = field(default_factory=list)
    doubts: list[Finding] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    unwell_ns: dict[str, int] = field(default_factory=dict)
    harmful: dict[str, Entity] = field(default_factory=dict)  # by key, believed yet or not
    held: bool = False


@dataclass
class Survey:
    """Of the last graph that was sent: digests of its `shape`, and of each incident's services."""

    traffic: RecentTraffic = field(default_factory=RecentTraffic)
    revision: int = 0
    time_ns: int = 0
    shape: int = 0
    about: dict[str, int] = field(default_factory=dict)


@dataclass
class StreamState:
    """One stream as the observer knows it at event time `now_ns`."""

    stream: str
    now_ns: int = 0
    frontier: Frontier = field(default_factory=Frontier)
    waiting: list[ServiceReport] = field(default_factory=list)
    early_alerts: list[Alert] = field(default_factory=list)
    past_alerts: dict[str, Alert] = field(default_factory=dict)
    focus_ns: int | None = None
    focus_opened: bool = False
    topology: Topology = field(default_factory=Topology)
    cluster: ClusterKnowledge = field(default_factory=ClusterKnowledge)
    pulses: Pulses = field(default_factory=Pulses)
    graphrca: GraphRca = field(default_factory=GraphRca)
    false_alarms: dict[str, dict[str, float]] = field(default_factory=dict)
    standing: dict[str, list[Signal]] = field(default_factory=dict)
    sightings: dict[str, Sighting] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    ended: list[Case] = field(default_factory=list)  # live, until their work is wound up
    recovered_ns: dict[str, int] = field(default_factory=dict)  # by service, after a repair
    spent: dict[str, int] = field(default_factory=dict)  # the events of signals that outlived one
    agency: Agency = field(default_factory=Agency)
    survey: Survey = field(default_factory=Survey)

    def standing_signals(self) -> list[Signal]:
        return [signal for _, signals in sorted(self.standing.items()) for signal in signals]
