"""What the outside tells the observer: alerts, and when trouble began."""

from dataclasses import dataclass, field
from enum import StrEnum


class Severity(StrEnum):
    """From least to most severe."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class AlertKind(StrEnum):
    FAULT = "fault"
    TEST = "test"  # someone pressed a contact point's test button
    MONITORING = "monitoring"  # the rule had no data or failed; its service may be well


@dataclass(frozen=True)
class Alert:
    """One alert of a webhook, firing or resolved. The fingerprint is its identity.

    `time_ns` is when Rootward learned of it: arrival if live, else its start or end.
    `started_ns` is null when the sender does not say.
    """

    stream: str
    fingerprint: str
    name: str
    firing: bool
    time_ns: int
    started_ns: int | None = None
    kind: AlertKind = AlertKind.FAULT
    severity: Severity = Severity.MEDIUM
    origin: str = ""  # grafana or alertmanager
    group: str = ""  # alerts that the sender put in one notification share it
    service: str = ""
    namespace: str = ""
    node: str = ""
    summary: str = ""
    url: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Focus:
    """Says when trouble began. The stream then yields exactly one incident, for that time."""

    stream: str
    time_ns: int
