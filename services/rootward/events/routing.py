"""Which topic and partitions an event goes to, and how a large one is cut to fit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from rootward.events.actions import ExecutorOffer, Plan
from rootward.events.alerts import Alert, Focus
from rootward.events.cluster import Change, ClusterUpdate
from rootward.events.contexts import Context
from rootward.events.figures import Figures, ServiceGraph
from rootward.events.incidents import Incident
from rootward.events.inquiries import Advice, Consultation, Question
from rootward.events.memory import Feedback, LogSummary, ModelCall, Task
from rootward.events.plumbing import DeadLetter
from rootward.events.probes import Asker, ProbeOffer, ProbeRequest, ProbeResult
from rootward.events.repairs import AuditEntry, Decision, Health, StopSwitch, Withdrawal
from rootward.events.silences import Silence
from rootward.events.status import RepairStatus, Source
from rootward.events.table import Table
from rootward.events.telemetry import LIVE, Batch, Metrics, Telemetry, Watermark
from rootward.events.topics import Topic
from rootward.events.windows import Report, Summary, Tallies

_MAX_ROWS = 20_000
_MAX_CHARACTERS = 1_500_000  # at four bytes each, still well under the topics' limit
_MAX_SERVICE_REPORTS = 1000
_ANSWERED_ON = {Asker.EXECUTOR: Topic.ACTIONS, Asker.MODEL: Topic.CONSULTATIONS}

AnyTable = TypeVar("AnyTable", bound=Table)


class Routed(NamedTuple):
    topic: Topic
    partition: int
    event: object
    key: str = ""


def route(event: object, partitions: Callable[[Topic], int]) -> Iterator[Routed]:
    match event:
        case Batch():
            yield from _batch(event, partitions(Topic.TELEMETRY))
        case Watermark():
            everywhere = range(partitions(Topic.TELEMETRY))
            yield from (Routed(Topic.TELEMETRY, partition, event) for partition in everywhere)
        case Summary():
            yield from _summary(event, partitions(Topic.SUMMARIES))
        case Report():
            yield from _report(event, _owner(event.stream, partitions(Topic.OBSERVATIONS)))
        case Figures() | ServiceGraph():
            yield from _to_be_drawn(event, _owner(event.stream, partitions(Topic.FIGURES)))
        case Alert() | Focus():
            owner = _owner(event.stream, partitions(Topic.OBSERVATIONS))
            yield Routed(Topic.OBSERVATIONS, owner, event)
        case ClusterUpdate():
            owner = _owner(event.stream, partitions(Topic.OBSERVATIONS))
            yield from (Routed(Topic.OBSERVATIONS, owner, part) for part in _update(event))
        case Context():
            yield Routed(Topic.CONTEXTS, _hash(event.id) % partitions(Topic.CONTEXTS), event)
        case Incident() | Task() | ModelCall() | LogSummary() | Change():
            yield Routed(Topic.INCIDENTS, 0, event)
        case Feedback() | Silence():
            yield Routed(Topic.INCIDENTS, 0, event)
            owner = _owner(event.stream, partitions(Topic.OBSERVATIONS))
            yield Routed(Topic.OBSERVATIONS, owner, event)
        case DeadLetter() | Source() | RepairStatus():
            yield _keyed(event)
        case _:
            yield from _between_agents(event, partitions)


def _between_agents(event: object, partitions: Callable[[Topic], int]) -> Iterator[Routed]:
    def to_observer(stream: str, told: object) -> Routed:
        return Routed(Topic.OBSERVATIONS, _owner(stream, partitions(Topic.OBSERVATIONS)), told)

    match event:
        case ProbeRequest():
            yield Routed(Topic.PROBES, _hash(event.id) % partitions(Topic.PROBES), event)
        case ProbeResult():
            yield Routed(Topic.INCIDENTS, 0, event)
            if event.asker is not Asker.CLIENT:  # which reads it from the store
                brief = replace(event, steps=[replace(step, raw="") for step in event.steps])
                topic = _ANSWERED_ON.get(event.asker)
                yield Routed(topic, 0, brief) if topic else to_observer(event.stream, brief)
        case Plan() | Health() | Decision() | Withdrawal() | StopSwitch():
            yield Routed(Topic.ACTIONS, 0, event)
        case AuditEntry():
            yield Routed(Topic.INCIDENTS, 0, event)
            yield to_observer(event.stream, event)
        case Advice():
            yield to_observer(event.stream, event)
            yield Routed(Topic.CONSULTATIONS, 0, event)  # so that a restart does not answer again
        case Question() | ProbeOffer() | ExecutorOffer():
            yield to_observer(event.stream, event)
        case Consultation():
            yield Routed(Topic.CONSULTATIONS, 0, event)
        case _:
            raise TypeError(f"{type(event).__name__} is not an event")


def _to_be_drawn(event: Figures | ServiceGraph, partition: int) -> Iterator[Routed]:
    if isinstance(event, Figures):
        for piece in _pieces(event.points):
            yield Routed(Topic.FIGURES, partition, Figures(event.stream, piece))
    else:
        yield Routed(Topic.FIGURES, partition, event)


def _keyed(event: DeadLetter | Source | RepairStatus) -> Routed:
    if isinstance(event, DeadLetter):
        return Routed(Topic.DEAD_LETTERS, 0, event, event.id)
    key = f"sources/{event.name}" if isinstance(event, Source) else "repairs"
    return Routed(Topic.STATUS, 0, event, key)


def _hash(text: str) -> int:
    return crc32(text.encode())


def _owner(stream: str, partitions: int) -> int:
    """Live has a partition to itself, so that no alert waits behind a replay."""
    return 0 if stream == LIVE or partitions == 1 else 1 + _hash(stream) % (partitions - 1)


def _batch(batch: Batch, partitions: int) -> Iterator[Routed]:
    shares = _shares(batch.rows, _join_key(batch.rows), partitions)
    for partition, share in enumerate(shares):
        for number, piece in enumerate(_pieces(share)):
            part = replace(batch, id=f"{batch.id}-{partition}-{number}", rows=piece)
            yield Routed(Topic.TELEMETRY, partition, part)


def _join_key(rows: Telemetry) -> NDArray[np.uint32]:
    """A trace's spans and logs must meet. The rest stays together by service."""
    if isinstance(rows, Metrics):
        return rows.service
    return np.where(rows.trace != 0, rows.trace, rows.service)


