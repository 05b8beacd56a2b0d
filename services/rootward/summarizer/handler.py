"""The summarizer: buffers a partition's telemetry, and sums up each window as it closes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from rootward.analysis.frontier import ABANDONED_AFTER_NS, FURTHEST_AHEAD_NS, EndedStreams
from rootward.analysis.masking_bulk import BulkMasker
from rootward.analysis.traces import Reach
from rootward.events.handler import Handler
from rootward.events.telemetry import LIVE, Batch, Logs, Metrics, Spans, Telemetry, Watermark
from rootward.events.windows import Progress, Summary
from rootward.settings.model import Settings
from rootward.summarizer.buffer import Buffer
from rootward.summarizer.intake import Intake
from rootward.summarizer.tally import Closing, tally
from rootward.times import LATEST, nanoseconds


@dataclass
class StreamClock:
    """Windows before `closed_ns` are summed up. `sources` holds each one's last watermark."""

    closed_ns: int = 0
    sources: dict[str, Watermark] = field(default_factory=dict)
    intake: Intake = field(default_factory=Intake)


@dataclass
class SummarizerState:
    """All but the buffers, which are refilled by reading the topic again."""

    clocks: dict[str, StreamClock] = field(default_factory=dict)
    ended: EndedStreams = field(default_factory=EndedStreams)


class Summarizer(Handler):
    def __init__(self, settings: Settings, partition: int, partitions: int) -> None:
        self.counts = Counter()
        self._windows = windows = settings.windows
        self._length_ns = nanoseconds(windows.length_s)
        self._reach = Reach(nanoseconds(windows.skew_s), nanoseconds(windows.trace_s))
        self._partition, self._partitions = partition, partitions
        self._state = SummarizerState()
        self._buffers: defaultdict[str, Buffer] = defaultdict(Buffer)
        self._first_heard_ns: dict[str, int] = {}  # by stream; refilled with the buffers
        self._masker = BulkMasker()

    def handle(self, event: object, offset: int) -> list[Summary]:
        if isinstance(event, Batch):
            if left_out := {why: rows for why, rows in self._buffer(event, offset).items() if rows}:
                self.counts.update(left_out)
                if clock := self._state.clocks.get(event.stream):
                    clock.intake.miss(event, LATEST if "shed_rows" in left_out else clock.closed_ns)
        elif isinstance(event, Watermark) and event.stream not in self._state.ended:
            return [*self._advance(event), *self._end_abandoned(event.sent_ns)]
        return []

    def state(self) -> Mapping[str, object]:
        return {"clocks": self._state}

    def restore(self, state: Mapping[str, object]) -> None:
        if isinstance(saved := state.get("clocks"), SummarizerState):
            self._state = saved

    def oldest_buffered(self) -> int | None:
        offsets = (buffer.oldest_offset() for buffer in self._buffers.values())
        return min((offset for offset in offsets if offset is not None), default=None)

    def rebuffer(self, event: object, offset: int) -> None:
        if isinstance(event, Batch):
            self._buffer(event, offset)

    def _buffer(self, batch: Batch, offset: int) -> dict[str, int]:
        """Returns how many rows will not be counted, by reason. The indexer stores them anyway."""
        if batch.stream in self._state.ended:
            return {"late_rows": len(batch.rows)}
        buffer = self._buffers[batch.stream]
        self._first_heard_ns.setdefault(batch.stream, batch.received_ns)
        if batch.id in buffer:
            return {}
        if sum(one.size for one in self._buffers.values()) > self._windows.max_buffered_rows:
            return {"shed_rows": len(batch.rows)}
        closed_ns = self._clock(batch.stream).closed_ns
        rows = _not_from_the_future(batch)
        if len(rows) and rows.extent[1] >= closed_ns - self._reach.back_ns:
            buffer.add(batch.id, offset, rows)
        late = int(np.count_nonzero(rows.time_ns < closed_ns))
        return {"late_rows": late, "future_rows": len(batch.rows) - len(rows)}

    def _clock(self, stream: str) -> StreamClock:
        clocks = self._state.clocks
        return clocks.get(stream) or clocks.setdefault(stream, StreamClock())

    def _advance(self, watermark: Watermark) -> list[Summary]:
        clock = self._clock(watermark.stream)
        clock.intake.hear(watermark, clock.sources, self._windows)
        heard_since = watermark.sent_ns - nanoseconds(self._windows.source_expiry_s)
        clock.sources = {
            source: last for source, last in clock.sources.items() if last.sent_ns >= heard_since
        } | {watermark.source: watermark}
        if watermark.final and watermark.stream != LIVE:
            return [self._end(watermark.stream)]
        # A span's relatives may end this much later than it does.
        ready_ns = min(last.time_ns for last in clock.sources.values()) - self._reach.skew_ns
        through_ns = ready_ns - ready_ns % self._length_ns
        return [self._close(watermark.stream, through_ns)] if through_ns > clock.closed_ns else []

    def _end_abandoned(self, now_ns: int) -> list[Summary]:
        """A replay whose sender was killed never sends its final watermark."""

        def heard_ns(stream: str) -> int:
            sent = (last.sent_ns for last in self._state.clocks[stream].sources.values())
            return max(sent, default=self._first_heard_ns.setdefault(stream, now_ns))

        replays = [stream for stream in self._state.clocks if stream != LIVE]
        silent = [stream for stream in replays if heard_ns(stream) < now_ns - ABANDONED_AFTER_NS]
        return [self._end(stream) for stream in silent]

    def _end(self, stream: str) -> Summary:
        clock = self._state.clocks[stream]
        last_ns = max((last.time_ns for last in clock.sources.values()), default=0)
        through_ns = max(last_ns + -last_ns % self._length_ns, clock.closed_ns)
        summary = self._close(stream, through_ns, final=True)
        del self._state.clocks[stream], self._buffers[stream]
        self._first_heard_ns.pop(stream, None)
        self._state.ended.add(stream)
        return summary

    def _close(self, stream: str, through_ns: int, final: bool = False) -> Summary:
        clock, buffer, reach = self._state.clocks[stream], self._buffers[stream], self._reach
        closing = Closing(clock.closed_ns, through_ns, self._length_ns)
        oldest_ns = min(buffer.earliest_start(closing.from_ns), closing.from_ns) - reach.skew_ns
        around = max(oldest_ns, closing.from_ns - reach.back_ns), through_ns + reach.skew_ns
        spans, logs = buffer.between(Spans, *around), buffer.between(Logs, *around)
        metrics = buffer.between(Metrics, closing.from_ns, through_ns)
        # Moving on first means that windows which cannot be summed up do not block the next.
        clock.closed_ns = through_ns
        buffer.release(through_ns, reach.back_ns)
        gaps = clock.intake.gaps
        clock.intake.gaps = gaps.since(through_ns)
        progress = Progress(self._partition, self._partitions, through_ns, final, gaps=gaps)
        return Summary(stream, progress, tally(spans, logs, closing, reach, self._masker), metrics)


def _not_from_the_future(batch: Batch) -> Telemetry:
    rows, latest_ns = batch.rows, batch.received_ns + FURTHEST_AHEAD_NS
    is_ahead = batch.stream == LIVE and len(rows) and rows.extent[1] > latest_ns
    return rows.take(rows.time_ns <= latest_ns) if is_ahead else rows
