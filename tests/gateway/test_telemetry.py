import gzip
import json
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from prometheus_client import REGISTRY

from rootward.events import codec
from rootward.events.alerts import Alert, Focus
from rootward.events.cluster import ClusterUpdate
from rootward.events.telemetry import LIVE, Batch, Log, Logs, Watermark
from tests.support.serving import gateway
from tests.support.wire import START, TRACE, logs, span, traces, webhook

NOW = START + 1
JSON = {"Content-Type": "application/json; charset=utf-8"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
GZIP = {**JSON, "Content-Encoding": "gzip"}
LIMITS = {"max_body_bytes": 4000, "max_decompressed_bytes": 8000}
BODY = json.dumps(traces(span())).encode()


@pytest.fixture(scope="module")
def running():
    with gateway(NOW, gateway=LIMITS) as running:
        yield running


@pytest.fixture
def client(running):
    return running[0]


@pytest.fixture(autouse=True)
def published(running):
    running[1].clear()
    return running[1]


def counted(name):
    return REGISTRY.get_sample_value(f"rootward_gateway_{name}_total", {"route": "/v1/traces"}) or 0


def test_json_becomes_a_live_batch(client, published):
    members = gzip.compress(BODY[:9]) + gzip.compress(BODY[9:])
    reply = client.post("/v1/traces", content=members, headers=GZIP)
    assert (reply.status_code, reply.json()) == (200, {})
    assert [(one.stream, one.received_ns, len(one.rows)) for one in published] == [(LIVE, NOW, 1)]


def test_a_log_without_a_time_gets_its_arrival(client, published):
    client.post("/v1/logs", json=logs({"body": {"stringValue": "hello"}}))
    assert list(published[0].rows.rows()) == [Log(NOW, "cart", "hello")]


@pytest.mark.parametrize(("headers", "body"), [(JSON, b"{}"), (JSON, b""), (PROTOBUF, b"")])
def test_an_empty_request_succeeds_in_its_own_type(client, published, headers, body):
    reply = client.post("/v1/metrics", content=body, headers=headers)
    assert (reply.status_code, published) == (200, [])
    assert headers["Content-Type"].startswith(reply.headers["Content-Type"])


def test_partial_success_in_json_is_reported_and_counted(client):
    before = counted("accepted"), counted("rejected")
    reply = client.post("/v1/traces", json=traces(span(), span(), span(traceId="no hex")))
    partial = reply.json()["partialSuccess"]
    assert (reply.status_code, partial["rejectedSpans"]) == (200, "1")
    assert "spans[2]: traceId" in partial["errorMessage"]
    assert (counted("accepted"), counted("rejected")) == (before[0] + 2, before[1] + 1)


def test_partial_success_and_errors_in_protobuf(client):
    request = ExportTraceServiceRequest()
    request.resource_spans.add().scope_spans.add().spans.add(name="no ids")
    reply = client.post("/v1/traces", content=request.SerializeToString(), headers=PROTOBUF)
    assert ExportTraceServiceResponse.FromString(reply.content).partial_success.rejected_spans == 1
    reply = client.post("/v1/traces", content=BODY, headers=PROTOBUF)
    assert reply.status_code == 400
    assert "not OTLP traces" in Status.FromString(reply.content).message


@pytest.mark.parametrize(
    ("headers", "body", "status", "says"),
    [
        (JSON, b"{", 400, "not JSON"),
        (JSON, b"\xff\xfe\xfd", 400, "not JSON"),
        (JSON, b"[" * 3999, 400, "JSON"),
        (JSON, json.dumps(logs({})).encode(), 400, "/v1/logs"),
        (GZIP, BODY, 400, "gzip"),
        (GZIP, gzip.compress(BODY)[:-9], 400, "gzip"),
        (JSON, b" " * 2_000_000, 413, "max_body_bytes"),
        (JSON, [b" " * 3000] * 2, 413, "max_body_bytes"),
        (GZIP, gzip.compress(b" " * 2_000_000), 413, "max_decompressed_bytes"),
        ({"Content-Type": "text/plain"}, BODY, 415, "application/json"),
        ({**JSON, "Content-Encoding": "zstd"}, BODY, 415, "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str | int) else "",
)
def test_refusals_say_why(client, published, headers, body, status, says):
    reply = client.post("/v1/traces", content=body, headers=headers)
    assert (reply.status_code, published) == (status, [])
    assert says in reply.json()["message"]


def test_zipkin(client, published):
    good = {"traceId": TRACE, "id": "1", "timestamp": START // 1000}
    reply = client.post("/api/v2/spans", json=[good, {}])
    assert (reply.status_code, reply.json()["rejected"], len(published[0].rows)) == (202, 1, 1)
    assert client.post("/api/v2/spans", json=[]).status_code == 202
    assert client.post("/api/v2/spans", json=[{}]).status_code == 400
    assert client.post("/api/v2/spans", content=b"", headers=PROTOBUF).status_code == 415


def replay(client, *events):
    body = gzip.compress(codec.frame(map(codec.encode, events)))
    return client.post("/api/replays/events", content=body, headers={"Content-Encoding": "gzip"})


def test_a_replay_is_restamped_and_kept_in_order(client, published):
    table, alert = Logs.of([Log(5, "cart", "hello")]), Alert("r-1", "f", "Slow", True, 5)
    reply = replay(client, Batch.of("r-1", table, 0), alert, Watermark("r-1", "s", 9, 0, True))
    assert reply.status_code == 202
    assert published == [Batch.of("r-1", table, NOW), alert, Watermark("r-1", "s", 9, NOW, True)]


def test_a_replay_may_carry_a_cluster_but_not_into_the_live_stream(client, published):
    assert replay(client, ClusterUpdate(LIVE, 5)).status_code == 400
    assert replay(client, ClusterUpdate("r-1", 5, only_look=True)).status_code == 202
    assert published == [ClusterUpdate("r-1", 5, only_look=True)]


@pytest.mark.parametrize(
    "event",
    [*(Watermark(name, "s", 9, 0) for name in [LIVE, "", "a/b", "a\n", "a" * 65]), Focus("r-1", 9)],
)
def test_a_replay_with_one_bad_event_is_refused_whole(client, published, event):
    assert replay(client, Watermark("r-1", "s", 5, 0), event).status_code == 400
    assert published == []


def test_a_stalled_bus_sheds_telemetry_while_alerts_and_health_are_answered():
    stalled, released = queue.Queue(), threading.Event()

    def stall(events):
        if isinstance(events[0], Batch):
            stalled.put(events)
            released.wait()

    with gateway(NOW, stall, gateway=LIMITS) as (client, _), ThreadPoolExecutor(4) as pool:

        def send():
            return client.post("/v1/traces", content=BODY.ljust(4000), headers=JSON)

        try:
            waiting = [pool.submit(send) for _ in range(4)]
            for _ in waiting:
                stalled.get(timeout=60)
            shed = send()
            assert (shed.status_code, shed.headers["Retry-After"]) == (503, "2")
            assert client.post("/webhooks/alertmanager", json=webhook()).status_code == 200
            assert client.get("/healthz").status_code == 200
        finally:
            released.set()
        assert [reply.result().status_code for reply in waiting] == [200] * 4
        assert send().status_code == 200
