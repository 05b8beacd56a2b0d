"""Seeded telemetry of a made-up system, with faults that begin and end at given seconds."""

import csv
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rootward.events.telemetry import Level, Log, Metric, Span, SpanKind, SpanStatus
from rootward.times import MILLISECOND, SECOND

START_NS = 1_767_607_200 * SECOND  # 2026-01-05T10:00:00Z
CALLS = {
    "web": ["search", "orders"],
    "search": ["index"],
    "orders": ["billing", "stock"],
    "billing": ["vault"],
    "stock": ["postgresql/stock"],
}
CHAIN = {"web": ["orders"], "orders": ["billing"]}  # for long timelines: a third of the spans


def at(seconds):
    return START_NS + round(seconds * SECOND)


@dataclass(frozen=True)
class Fault:
    """What happens to a service, or to the pod or the node that `service` names.

    `kind` is one of:
    slow, delay  `size` more seconds, in the service or in the network around it
    errors, logs that share of its requests fails, or logs an error and goes on
    tail, poll   that share waits a Pareto time with no finite variance, or half a minute
    cpu, busy    it is out of CPU and slow, or only out of CPU
    down, gone   calls to it are refused, or no longer made and it sends no metrics
    skips        it no longer calls `callee`
    """

    kind: str
    service: str
    begin: float
    end: float = 1e9
    size: float | Callable = 0.5  # seconds or a share, or a function of the time
    callee: str = ""


def ramp(begin, end, low, high):
    """A function of the time that climbs from `low` to `high`, and stays there."""
    return lambda second: low + (high - low) * min(1, max(0, (second - begin) / (end - begin)))


def step(begin, before, after):
    return lambda second: before if second < begin else after


class Pod(NamedTuple):
    name: str
    node: str = ""
    begin: float = 0
    end: float = 1e9


@dataclass
class Traffic:
    spans: list = field(default_factory=list)
    logs: list = field(default_factory=list)
    metrics: list = field(default_factory=list)

    def __add__(self, other):
        """Where both measure the same series, the points are those of the first."""
        points = {one._replace(value=0): one for one in (*other.metrics, *self.metrics)}
        return Traffic(self.spans + other.spans, self.logs + other.logs, list(points.values()))

    def without(self, begin, end=1e9, *, kinds=("spans", "logs", "metrics")):
        def kept(rows):
            return [row for row in rows if not at(begin) <= row.time_ns < at(end)]

        return replace(self, **{kind: kept(getattr(self, kind)) for kind in kinds})


def traffic(seconds, *faults, rate=2.0, seed=1, calls=CALLS, skew=None, **shape):
    """`rate` is requests a second, or a function of the time. `skew` maps services to seconds.

    In `shape`, `pods` maps services to their replicas, `route` ends the name of each operation,
    and `peers=False` leaves client spans without the name of what they call.
    """
    system = _System(faults, random.Random(seed), calls, skew or {}, **shape)
    now = 0.0
    while (now := now + system.random.expovariate(rate(now) if callable(rate) else rate)) < seconds:
        entry = system.pick(next(iter(calls)), at(now))
        system.serve(entry, f"{system.random.getrandbits(128):032x}", 0, at(now))
    for second in range(0, int(seconds), 15):
        system.measure(second)
    return system.made


class _Place(NamedTuple):
    service: str
    instance: str
    node: str


