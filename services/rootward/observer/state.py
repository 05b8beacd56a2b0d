"""What the observer remembers."""

from dataclasses import dataclass, field

from rootward.analysis.frontier import Frontier
from rootward.analysis.graphrca.method import GraphRca, Peak
from rootward.analysis.silence import Pulses
from rootward.analysis.topology import Topology
from rootward.events.alerts import Alert, AlertKind, Severity
from rootward.events.incidents import Incident
from rootward.events.windows import ServiceReport, Signal


@dataclass
class Sighting:
    """A signal as it last stood, and when that was."""

    signal: Signal
    last_ns: int


@dataclass
class Case:
    """An unresolved incident, with the confirmed signals and the alerts that belong to it."""

    incident: Incident
    revise_until_ns: int
    signals: dict[str, Signal] = field(default_factory=dict)
    alerts: dict[str, Alert] = field(default_factory=dict)
    calm_since_ns: int | None = None
    suspect: str = ""
    severity: Severity = Severity.LOW  # the worst so far, whatever people said of its like
    peak: Peak = field(default_factory=Peak)  # of the graphrca method

    @property
    def is_about_monitoring(self) -> bool:
        return any(alert.kind is not AlertKind.FAULT for alert in self.alerts.values())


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
    pulses: Pulses = field(default_factory=Pulses)
    graphrca: GraphRca = field(default_factory=GraphRca)
    false_alarms: dict[str, dict[str, float]] = field(default_factory=dict)
    standing: dict[str, list[Signal]] = field(default_factory=dict)
    sightings: dict[str, Sighting] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)

    def standing_signals(self) -> list[Signal]:
        return [signal for _, signals in sorted(self.standing.items()) for signal in signals]
