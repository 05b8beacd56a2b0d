"""The compressor: a context for each service and stretch of event time, as watermarks pass."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from rootward.analysis.compression.findings import is_rare, is_severe
from rootward.analysis.compression.marking import Entry, mark
from rootward.analysis.compression.metrics import Course, series_name
from rootward.analysis.compression.windows import Compression
from rootward.analysis.frontier import ABANDONED_AFTER_NS, FURTHEST_AHEAD_NS
from rootward.analysis.masking_bulk import BulkMasker
from rootward.compressor.state import Draft, SeenBatches, StreamDrafts
from rootward.events.contexts import Context, Finding, FindingKind
from rootward.events.handler import Handler
from rootward.events.telemetry import LIVE, Batch, Log, Logs, Metrics, Spans, Watermark
from rootward.settings.model import Settings
from rootward.times import nanoseconds

_REMEMBERED_BATCHES = 8192
_MAX_FINDINGS = 500  # in one context, which must fit in a message
_DRAFT_WEIGHT = 10  # an open window takes about the room of so many findings
_STREAM = "stream/"


class Compressor(Handler):
    def __init__(self, settings: Settings, partition: int, partitions: int) -> None:
        self.counts = Counter()
        self._settings, self._partition = settings.compressor, partition
        self._length_ns = max(1, nanoseconds(settings.compressor.context_s))
        self._source_expiry_ns = nanoseconds(settings.windows.source_expiry_s)
        self._silence_ns = nanoseconds(settings.detection.silence_s)
        self._streams: dict[str, StreamDrafts] = {}
        self._masker = BulkMasker()
        self._seen = SeenBatches()
        self._seen_hashes: set[int] = set()

    def handle(self, event: object, offset: int) -> list[Context]:
        if isinstance(event, Batch) and not isinstance(event.rows, Spans) and self._is_new(event):
            return self._take(event)
        if isinstance(event, Watermark) and event.stream not in self._seen.ended:
            return [*self._advance(event), *self._end_abandoned(event.sent_ns)]
        return []

    def state(self) -> Mapping[str, object]:
        return {"seen": self._seen} | {_STREAM + name: one for name, one in self._streams.items()}

    def restore(self, state: Mapping[str, object]) -> None:
        for key, saved in state.items():
            if isinstance(saved, SeenBatches):
                self._seen, self._seen_hashes = saved, set(saved.hashes)
            elif isinstance(saved, StreamDrafts):
                self._streams[key.removeprefix(_STREAM)] = saved

    def _is_new(self, batch: Batch) -> bool:
        key, hashes = int.from_bytes(_hash(batch.stream, batch.id)[:7]), self._seen.hashes
        if key in self._seen_hashes:
            return False
        self._seen_hashes.add(key)
        hashes.append(key)
        if len(hashes) > _REMEMBERED_BATCHES:
            self._seen_hashes.discard(hashes.pop(0))
        return True

    def _take(self, batch: Batch) -> list[Context]:
        stream = self._streams.setdefault(batch.stream, StreamDrafts())
        stream.heard_ns = max(stream.heard_ns, batch.received_ns)
        rows = batch.rows.pick(np.argsort(batch.rows.time_ns, kind="stable"))
        if isinstance(rows, Logs):
            self._take_logs(stream, rows, batch)
        elif isinstance(rows, Metrics):
            self._take_metrics(stream, rows, batch)
        if batch.stream in self._seen.ended:  # no watermark will follow
            return self._flush(batch.stream)
        return list(self._shed(batch.stream))

    def _take_logs(self, stream: StreamDrafts, logs: Logs, batch: Batch) -> None:
        for record in mark(map(_entry, logs.rows()), self._masker):
            draft = self._draft(stream, record.variant.service, record.time_ns, batch.id)
            draft.compression.add(record)

    def _take_metrics(self, stream: StreamDrafts, metrics: Metrics, batch: Batch) -> None:
        for point in metrics.rows():
            name = series_name(point)
            key = f"{point.service}\0{name}"
            if batch.stream == LIVE and point.time_ns > batch.received_ns + FURTHEST_AHEAD_NS:
                self.counts["future_rows"] += 1
                continue
            if key not in stream.courses and len(stream.courses) >= self._settings.max_patterns:
                self.counts["shed_points"] += 1
                continue
            course = stream.courses.get(key) or Course(point.service, name)
            stream.courses[key] = course
            if point.time_ns <= course.seen_ns:
                self.counts["late_points"] += 1
                continue
            self._report(stream, course, self._start_of(point.time_ns), batch.id)
            course.add(point)

    def _report(self, stream: StreamDrafts, course: Course, before_ns: int | None, by: str) -> None:
        """On a series' points, if they belong to a context that ends by `before_ns`."""
        if course.extent and (before_ns is None or course.extent.last_ns < before_ns):
            finding = course.report()
            if finding and finding.kind is FindingKind.METRIC:
                draft = self._draft(stream, course.service, finding.last.time_ns, by)
                draft.compression.ledger.add(finding)

    def _draft(self, stream: StreamDrafts, service: str, time_ns: int, by: str) -> Draft:
        from_ns = self._start_of(time_ns)
        key = f"{from_ns} {service}"
        if (draft := stream.drafts.get(key)) is None:
            limit = min(self._settings.max_patterns, _MAX_FINDINGS)
            compression = Compression.start(self._settings, limit)
            draft = stream.drafts[key] = Draft(service, from_ns, compression, by, by, 0)
        draft.last_batch, draft.received_ns = by, stream.heard_ns
        return draft

    def _start_of(self, time_ns: int) -> int:
        return time_ns - time_ns % self._length_ns

    def _advance(self, watermark: Watermark) -> list[Context]:
        name, now_ns = watermark.stream, watermark.sent_ns
        stream = self._streams.setdefault(name, StreamDrafts())
        stream.heard_ns = max(stream.heard_ns, now_ns)
        if watermark.final and name != LIVE:
            return self._end(name)
        stream.sources = {
            source: last
            for source, last in stream.sources.items()
            if last.sent_ns >= now_ns - self._source_expiry_ns
        } | {watermark.source: watermark}
        through_ns = self._start_of(min(last.time_ns for last in stream.sources.values()))
        if through_ns <= stream.closed_ns:
            return []  # so late records gather, and do not make a context each
        for course in stream.courses.values():
            self._report(stream, course, through_ns, str(through_ns))
        if len(stream.courses) >= self._settings.max_patterns:
            stream.courses = {
                key: course
                for key, course in stream.courses.items()
                if course.seen_ns >= through_ns - self._silence_ns or course.extent
            }
        due = [
            key
            for key, draft in stream.drafts.items()
            if draft.from_ns < through_ns
            or (name == LIVE and draft.from_ns > now_ns + FURTHEST_AHEAD_NS)
        ]
        contexts = self._close(name, due, through_ns)
        stream.closed_ns = through_ns
        return contexts

    def _end_abandoned(self, now_ns: int) -> list[Context]:
        """A replay whose sender was killed never sends its final watermark."""
        silent = [
            name
            for name, stream in sorted(self._streams.items())
            if name != LIVE and stream.heard_ns < now_ns - ABANDONED_AFTER_NS
        ]
        return [context for name in silent for context in self._end(name)]

    def _end(self, name: str) -> list[Context]:
        contexts = self._flush(name)
        self._seen.ended.add(name)
        return contexts

    def _flush(self, name: str) -> list[Context]:
        stream = self._streams[name]
        for course in stream.courses.values():
            self._report(stream, course, None, str(course.seen_ns))
        last_ns = max((draft.from_ns for draft in stream.drafts.values()), default=0)
        through_ns = 0 if name in self._seen.ended else last_ns + 1
        contexts = self._close(name, list(stream.drafts), through_ns)
        del self._streams[name]
        return contexts

    def _shed(self, name: str) -> Iterator[Context]:
        """If the watermark is far behind, the oldest drafts go out early rather than pile up."""
        drafts = self._streams[name].drafts
        weights = {
            key: _DRAFT_WEIGHT + len(draft.compression.ledger.findings)
            for key, draft in drafts.items()
        }
        excess = sum(weights.values()) - 4 * self._settings.max_patterns
        for key in sorted(drafts, key=lambda key: drafts[key].from_ns) if excess > 0 else ():
            yield from self._close(name, [key], 0)
            if (excess := excess - weights[key]) <= 0:
                return

    def _close(self, name: str, keys: list[str], through_ns: int) -> list[Context]:
        stream, contexts = self._streams[name], []
        for draft in sorted(
            map(stream.drafts.pop, keys), key=lambda one: (one.from_ns, one.service)
        ):
            # Only one draft can be a stretch's regular context. Any other is named by its batches.
            regular = stream.closed_ns <= draft.from_ns < through_ns
            further = () if regular else (draft.opened_by, draft.last_batch)
            id = _hash(name, str(self._partition), draft.service, str(draft.from_ns), *further)
            ledger = draft.compression.finish()
            findings = list(map(_stored, ledger.findings.values()))
            span = draft.from_ns, draft.from_ns + self._length_ns, draft.received_ns
            contexts.append(
                Context(name, f"ctx-{id.hex()}", draft.service, *span, findings, ledger.left_out)
            )
            self.counts["uncompressed_records"] += ledger.left_out.records
        return contexts


def _entry(log: Log) -> Entry:
    where = log.time_ns, log.file, log.line, log.service
    return Entry(log.body, log.level, *where, log.component, log.instance or log.node)


def _stored(finding: Finding) -> Finding:
    """Routine keeps its pattern and count, by which a later merge tells rare from common."""
    if finding.kind is not FindingKind.LOG or is_rare(finding) or is_severe(finding):
        return finding
    return replace(finding, example="", component="", addresses=[], hosts=[], words=[])


def _hash(*parts: str) -> bytes:
    return blake2b("\0".join(parts).encode(), digest_size=12).digest()