def _summary(summary: Summary, partitions: int) -> Iterator[Routed]:
    """Every partition gets at least one part, since each needs the watermark."""
    tallies = _shares(summary.tallies, summary.tallies.service, partitions)
    metrics = _shares(summary.metrics, summary.metrics.service, partitions)
    no_tallies, no_metrics = Tallies.of([]), Metrics.of([])
    for partition in range(partitions):
        parts = [
            *((piece, no_metrics) for piece in _pieces(tallies[partition])),
            *((no_tallies, piece) for piece in _pieces(metrics[partition])),
        ] or [(no_tallies, no_metrics)]
        for number, part in enumerate(parts):
            progress = replace(summary.progress, part=number, parts=len(parts))
            yield Routed(Topic.SUMMARIES, partition, Summary(summary.stream, progress, *part))


def _report(report: Report, partition: int) -> Iterator[Routed]:
    starts = range(0, max(1, len(report.services)), _MAX_SERVICE_REPORTS)
    for number, start in enumerate(starts):
        progress = replace(report.progress, part=number, parts=len(starts))
        services = report.services[start : start + _MAX_SERVICE_REPORTS]
        yield Routed(Topic.OBSERVATIONS, partition, Report(report.stream, progress, services))


def _update(update: ClusterUpdate) -> Iterator[ClusterUpdate]:
    """Only the last part is settled, and only it says what is gone."""
    objects, declared = update.objects, update.declared
    if len(objects) + len(declared) > 1 and _size(update) > _MAX_CHARACTERS:
        half = (len(objects) + len(declared)) // 2
        rest = max(0, half - len(objects))
        first = ClusterUpdate(update.stream, update.time_ns, objects[:half], declared[:rest])
        yield from _update(replace(first, settled=False, only_look=update.only_look))
        yield from _update(replace(update, objects=objects[half:], declared=declared[rest:]))
    else:
        yield update


def _size(update: ClusterUpdate) -> int:
    return sum(len(repr(one)) for one in (*update.objects, *update.declared))


def _shares(table: AnyTable, key: NDArray[np.uint32], partitions: int) -> list[AnyTable]:
    if partitions == 1:
        return [table]
    target = table.map_text(key, _hash) % partitions
    return [table.take(target == partition) for partition in range(partitions)]


def _pieces(table: AnyTable) -> Iterator[AnyTable]:
    size = len(table)
    if size > 1 and (size > _MAX_ROWS or sum(map(len, table.strings)) > _MAX_CHARACTERS):
        yield from _pieces(table.take(slice(size // 2)))
        yield from _pieces(table.take(slice(size // 2, size)))
    elif size:
        yield table