@dataclass
class _System:
    faults: tuple
    random: random.Random
    calls: dict
    skew: dict
    pods: dict = field(default_factory=dict)
    route: str = ""
    peers: bool = True

    def __post_init__(self):
        self.made = Traffic()
        names = {*self.calls, *(callee for callees in self.calls.values() for callee in callees)}
        self.services = sorted(name for name in names if "/" not in name)

    def running(self, service, time_ns):
        if service not in self.pods:
            return [_Place(service, f"{service}-0", "")]
        alive = (pod for pod in self.pods[service] if at(pod.begin) <= time_ns < at(pod.end))
        return [_Place(service, pod.name, pod.node) for pod in alive]

    def pick(self, service, time_ns):
        places = self.running(service, time_ns)
        return self.random.choice(places) if len(places) > 1 else places[0]

    def fault(self, kind, place, time_ns, callee=""):
        for one in self.faults:
            is_it = (one.kind, one.callee) == (kind, callee) and one.service in place
            if is_it and at(one.begin) <= time_ns < at(one.end):
                return one.size((time_ns - START_NS) / SECOND) if callable(one.size) else one.size
        return 0

    def happens(self, kind, place, time_ns):
        share = self.fault(kind, place, time_ns)
        return share and self.random.random() < share

    def takes(self, milliseconds):
        return round(self.random.lognormvariate(0, 0.3) * milliseconds * MILLISECOND)

    def span(self, place, trace, span_id, parent_id, start_ns, end_ns, operation, kind, **more):
        off = round(self.skew.get(place.service, 0) * SECOND)
        status = SpanStatus.ERROR if more.get("message") else SpanStatus.OK
        ids, times = (trace, span_id, parent_id), (start_ns + off, end_ns + off)
        where = {"namespace": "prod", "instance": place.instance, "node": place.node}
        self.made.spans.append(
            Span(*ids, *times, place.service, operation, kind, status, **where, **more)
        )

    def work(self, place, start_ns):
        took = self.takes(3 + 1000 * self.fault("slow", place, start_ns))
        took += self.takes(300) if self.fault("cpu", place, start_ns) else 0
        if self.happens("tail", place, start_ns):
            took += self.takes(min(10_000, 10 * self.random.paretovariate(1.1)))
        return took + (30 * SECOND if self.happens("poll", place, start_ns) else 0)

    def serve(self, place, trace, parent_id, start_ns):
        """Returns when it ended, and the error if it failed."""
        service, span_id, error = place.service, self.random.getrandbits(63) + 1, ""
        now = start_ns + self.work(place, start_ns)
        line = Log(now, service, f"serving request {span_id}", Level.INFO, trace, span_id)
        self.made.logs.append(line)
        if self.happens("logs", place, start_ns):
            body = f"cannot read the cookie of request {span_id}"
            self.made.logs.append(line._replace(time_ns=now + 1, body=body, level=Level.ERROR))
        if self.random.random() < self.fault("errors", place, start_ns):
            error = f"KeyError: {self.random.randrange(1000)}"
        for callee in self.calls.get(service, ()):
            left_out = self.fault("skips", place, now, callee) or self.fault("gone", [callee], now)
            if not error and not left_out:
                now, error = self.call(place, self.pick(callee, now), trace, span_id, now)
        ids, operation = (trace, span_id, parent_id), f"GET /{service}{self.route}"
        self.span(place, *ids, start_ns, now, operation, SpanKind.SERVER, message=error)
        return now, error

    def call(self, caller, callee, trace, parent_id, start_ns):
        span_id, is_traced = self.random.getrandbits(63) + 1, callee.service in self.services
        delay = self.fault("delay", callee, start_ns) + self.fault("delay", caller, start_ns)
        now, error = start_ns + self.takes(1 + 1000 * delay), ""
        if self.fault("down", callee, start_ns):
            error = "connection refused"
        elif is_traced:
            now, error = self.serve(callee, trace, span_id, now)
            error = error and "HTTP 500"
        else:
            now += self.takes(2 + 1000 * self.fault("slow", callee, start_ns))
        peer = f"{callee.service}.internal:80" if is_traced else callee.service
        ids, told = (trace, span_id, parent_id), {"peer": peer} if self.peers else {}
        self.span(caller, *ids, start_ns, now, "GET", SpanKind.CLIENT, message=error, **told)
        return now, error

    def measure(self, second):
        now = at(second)
        for place in (one for service in self.services for one in self.running(service, now)):
            is_busy = self.fault("cpu", place, now) or self.fault("busy", place, now)
            cpu = 98 if is_busy else self.random.gauss(30, 3)
            where = {"instance": place.instance, "node": place.node}
            if not self.fault("gone", place, now):
                self.made.metrics.append(Metric(now, place.service, "cpu_percent", cpu, **where))


def write_csv(made, folder):
    folder.mkdir(exist_ok=True)
    span_header = (
        "trace_id span_id parent_span_id start_time_ns end_time_ns service operation "
        "span_kind status_code status_message peer_service namespace pod"
    )
    tables = {
        "spans": [
            span_header.split(),
            *(_span_cells(span) for span in made.spans),
        ],
        "logs": [
            ["time_ns", "service", "message", "level", "trace_id", "span_id"],
            *(
                (*log[:3], Level(log.level).name, log.trace, f"{log.span_id:016x}")
                for log in made.logs
            ),
        ],
        "metrics": [["time_ns", "service", "metric", "value"], *(one[:4] for one in made.metrics)],
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder


def _span_cells(span):
    ids = span.trace, f"{span.span_id:016x}", f"{span.parent_id:016x}"
    names = SpanKind(span.kind).name, SpanStatus(span.status).name
    return (*ids, *span[3:7], *names, span.message, span.peer, span.namespace, span.instance)
