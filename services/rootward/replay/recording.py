"""Files as one stream of events in time order, for `analyze` and `replay`."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple, Self, cast

from rootward.errors import BadInput
from rootward.events.alerts import Alert
from rootward.events.cluster import ClusterUpdate
from rootward.events.telemetry import Batch, Logs, Metrics, Spans, Telemetry, Watermark
from rootward.formats.cluster.sighting import Sighting
from rootward.formats.files import EXPECTED, FileReport, read_files
from rootward.formats.logs.clocks import SOME_DAY
from rootward.formats.logs.table import is_undated
from rootward.formats.reading import Content
from rootward.formats.timestamps import zone_named
from rootward.replay.merge import Cursor, Sorter, batches
from rootward.settings.model import Settings
from rootward.times import LATEST, SECOND

SOURCE = "replay"
# For each of spans, logs and metrics. What is beyond either goes to disk.
MAX_ROWS_IN_MEMORY = 500_000
MAX_BYTES_IN_MEMORY = 64 * 2**20
_MAX_FILES_NAMED = 20
_MAX_SERVICES = 10_000
# For a cluster whose files give no time at all: the start of 2001, after any undated line.
SOME_MOMENT_NS = 978_307_200 * SECOND
_MOVED = "has lines without a date, which were put just before the end of what has one"

Event = ClusterUpdate | Alert | Batch | Watermark


class Step(NamedTuple):
    """Alerts, batches, then a watermark at `time_ns`; in the first, the cluster before them all.

    `rows` counts all but the watermark.
    """

    time_ns: int
    rows: int
    events: list[Event]


class Recording:
    """Entering reads and sorts every file; leaving frees what that took.

    Entering raises BadInput for a path that does not exist or if nothing could be read, and
    Unavailable if the temporary folder is full.
    """

    def __init__(
        self,
        paths: Iterable[Path | str],
        settings: Settings,
        on_file: Callable[[str], None] | None = None,
    ) -> None:
        self.files: list[FileReport] = []
        self.cluster: ClusterUpdate | None = None
        self.rows = 0
        self.services: set[str] = set()  # of the telemetry, as far as there is room
        self.first_ns = LATEST
        self.last_ns = 0
        self._paths = [Path(path) for path in paths]
        self._zone = zone_named(settings.timezone)
        self._on_file = on_file
        self._alerts: list[Alert] = []
        self._sorters = {
            kind: Sorter(MAX_ROWS_IN_MEMORY, MAX_BYTES_IN_MEMORY) for kind in (Spans, Logs, Metrics)
        }
        self._sightings: list[Sighting] = []
        self._cluster_rows = 0
        # Logs without dates are kept apart, since a cluster's state may yet give them one.
        self._undated = Sorter(MAX_ROWS_IN_MEMORY, MAX_BYTES_IN_MEMORY)
        self._undated_span: tuple[int, int] | None = None
        self._undated_shift_ns = 0

    def __enter__(self) -> Self:
        try:
            self.files = list(read_files(self._paths, self._zone, self._keep, self._on_file))
            if not self.rows:
                raise BadInput(self._why_nothing())
            self._alerts.sort(key=lambda alert: alert.time_ns)
            for sorter in (*self._sorters.values(), self._undated):
                sorter.finish()
            if self._sightings:
                self.cluster = self._assembled()
            self._settle_times()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for sorter in (*self._sorters.values(), self._undated):
            sorter.close()

    def _keep(self, piece: Content) -> None:
        if isinstance(piece, Sighting):
            self._sightings += [piece] if piece else []
            self._cluster_rows += len(piece)
            self.rows += len(piece)
            return
        if isinstance(piece, Alert):
            self._alerts.append(piece)
            rows, first, last = 1, piece.time_ns, piece.time_ns
        elif rows := len(piece):
            if len(self.services) < _MAX_SERVICES:
                self.services.update(piece.distinct(piece.service))
            first, last = int(piece.time_ns.min()), int(piece.time_ns.max())
            if isinstance(piece, Logs) and is_undated(first) and is_undated(last):
                self._undated.add(piece)
                earliest, latest = self._undated_span or (first, last)
                self._undated_span = min(earliest, first), max(latest, last)
                self.rows += rows
                return
            self._sorters[type(piece)].add(piece)
        else:
            return
        self.rows += rows
        self.first_ns, self.last_ns = min(self.first_ns, first), max(self.last_ns, last)

    def _assembled(self) -> ClusterUpdate:
        from rootward.formats.cluster.bundle import assembled
        from rootward.formats.cluster.log_tails import log_tails

        update = assembled(self._sightings, self.last_ns or SOME_MOMENT_NS)
        self._sightings = []
        logs = cast(Iterator[Logs], chain(self._undated.tables(), self._sorters[Logs].tables()))
        tails = log_tails(logs, [*update.objects, *update.declared])
        return replace(update, objects=[*update.objects, *tails])

    def _settle_times(self) -> None:
        if self._undated_span:
            first, last = self._undated_span
            if end_ns := self.cluster.time_ns if self.cluster else self.last_ns:
                self._undated_shift_ns = max(end_ns - last, -first)
                for file in self.files:
                    file.notes = tuple(_MOVED if str(SOME_DAY) in n else n for n in file.notes)
            self.first_ns = min(self.first_ns, first + self._undated_shift_ns)
            self.last_ns = max(self.last_ns, last + self._undated_shift_ns)
        elif self.cluster and self.rows == self._cluster_rows:
            self.first_ns = self.last_ns = self.cluster.time_ns

    def _undated_tables(self) -> Iterator[Telemetry]:
        for table in self._undated.tables():
            yield replace(table, time_ns=table.time_ns + self._undated_shift_ns)

    def _why_nothing(self) -> str:
        if not self.files:
            return f"there are no files in {', '.join(map(str, self._paths))}; expected {EXPECTED}"
        # Near misses first: in a large folder they are what can be put right.
        files = sorted(self.files, key=lambda file: EXPECTED in file.failure)
        lines = [f"  {file.name} {_why_empty(file)}" for file in files[:_MAX_FILES_NAMED]]
        if len(files) > _MAX_FILES_NAMED:
            lines.append(f"  and {len(files) - _MAX_FILES_NAMED} more files")
        return "\n".join(["nothing could be read:", *lines])

    def steps(
        self, stream: str, now_ns: Callable[[], int], max_span_ns: int | None = None
    ) -> Iterator[Step]:
        """The whole recording, the same each time. The last step's watermark is final.

        With `max_span_ns`, a step's `time_ns` is at most that long after its first event.
        """
        cursors = [Cursor(sorter.tables()) for sorter in self._sorters.values()]
        cursors.append(Cursor(self._undated_tables()))
        alerts, cluster = deque(self._alerts), self.cluster
        sequence = count()
        next_ns: int | None = self.first_ns
        while next_ns is not None:
            cursors = [cursor for cursor in cursors if not cursor.done]
            end = min((cursor.reach_ns for cursor in cursors), default=self.last_ns) + 1
            if max_span_ns is not None:
                end = min(end, next_ns + max(max_span_ns, 1))
            now = now_ns()
            events: list[Event] = []
            while alerts and alerts[0].time_ns < end:
                events.append(replace(alerts.popleft(), stream=stream))
            rows = len(events)
            if cluster:
                events.insert(0, replace(cluster, stream=stream))
                rows, cluster = rows + self._cluster_rows, None
            for cursor in cursors:
                if (table := cursor.take_before(end)) is not None:
                    rows += len(table)
                    events += (
                        Batch.of(stream, part, now, next(sequence)) for part in batches(table)
                    )
            waiting = [cursor.next_ns for cursor in cursors if not cursor.done]
            next_ns = min([*waiting, alerts[0].time_ns] if alerts else waiting, default=None)
            # Rows that share one time may be too many for a step; the watermark waits for them.
            time_ns = self.last_ns + 1 if next_ns is None else min(end, next_ns)
            events.append(Watermark(stream, SOURCE, time_ns, now, final=next_ns is None))
            yield Step(time_ns, rows, events)


def _why_empty(file: FileReport) -> str:
    if file.failure:
        return file.failure
    if file.problems:
        first = file.problems[0]
        return f"has only bad rows ({file.bad_rows}); {first.where}: {first.reason}"
    return f"was read as {file.read_as}, but has no rows"
