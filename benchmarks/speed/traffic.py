"""The telemetry of a made-up system, with faults planted in it. numpy makes all traces at once."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.speed.log_lines import filler
from benchmarks.speed.system import Operation, Service, Team
from rootward.events.telemetry import (
    Batch,
    Level,
    Logs,
    Metrics,
    SpanKind,
    Spans,
    SpanStatus,
    Telemetry,
    Watermark,
)
from rootward.times import MILLISECOND, SECOND

START_NS = 1_767_607_200 * SECOND
_SLOWER_MS = 400
_FAILING, _USUALLY_FAILING = 0.5, 0.001
_MEASURED_EVERY_S = 30
_GAUGES = {
    "cpu_percent": 30,
    "memory_percent": 45,
    "queue_depth": 12,
    "open_files": 180,
    "threads": 40,
    "network_received_bytes": 9e5,
}
_EXPORT_S, _EXPORT_ROWS = 5, 512  # the defaults of OpenTelemetry's SDKs
_ERROR = "could not finish request {uuid}: KeyError: {n}"

Times = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Fault(NamedTuple):
    service: str
    from_s: float
    fails: bool = False  # or else is slow


class Traffic(NamedTuple):
    """Each table is in time order."""

    spans: Spans
    logs: Logs
    metrics: Metrics


def faults_in(teams: Sequence[Team], from_s: float) -> list[Fault]:
    """One in each team, at varying depths, slow and failing by turns."""
    return [Fault(team[1 + n % 5].name, from_s, bool(n % 2)) for n, team in enumerate(teams)]


def traffic(
    teams: Sequence[Team],
    seconds: int,
    rate: float,
    faults: Sequence[Fault] = (),
    *,
    logs: bool = True,
    start_ns: int = START_NS,
) -> Traffic:
    """`rate` is the requests that enter each team in a second. A request makes about 20 spans."""
    made = _Making({one.service: one for one in faults}, start_ns, logs)
    for team in teams:
        for entry in team[0].operations:
            made.enter(entry, round(seconds * rate / len(team[0].operations)), seconds)
        for service in team:
            made.measure(service, seconds)

    def in_order(table: Any) -> Any:
        order = np.argsort(table.time_ns)
        return table.take(order[table.time_ns[order] < start_ns + seconds * SECOND])

    tables = Spans.concat(made.spans), Logs.concat(made.logs), Metrics.concat(made.metrics)
    return Traffic(*map(in_order, tables))


def exports(table: Telemetry) -> list[Telemetry]:
    """As each pod's SDK would send it: every few seconds, or sooner when a batch is full."""
    order = np.argsort(table.instance, kind="stable")
    sent = []
    for own in np.split(order, np.flatnonzero(np.diff(table.instance[order])) + 1):
        of_pod, start = table.take(own), 0
        while start < len(of_pod):
            due = np.searchsorted(of_pod.time_ns, of_pod.time_ns[start] + _EXPORT_S * SECOND)
            end = min(int(due), start + _EXPORT_ROWS)
            sent.append(of_pod.take(slice(start, end)))
            start = end
    return sorted(sent, key=lambda one: int(one.time_ns[-1]))


def events(tables: Sequence[Telemetry], stream: str) -> Iterator[Batch | Watermark]:
    """What a gateway makes of those exports, with its watermark each second, and a final one."""
    sent = sorted((one for table in tables for one in exports(table)), key=lambda t: t.time_ns[-1])
    clock_ns = START_NS
    for rows in sent:
        while clock_ns + SECOND <= rows.time_ns[-1]:
            clock_ns += SECOND
            yield Watermark(stream, "gateway", clock_ns - 2 * _EXPORT_S * SECOND, clock_ns)
        yield Batch.of(stream, rows, int(rows.time_ns[-1]))
    yield Watermark(stream, "gateway", clock_ns + SECOND, clock_ns, final=True)


def requests_in(spans: Spans) -> int:
    return int(np.count_nonzero(spans.kind == SpanKind.SERVER))


@dataclass
class _Requests:
    """Those that are in one operation. `now` moves on as it works."""

    service: Service
    trace: NDArray[Any]
    span_id: NDArray[np.uint64]
    pod: NDArray[np.int64]
    now: Times

    def only(self, which: Flags) -> "_Requests":
        return _Requests(
            self.service, self.trace[which], self.span_id[which], self.pod[which], self.now[which]
        )

    def place(self) -> dict[str, Any]:
        instance, node = np.array(self.service.pods, object)[self.pod].T
        names = {"service": self.service.name, "namespace": self.service.namespace}
        return names | {"instance": instance, "node": node, "trace": self.trace}


