"""What the observer passes on to be drawn: the service graph, and each window's figures."""

from dataclasses import dataclass, field

from rootward.events.telemetry import Metrics


@dataclass(frozen=True)
class GraphService:
    """An `external` one is known only from the client spans of its callers.

    The figures are of the last minute or so. For an external one, `rate` is that of calls to it.
    """

    name: str
    namespace: str = ""
    nodes: list[str] = field(default_factory=list)
    external: bool = False
    rate: float | None = None
    error_rate: float | None = None
    p95_s: float | None = None


@dataclass(frozen=True)
class GraphCall:
    """With no `rate`, only the cluster's configuration says that it is made."""

    caller: str
    callee: str
    rate: float | None = None


@dataclass(frozen=True)
class ServiceGraph:
    """A stream's whole graph, or with `incident_id` the part of it around that incident.

    A higher revision replaces a lower one. All Figures before `through_ns` were sent before it.
    `left_out` counts the services that it had no room for.
    """

    stream: str
    revision: int
    time_ns: int
    through_ns: int
    services: list[GraphService]
    calls: list[GraphCall]
    left_out: int = 0
    incident_id: str = ""


@dataclass(frozen=True)
class Figures:
    """A point for each service, series and window. analysis/trends.py names the series."""

    stream: str
    points: Metrics
