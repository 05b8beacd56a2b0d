"""The services that read a topic: what each reads, keeps and runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from rootward.adapters.store import Store
from rootward.analysis.cluster.ledger import Shard
from rootward.analysis.frontier import EndedStreams
from rootward.compressor.handler import Compressor
from rootward.compressor.state import SeenBatches, StreamDrafts
from rootward.detector.handler import Detector
from rootward.detector.state import OpenWindows, ServiceBaselines
from rootward.events.cluster import Change
from rootward.events.contexts import Context
from rootward.events.figures import Figures, ServiceGraph
from rootward.events.handler import Handler
from rootward.events.incidents import Incident
from rootward.events.memory import Feedback, LogSummary, ModelCall, Task
from rootward.events.probes import ProbeResult
from rootward.events.repairs import AuditEntry
from rootward.events.silences import Silence
from rootward.events.telemetry import Batch, Watermark
from rootward.events.topics import Topic
from rootward.events.windows import Summary
from rootward.indexer.handler import Indexer
from rootward.indexer.marks import Marks
from rootward.observer.handler import Observation, Observer
from rootward.observer.state import StreamState
from rootward.settings.model import Settings
from rootward.summarizer.handler import Summarizer, SummarizerState


@dataclass(frozen=True)
class Service:
    name: str
    topic: Topic
    reads: tuple[type, ...]
    handler: Callable[[Settings, int, int], Handler]  # for a partition, of so many
    state_topic: Topic | None = None
    keeps: tuple[type, ...] = ()


SUMMARIZER = Service(
    "summarizer",
    Topic.TELEMETRY,
    (Batch, Watermark),
    Summarizer,
    Topic.SUMMARIZER_STATE,
    (SummarizerState,),
)
DETECTOR = Service(
    "detector",
    Topic.SUMMARIES,
    (Summary,),
    Detector,
    Topic.DETECTOR_STATE,
    (EndedStreams, OpenWindows, ServiceBaselines),
)
COMPRESSOR = Service(
    "compressor",
    Topic.TELEMETRY,
    (Batch, Watermark),
    Compressor,
    Topic.COMPRESSOR_STATE,
    (SeenBatches, StreamDrafts),
)
OBSERVER = Service(
    "observer",
    Topic.OBSERVATIONS,
    get_args(Observation),
    lambda settings, *_: Observer(settings),
    Topic.OBSERVER_STATE,
    (EndedStreams, StreamState, Shard),
)
STATEFUL = [SUMMARIZER, DETECTOR, COMPRESSOR, OBSERVER]
ABOUT_INCIDENTS = (
    *(Incident, Feedback, Task, ModelCall, LogSummary),
    *(Change, AuditEntry, ProbeResult, Silence),
)


def indexers(store: Store) -> list[Service]:
    """One for each topic, so that an incident never waits behind telemetry."""

    def handler(*_: object) -> Handler:
        return Indexer(store, time.time_ns)

    def of_telemetry(settings: Settings, partition: int, partitions: int) -> Handler:
        marks = Marks(store, time.time_ns, settings.windows, partition, partitions)
        return Indexer(store, time.time_ns, marks)

    return [
        Service("indexer", Topic.TELEMETRY, (Batch, Watermark), of_telemetry),
        Service("incident-indexer", Topic.INCIDENTS, ABOUT_INCIDENTS, handler),
        Service("context-indexer", Topic.CONTEXTS, (Context,), handler),
        Service("figure-indexer", Topic.FIGURES, (Figures, ServiceGraph), handler),
    ]