class _Making:
    def __init__(self, faults: dict[str, Fault], start_ns: int, logs: bool) -> None:
        self._faults, self._start_ns = faults, start_ns
        self._rng = np.random.default_rng(start_ns)
        self._fill = filler(random.Random(start_ns)) if logs else None
        self.spans: list[Spans] = []
        self.logs: list[Logs] = []
        self.metrics: list[Metrics] = []

    def enter(self, operation: Operation, count: int, seconds: int) -> None:
        trace = np.array([self._rng.bytes(16).hex() for _ in range(count)], object)
        now = self._start_ns + self._rng.integers(0, seconds * SECOND, count)
        self._serve(operation, trace, np.zeros(count, np.uint64), now)

    def measure(self, service: Service, seconds: int) -> None:
        first = self._start_ns + -self._start_ns % (_MEASURED_EVERY_S * SECOND)
        times = np.arange(first, self._start_ns + seconds * SECOND, _MEASURED_EVERY_S * SECOND)
        for pod, node in service.pods:
            self.metrics.append(
                Metrics.from_columns(
                    len(times) * len(_GAUGES),
                    time_ns=np.repeat(times, len(_GAUGES)),
                    name=list(_GAUGES) * len(times),
                    value=self._rng.normal(1, 0.05, len(times) * len(_GAUGES))
                    * np.tile(list(_GAUGES.values()), len(times)),
                    service=service.name,
                    namespace=service.namespace,
                    instance=pod,
                    node=node,
                )
            )

    def _serve(
        self, operation: Operation, trace: NDArray[Any], parent: NDArray[np.uint64], start: Times
    ) -> tuple[Times, Flags]:
        """Returns when each request ended, and whether it failed."""
        service, count = operation.service, len(trace)
        pod = self._rng.integers(0, len(service.pods), count)
        here = _Requests(service, trace, self._ids(count), pod, start.copy())
        is_slow, failed = self._fate(service, start)
        for shape in operation.logs:
            here.now += self._takes(0.1, count)
            self._log(here, shape, Level.INFO)
        here.now += self._takes(operation.work_ms, count) + is_slow * self._takes(_SLOWER_MS, count)
        self._log(here.only(failed), _ERROR, Level.ERROR)
        if operation.inner:
            self._child(here, ~failed, operation.inner, SpanKind.INTERNAL, "")
        if operation.query:
            self._child(
                here, ~failed, operation.query, SpanKind.CLIENT, f"postgresql/{service.name}"
            )
        for callee, chance in operation.calls:
            calls = ~failed & (self._rng.random(count) < chance)
            here.now[calls], failed[calls] = self._call(here.only(calls), callee)
        names = [operation.name.format(id=id) for id in self._rng.integers(10**6, size=count)]
        self._span(here, here.span_id, parent, start, names, SpanKind.SERVER, failed)
        return here.now, failed

    def _fate(self, service: Service, start: Times) -> tuple[Flags, Flags]:
        """Which requests are slow, and which fail."""
        fault = self._faults.get(service.name, Fault("", 1e6))
        struck = start >= self._start_ns + round(fault.from_s * SECOND)
        chance = np.where(struck & fault.fails, _FAILING, _USUALLY_FAILING)
        return struck & (not fault.fails), self._rng.random(len(start)) < chance

    def _child(self, here: _Requests, which: Flags, name: str, kind: SpanKind, peer: str) -> None:
        some = here.only(which)
        start, count = some.now, len(some.now)
        here.now[which] = some.now = start + self._takes(2, count)
        failed = np.zeros(count, bool)
        self._span(some, self._ids(count), some.span_id, start, name, kind, failed, peer)

    def _call(self, some: _Requests, callee: Operation) -> tuple[Times, Flags]:
        start, count = some.now, len(some.now)
        ids, method = self._ids(count), callee.name.split()[0]
        end, failed = self._serve(callee, some.trace, ids, start + self._takes(0.4, count))
        some.now, peer = end + self._takes(0.4, count), f"{callee.service.name}:8080"
        self._span(some, ids, some.span_id, start, method, SpanKind.CLIENT, failed, peer)
        return some.now, failed

    def _span(
        self,
        some: _Requests,
        span_id: NDArray[np.uint64],
        parent_id: NDArray[np.uint64],
        start: Times,
        name: str | list[str],
        kind: SpanKind,
        failed: Flags,
        peer: str = "",
    ) -> None:
        self.spans.append(
            Spans.from_columns(
                len(start),
                **some.place(),
                span_id=span_id,
                parent_id=parent_id,
                start_ns=start,
                time_ns=some.now.copy(),
                operation=name,
                kind=kind,
                status=np.where(failed, SpanStatus.ERROR, SpanStatus.OK),
                message=np.array(["", "HTTP 500"], object)[failed.astype(int)],
                peer=peer,
            )
        )

    def _log(self, some: _Requests, shape: str, level: Level) -> None:
        if self._fill:
            bodies = [self._fill(shape) for _ in some.trace]
            when = {"time_ns": some.now.copy(), "span_id": some.span_id}
            self.logs.append(
                Logs.from_columns(len(bodies), **some.place(), **when, body=bodies, level=level)
            )

    def _ids(self, count: int) -> NDArray[np.uint64]:
        return self._rng.integers(1, 2**64, count, np.uint64)

    def _takes(self, milliseconds: float, count: int) -> Times:
        return (self._rng.lognormal(0, 0.4, count) * milliseconds * MILLISECOND).astype(np.int64)
