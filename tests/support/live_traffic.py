"""Sends `traffic` by OTLP as time passes, with a fault that a runbook action can end."""

import json
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from rootward.events.telemetry import Level, SpanKind, SpanStatus
from rootward.times import SECOND
from tests.support import wire
from tests.support.traffic import START_NS, Fault, traffic

# Times are made up, not measured, and sent early: a stall of this process changes none of them.
AHEAD_S = 3
_RATE = 15
_ACTION = """
[[action]]
name = "flag-off"
title = "Turn the new code path off in {service}"
idempotent = true
match = {{ services = ["{service}"] }}
do = {{ method = "PUT", url = "{url}", json = {{ new_path = false }} }}
undo = {{ method = "PUT", url = "{url}", json = {{ new_path = true }} }}
"""


class System:
    """While `is_broken`, `service` fails most of its requests and logs `complaint` for each."""

    def __init__(self, calls, service, complaint):
        self.calls, self.service, self.complaint = calls, service, complaint
        self.is_broken = False
        self.writes = []

    @contextmanager
    def with_runbook(self, folder):
        system = self

        class Flag(BaseHTTPRequestHandler):
            def do_PUT(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                system.is_broken = body["new_path"]
                system.writes.append(body["new_path"])
                self.send_response(204)
                self.end_headers()

        with ThreadingHTTPServer(("127.0.0.1", 0), Flag) as server:
            url = f"http://127.0.0.1:{server.server_port}/flags"
            folder.mkdir()
            (folder / "flags.toml").write_text(_ACTION.format(service=self.service, url=url))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()

    @contextmanager
    def sending_to(self, http):
        stopping = threading.Event()

        def send():
            for second in count(int(time.time()) + 1):
                if stopping.wait(max(0, second - AHEAD_S - time.time())):
                    return
                for path, body in self._requests(second).items():
                    http.post(path, json=body).raise_for_status()

        thread = threading.Thread(target=send, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _requests(self, second):
        faults = [Fault("errors", self.service, 0, size=0.8)] * self.is_broken
        made = traffic(1, *faults, rate=_RATE, seed=second, calls=self.calls)
        failed = (one for one in made.spans if one.service == self.service and one.message)
        complaints = [
            (one.service, one.time_ns, f"{self.complaint} in order {one.span_id % 10**5}")
            for one in failed
        ]
        return otlp_requests(made, second, complaints)


def otlp_requests(made, second, complaints=()):
    """By route, with the traffic moved to begin at that second of the wall clock."""
    shift_ns = second * SECOND - START_NS
    spans, logs = defaultdict(list), defaultdict(list)
    for span in made.spans:
        spans[span.service].append(_span(span, shift_ns))
    for service, time_ns, body in complaints:
        logs[service].append(_log(time_ns + shift_ns, body, Level.ERROR))
    for log in made.logs:
        logs[log.service].append(_log(log.time_ns + shift_ns, log.body, log.level))
    return {
        "/v1/traces": _request("resourceSpans", wire.traces, spans),
        "/v1/logs": _request("resourceLogs", wire.logs, logs),
    }


def _request(key, wrap, by_service):
    wrapped = (wrap(*items, resource={"service.name": name}) for name, items in by_service.items())
    return {key: [one[key][0] for one in wrapped]}


def _span(span, shift_ns):
    return wire.span(
        {"peer.service": span.peer} if span.peer else {},
        traceId=span.trace,
        spanId=f"{span.span_id:016x}",
        parentSpanId=f"{span.parent_id:016x}" if span.parent_id else "",
        name=span.operation,
        kind=2 if span.kind == SpanKind.SERVER else 3,
        startTimeUnixNano=str(span.start_ns + shift_ns),
        endTimeUnixNano=str(span.time_ns + shift_ns),
        status={"code": 2 if span.status == SpanStatus.ERROR else 1, "message": span.message},
    )


def _log(time_ns, body, level):
    name = Level(level).name
    return {"timeUnixNano": str(time_ns), "severityText": name, "body": wire.any_value(body)}
