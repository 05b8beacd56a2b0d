"""What the compressor saves at a checkpoint."""

from dataclasses import dataclass, field

from rootward.analysis.compression.metrics import Course
from rootward.analysis.compression.windows import Compression
from rootward.analysis.frontier import EndedStreams
from rootward.events.telemetry import Watermark


@dataclass
class Draft:
    """A context in the making. `opened_by` and `last_batch` are the ids of batches."""

    service: str
    from_ns: int
    compression: Compression
    opened_by: str
    last_batch: str
    received_ns: int


@dataclass
class StreamDrafts:
    """One stream. Contexts before `closed_ns` are sent; `heard_ns` is by the senders' clocks."""

    closed_ns: int = 0
    heard_ns: int = 0
    sources: dict[str, Watermark] = field(default_factory=dict)
    drafts: dict[str, Draft] = field(default_factory=dict)
    courses: dict[str, Course] = field(default_factory=dict)


@dataclass
class SeenBatches:
    """Hashes of the latest batches' ids, oldest first, and the streams that have ended."""

    hashes: list[int] = field(default_factory=list)
    ended: EndedStreams = field(default_factory=EndedStreams)
