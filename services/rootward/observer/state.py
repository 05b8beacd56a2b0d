"""What the observer remembers."""

from dataclasses import dataclass, field

from rootward.analysis.frontier import Frontier
from rootward.analysis.topology import Topology
from rootward.events.alerts import Alert, AlertKind
from rootward.events.incidents import Incident
from rootward.events.windows import ServiceReport, Signal


@dataclass
class Sighting:
    """A signal at its strongest, and when it last stood."""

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

    @property
    def suspect(self) -> str:
        return self.incident.causes[0].entity.name if self.incident.causes else ""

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
    standing: dict[str, list[Signal]] = field(default_factory=dict)
    sightings: dict[str, Sighting] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)

    def standing_signals(self) -> list[Signal]:
        return [signal for _, signals in sorted(self.standing.items()) for signal in signals]
