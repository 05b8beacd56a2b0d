"""Seeded telemetry of a made-up system, with faults that begin and end at given seconds."""

import csv
import random
from dataclasses import dataclass, field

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


def at(seconds):
    return START_NS + round(seconds * SECOND)


@dataclass(frozen=True)
class Fault:
    """`kind` is slow, delay (in the network), errors, down or cpu."""

    kind: str
    service: str
    begin: float
    end: float = 1e9
    size: float = 0.5  # seconds, or a share


@dataclass
class Traffic:
    spans: list = field(default_factory=list)
    logs: list = field(default_factory=list)
    metrics: list = field(default_factory=list)


def traffic(seconds, *faults, rate=2.0, seed=1, calls=CALLS, skew=None):
    """`rate` is requests a second, or a function of the time. `skew` maps services to seconds."""
    system = _System(faults, random.Random(seed), calls, skew or {})
    now = 0.0
    while (now := now + system.random.expovariate(rate(now) if callable(rate) else rate)) < seconds:
        system.serve(next(iter(calls)), f"{system.random.getrandbits(128):032x}", 0, at(now))
    for second in range(0, int(seconds), 15):
        system.measure(second)
    return system.made


class _System:
    def __init__(self, faults, source, calls, skew):
        self.faults, self.random, self.calls, self.skew = faults, source, calls, skew
        self.made = Traffic()
        names = {*calls, *(callee for callees in calls.values() for callee in callees)}
        self.services = sorted(name for name in names if "/" not in name)

    def fault(self, kind, service, time_ns):
        matching = (one for one in self.faults if (one.kind, one.service) == (kind, service))
        return next((one.size for one in matching if at(one.begin) <= time_ns < at(one.end)), 0)

    def takes(self, milliseconds):
        return round(self.random.lognormvariate(0, 0.3) * milliseconds * MILLISECOND)

    def span(self, service, trace, span_id, parent_id, start_ns, end_ns, operation, kind, **more):
        off = round(self.skew.get(service, 0) * SECOND)
        status = SpanStatus.ERROR if more.get("message") else SpanStatus.OK
        ids, times = (trace, span_id, parent_id), (start_ns + off, end_ns + off)
        where = {"namespace": "prod", "instance": f"{service}-0"}
        self.made.spans.append(
            Span(*ids, *times, service, operation, kind, status, **where, **more)
        )

    def serve(self, service, trace, parent_id, start_ns):
        """Returns when it ended, and the error if it failed."""
        span_id, error = self.random.getrandbits(63) + 1, ""
        now = start_ns + self.takes(3 + 1000 * self.fault("slow", service, start_ns))
        now += self.takes(300) if self.fault("cpu", service, start_ns) else 0
        line = Log(now, service, f"serving request {span_id}", Level.INFO, trace, span_id)
        self.made.logs.append(line)
        if self.random.random() < self.fault("errors", service, start_ns):
            error = f"KeyError: {self.random.randrange(1000)}"
        for callee in self.calls.get(service, ()):
            if not error:
                now, error = self.call(service, callee, trace, span_id, now)
        ids = trace, span_id, parent_id
        self.span(service, *ids, start_ns, now, f"GET /{service}", SpanKind.SERVER, message=error)
        return now, error

    def call(self, caller, callee, trace, parent_id, start_ns):
        span_id = self.random.getrandbits(63) + 1
        delay = self.fault("delay", callee, start_ns) + self.fault("delay", caller, start_ns)
        now, error = start_ns + self.takes(1 + 1000 * delay), ""
        if self.fault("down", callee, start_ns):
            error = "connection refused"
        elif callee in self.services:
            now, error = self.serve(callee, trace, span_id, now)
            error = error and "HTTP 500"
        else:
            now += self.takes(2 + 1000 * self.fault("slow", callee, start_ns))
        peer = f"{callee}.internal:80" if callee in self.services else callee
        ids = trace, span_id, parent_id
        self.span(caller, *ids, start_ns, now, "GET", SpanKind.CLIENT, message=error, peer=peer)
        return now, error

    def measure(self, second):
        for service in self.services:
            cpu = 98 if self.fault("cpu", service, at(second)) else self.random.gauss(30, 3)
            self.made.metrics.append(
                Metric(at(second), service, "cpu_percent", cpu, instance=f"{service}-0")
            )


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
