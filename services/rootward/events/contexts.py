"""What the compressor makes of telemetry."""

from dataclasses import dataclass, field
from enum import StrEnum


class FindingKind(StrEnum):
    LOG = "log"
    CHANGE = "change"  # a log line that tells of a deployment, a restart or a new configuration
    METRIC = "metric"  # a series that moved
    STEADY = "steady"  # one that did not


@dataclass(order=True, slots=True)
class Place:
    """The way back to a raw line. A time or line that is not known is 0."""

    time_ns: int
    file: str = ""
    line: int = 0


@dataclass
class Finding:
    """The log records of one wording, level and set of codes; or one metric's series.

    `level` is the records' own, or judged if they have none; `concern` is higher where their
    words or codes say worse. `example` is the first of them, and empty in the short form of
    routine. `addresses`, `hosts` and `words` (of later records, which the example lacks)
    hold the first few distinct ones. `after` is the change or the other error that came just
    before the first record. For a metric, `latest` is its last move and `size` its largest, from
    0 to 1.
    """

    id: str
    kind: FindingKind
    service: str
    level: int
    concern: int
    count: int
    first: Place
    last: Place
    pattern: str
    example: str = ""
    component: str = ""
    codes: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    after: Place | None = None
    latest: str = ""
    size: float = 0.0


@dataclass(frozen=True)
class LeftOut:
    """Findings that found no room: how many, how many of them severe, and their log records."""

    findings: int = 0
    severe: int = 0
    records: int = 0

    def __add__(self, other: "LeftOut") -> "LeftOut":
        return LeftOut(
            self.findings + other.findings, self.severe + other.severe, self.records + other.records
        )


@dataclass(frozen=True)
class Context:
    """What mattered in one service's telemetry from `from_ns` up to `to_ns`.

    `received_ns` is when the last of that telemetry arrived, from which retention counts. Each
    log record is counted in one context alone, either in a finding or in `left_out`.
    """

    stream: str
    id: str
    service: str
    from_ns: int
    to_ns: int
    received_ns: int
    findings: list[Finding] = field(default_factory=list)
    left_out: LeftOut = field(default_factory=LeftOut)
