"""A real shop, exporting to a small OTLP receiver."""

import os
import threading
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from rootward.demo.launch import start_shop
from rootward.demo.processes import Children
from rootward.demo.shop.config import CALLS, LOAD
from rootward.demo.shop.web import fetch


def attributes(message):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in message.attributes}


class Receiver(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Export)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.spans, self.logs, self.metrics, self.bodies = [], [], {}, []

    def traces(self, body):
        for group in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [
                SimpleNamespace(
                    service=attributes(group.resource)["service.name"],
                    trace=span.trace_id.hex(),
                    id=span.span_id.hex(),
                    parent=span.parent_span_id.hex(),
                    name=span.name,
                    server=span.kind == Span.SPAN_KIND_SERVER,
                    client=span.kind == Span.SPAN_KIND_CLIENT,
                    failed=span.status.code == Status.STATUS_CODE_ERROR,
                    events=[event.name for event in span.events],
                    attributes=attributes(span),
                )
                for scope in group.scope_spans
                for span in scope.spans
            ]

    def log_records(self, body):
        for group in ExportLogsServiceRequest.FromString(body).resource_logs:
            self.logs += [
                SimpleNamespace(
                    service=attributes(group.resource)["service.name"],
                    trace=record.trace_id.hex(),
                    level=record.severity_text,
                    text=record.body.string_value,
                )
                for scope in group.scope_logs
                for record in scope.log_records
            ]

    def latest_metrics(self, body):
        for group in ExportMetricsServiceRequest.FromString(body).resource_metrics:
            service = attributes(group.resource)["service.name"]
            for metric in (metric for scope in group.scope_metrics for metric in scope.metrics):
                points = metric.sum.data_points
                self.metrics[service, metric.name] = sum(p.as_int + p.as_double for p in points)


class Export(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body)
        {
            "/v1/traces": self.server.traces,
            "/v1/logs": self.server.log_records,
            "/v1/metrics": self.server.latest_metrics,
        }[self.path](body)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Shop:
    def __init__(self, children, received, names):
        self.children, self.received = children, received
        self.urls = start_shop(children, received.url, names)

    def ask(self, service, route, body=None, trace=None):
        method, path = route.split()
        headers = {"traceparent": f"00-{trace}-00000000000000aa-01"} if trace else {}
        return fetch(method, self.urls[service] + path, body, timeout_s=20, headers=headers)

    def tune(self, service, **changes):
        return self.ask(service, "PATCH /admin/config", changes)

    def order(self):
        """The status that the customer got, and the id of the trace."""
        trace = os.urandom(16).hex()
        status, _ = self.ask("frontend", "POST /checkout", {"user": 1, "sku": "mug"}, trace)
        return status, trace

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not (result := condition()):
            assert time.monotonic() < deadline, "it never happened"
            self.children.pause(0.05)
        return result

    def spans(self, trace, services):
        """The spans of a trace, once that many services have sent a server span."""

        def complete():
            spans = [span for span in self.received.spans if span.trace == trace]
            return len({span.service for span in spans if span.server}) >= services and spans

        return self.until(complete)

    def error_log(self, trace, service):
        wanted = (trace, service, "ERROR")
        logs = self.received.logs
        return self.until(
            lambda: [x.text for x in logs if (x.trace, x.service, x.level) == wanted]
        )[0]


def running(folder, names):
    children = Children(folder, os.environ)
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield Shop(children, receiver, names)
        finally:
            children.stop()
            receiver.shutdown()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    yield from running(tmp_path_factory.mktemp("shop"), [name for name in CALLS if name != LOAD])


@pytest.fixture
def ledger_alone(tmp_path):
    yield from running(tmp_path, ["ledger"])
