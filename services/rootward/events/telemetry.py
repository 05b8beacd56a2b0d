"""What sources send: batches of spans, logs and metrics, and watermarks."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

from rootward.events.table import Float64, Int64, Table, Text, UInt8, UInt64, columns_of
from rootward.times import LATEST

LIVE = "live"


class SpanKind(IntEnum):
    """The numbers are OTLP's."""

    UNSPECIFIED = 0
    INTERNAL = 1
    SERVER = 2
    CLIENT = 3
    PRODUCER = 4
    CONSUMER = 5


class SpanStatus(IntEnum):
    """UNKNOWN is for sources that cannot say; OTLP's "unset" means that nothing failed."""

    UNKNOWN = 0
    OK = 1
    ERROR = 2


class Level(IntEnum):
    UNKNOWN = 0
    DEBUG = 1
    INFO = 2
    WARNING = 3
    ERROR = 4
    FATAL = 5


class MetricKind(IntEnum):
    GAUGE = 0
    COUNTER = 1  # a running total, which may reset
    DELTA = 2  # the increase since the last point
    HISTOGRAM = 3  # running totals: `value` is the sum of `count` observations
    DELTA_HISTOGRAM = 4


class Span(NamedTuple):
    trace: str  # as the sender spells it, in lower case
    span_id: int
    parent_id: int  # 0 for a root
    start_ns: int
    time_ns: int  # when it ended, which is where it is booked
    service: str
    operation: str
    kind: int = SpanKind.UNSPECIFIED
    status: int = SpanStatus.UNKNOWN
    message: str = ""  # why it failed
    peer: str = ""  # what a client span called: a service, a database or host:port
    namespace: str = ""
    instance: str = ""  # the pod or process
    node: str = ""


class Log(NamedTuple):
    time_ns: int
    service: str
    body: str
    level: int = Level.UNKNOWN
    trace: str = ""
    span_id: int = 0
    namespace: str = ""
    instance: str = ""
    node: str = ""
    header: str = ""  # what stood before the body in a raw line: searchable, but never a signal
    component: str = ""  # the logger or program
    file: str = ""
    line: int = 0  # where in the file it began, from 1


class Metric(NamedTuple):
    time_ns: int
    service: str
    name: str
    value: float
    kind: int = MetricKind.GAUGE
    observations: float = 0.0  # a histogram's count
    unit: str = ""
    labels: str = ""  # key=value pairs, sorted and joined by commas
    namespace: str = ""
    instance: str = ""
    node: str = ""


@dataclass(frozen=True, eq=False)
class Observed(Table):
    """The columns that all telemetry has."""

    time_ns: Int64
    service: Text
    namespace: Text
    instance: Text
    node: Text

    def check(self) -> None:
        super().check()
        if len(self) and not 0 <= self.extent[0] <= self.extent[1] <= LATEST:
            raise ValueError("a time lies outside the years 1970 to 2200")

    @cached_property
    def extent(self) -> tuple[int, int]:
        """The first and the last time. There must be rows."""
        return int(self.time_ns.min()), int(self.time_ns.max())

    def __len__(self) -> int:
        return len(self.time_ns)


@dataclass(frozen=True, eq=False)
class Spans(Observed):
    """Spans as packed little-endian columns. `time_ns` is when each ended."""

    Row = Span
    trace: Text
    span_id: UInt64
    parent_id: UInt64
    start_ns: Int64
    operation: Text
    kind: UInt8
    status: UInt8
    message: Text
    peer: Text


@dataclass(frozen=True, eq=False)
class Logs(Observed):
    """Log records as packed little-endian columns."""

    Row = Log
    body: Text
    level: UInt8
    trace: Text
    span_id: UInt64
    header: Text
    component: Text
    file: Text
    line: Int64


@dataclass(frozen=True, eq=False)
class Metrics(Observed):
    """Metric points as packed little-endian columns."""

    Row = Metric
    name: Text
    value: Float64
    kind: UInt8
    observations: Float64
    unit: Text
    labels: Text


Telemetry = Spans | Logs | Metrics


@dataclass(frozen=True)
class Batch:
    """Telemetry of one kind. Batches with the same id are the same batch, sent again."""

    stream: str
    id: str
    received_ns: int
    rows: Telemetry

    @staticmethod
    def of(stream: str, rows: Telemetry, received_ns: int, sequence: int = 0) -> "Batch":
        """The id comes from the content. `sequence` tells apart batches that really repeat."""
        digest = blake2b(f"{stream}\0{sequence}\0".encode(), digest_size=12)
        digest.update("\0".join(rows.strings).encode())
        for name in columns_of(type(rows)):
            digest.update(getattr(rows, name).tobytes())
        return Batch(stream, digest.hexdigest(), received_ns, rows)


@dataclass(frozen=True)
class Watermark:
    """A source's promise that it has sent everything older than `time_ns`.

    `sent_ns` is the wall clock, by which a dead source expires. `final` ends the stream.
    `refused_ns` is when it last turned telemetry away, if ever.
    """

    stream: str
    source: str
    time_ns: int
    sent_ns: int
    final: bool = False
    refused_ns: int = 0
