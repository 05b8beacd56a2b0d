"""The tools that read the store, and the wait for it to hold what they are asked about."""

import time
from collections.abc import Callable
from dataclasses import replace

from rootward.adapters.store import Store
from rootward.events.cluster import Change
from rootward.events.probes import FindTraces, ListChanges, ProbeRequest, SearchLogs
from rootward.events.telemetry import LIVE, Spans
from rootward.probe import traces
from rootward.probe.quotes import entry_of, only_errors
from rootward.probe.reading import Reading
from rootward.settings.model import Settings
from rootward.times import LATEST, SECOND, clock, iso, nanoseconds

_POLL_S = 0.2
# A watermark is sent each second, passed on each second, and then takes one to be found.
_USUAL_LAG_NS = 4 * SECOND
_RECENT_NS = 300 * SECOND
_FIRST_SLICE_NS, _LONGEST_SLICE_NS = 5 * SECOND, 60 * SECOND
_MAX_SLICES = 64
_MAX_CHANGES = 1000


class Stored:
    """For one request: its steps share a single wait."""

    def __init__(
        self, store: Store, request: ProbeRequest, settings: Settings, now_ns: Callable[[], int]
    ) -> None:
        self._store, self._settings, self._stream = store, settings, request.stream
        self._deadline = time.monotonic() + settings.probe.store_wait_s
        # A replay has no present but the time at which it was asked about.
        self._now_ns = now_ns() if request.stream == LIVE else _in_range(request.time_ns)

    def read(self, step: SearchLogs | FindTraces | ListChanges) -> Reading:
        lag = self._catch_up(_in_range(step.until_ns))
        match step:
            case SearchLogs():
                reading = self._logs(step)
            case FindTraces(trace_id=""):
                reading = self._traces(step)
            case FindTraces():
                spans = self._store.trace(step.trace_id.strip().lower(), self._stream)
                reading = traces.one_trace(spans, self._settings)
            case ListChanges():
                reading = self._changes(step)
        return replace(reading, gaps=[*lag, *reading.gaps])

    def _catch_up(self, until_ns: int) -> list[str]:
        """Says so if the store is still behind. An open range ends where it should be by now."""
        wanted_ns = awaited_ns = until_ns or self._now_ns
        if self._stream == LIVE:
            promised_ns = self._now_ns - nanoseconds(self._settings.windows.lateness_s)
            if not 0 < until_ns <= promised_ns + nanoseconds(self._settings.probe.store_wait_s):
                awaited_ns = promised_ns - _USUAL_LAG_NS  # no watermark could get further in time
            wanted_ns = until_ns or awaited_ns
        while (through_ns := self._store.searchable_ns(self._stream)) < awaited_ns:
            if time.monotonic() >= self._deadline:
                break
            time.sleep(_POLL_S)
        if through_ns >= wanted_ns:
            return []
        if through_ns:
            return [f"The store is complete only until {clock(through_ns)}."]
        return ["The indexer has not said how far the store is complete."]

    def _logs(self, step: SearchLogs) -> Reading:
        found = self._store.search_logs(
            step.query,
            stream=self._stream,
            service=step.service or None,
            since_ns=step.since_ns,
            until_ns=step.until_ns or None,
            limit=self._settings.probe.max_log_lines,
        )
        read = [entry_of(one.time_ns, one.service, one.level, one.body) for one in found.hits][::-1]
        logs = only_errors(read) if step.errors_only else read
        more = f"Read the newest {len(read)} of {found.total} lines."
        nothing = f"No errors in {len(read)} lines." if read else "No stored line matches."
        return Reading(
            summary=[] if logs else [nothing],
            gaps=[more] if found.total > len(read) else [],
            logs=logs,
            skipped=len(read) - len(logs),
        )

    def _traces(self, step: FindTraces) -> Reading:
        """Reads back from the end in slices, so that the work is bounded whatever the range."""
        until_ns = _in_range(step.until_ns) or self._now_ns
        since_ns = _in_range(step.since_ns) or max(0, until_ns - _RECENT_NS)
        # Relatives of a span in the range may have ended outside it.
        floor_ns = max(0, since_ns - nanoseconds(self._settings.windows.trace_s))
        from_ns = until_ns + nanoseconds(self._settings.windows.skew_s)
        slices, length_ns = list[Spans](), _FIRST_SLICE_NS
        while from_ns > floor_ns and len(slices) < _MAX_SLICES:
            to_ns, from_ns = from_ns, max(floor_ns, min(from_ns, until_ns) - length_ns)
            slices.append(self._store.spans(self._stream, from_ns, to_ns))
            length_ns = min(2 * length_ns, _LONGEST_SLICE_NS)
            if sum(map(len, slices)) >= self._settings.probe.max_spans:
                break
        asked = replace(step, since_ns=since_ns, until_ns=until_ns)
        reading = traces.many_traces(Spans.concat(slices), from_ns, asked, self._settings)
        more = [f"Read only the traces since {clock(from_ns)}."] if from_ns > since_ns else []
        return replace(reading, gaps=more)

    def _changes(self, step: ListChanges) -> Reading:
        found = self._store.changes(
            step.since_ns, step.until_ns or None, step.namespace or None, limit=_MAX_CHANGES
        )
        lines = [
            _change_line(one)
            for one in found
            if one.stream == self._stream
            if step.service in ("", one.object.name, *one.services)
        ]
        more = [f"Read only the newest {len(found)} changes."] if len(found) == _MAX_CHANGES else []
        return Reading(summary=lines[:1] or ["No change is recorded."], lines=lines[1:], gaps=more)


def _change_line(change: Change) -> str:
    fields = (
        f"{one.field}: {one.before or 'none'} -> {one.after or 'none'}" for one in change.diff
    )
    when = iso(change.time_ns - change.time_ns % SECOND)
    return " ".join(f"{when} {change.object} {change.action} {'; '.join(fields)}".split())


def _in_range(time_ns: int) -> int:
    return min(max(time_ns, 0), LATEST)
