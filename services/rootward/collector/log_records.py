"""From a container's lines, as they come, to its records and its tail."""

import time
from collections.abc import Sequence
from datetime import UTC

from rootward.analysis.cluster.tails import Tail
from rootward.collector.log_lines import Line
from rootward.collector.pods import WatchedPod
from rootward.events.objects import LogTail, Pod, Ref
from rootward.events.telemetry import Log
from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.lines import clipped
from rootward.formats.logs.record import Record
from rootward.formats.logs.splitter import Splitter
from rootward.formats.logs.stack_traces import Joint


def tail_ref(pod: Pod, container: str) -> Ref:
    return Ref("LogTail", pod.ref.namespace, f"{pod.ref.name}/{container}")


class Transcript:
    """`has_news` says that the tail is worth sending again."""

    def __init__(self, container: str) -> None:
        self.has_news = False
        self._container = container
        self._splitter = Splitter(Calendar(UTC, time.time_ns()))
        self._held: Joint | None = None
        self._tail = Tail()
        self._is_empty = True

    def add(self, lines: Sequence[Line]) -> list[Record]:
        """The last record is held back until `flush`, since a stack trace may go on."""
        done = []
        split = self._splitter.records([line.text for line in lines], [0] * len(lines))
        for line, record in zip(lines, split, strict=True):
            # The kubelet's time has a year and a zone, which the program's own may lack.
            record = record._replace(time_ns=line.time_ns, body=clipped(record.body))
            if record.header or not (self._held and self._held.takes(record)):
                done += self.flush()
                self._held = Joint(record) if record.header or record.body.strip() else None
        return done

    def flush(self) -> list[Record]:
        if self._held is None:
            return []
        record, self._held = self._held.record(), None
        is_notable = self._tail.add(record.header + record.body, record.time_ns or 0)
        self.has_news |= is_notable or self._is_empty
        self._is_empty = False
        return [record]

    def tail(self, watched: WatchedPod) -> LogTail:
        return LogTail(
            ref=tail_ref(watched.pod, self._container),
            service=watched.service,
            pod=watched.pod.ref.name,
            container=self._container,
            lines=self._tail.lines(),
        )


def as_row(record: Record, watched: WatchedPod) -> Log:
    pod = watched.pod
    return Log(
        record.time_ns or 0,
        watched.service,
        record.body,
        record.level,
        record.trace,
        record.span_id,
        pod.ref.namespace,
        pod.ref.name,
        pod.spec.node,
        record.header,
        record.component,
    )
