"""A small body must not become a large one in memory."""

import gzip
import json

import pytest
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from rootward.events import codec
from rootward.events.telemetry import Batch, Logs, Watermark
from rootward.gateway import items
from tests.support.serving import gateway
from tests.support.wire import START, logs, metrics, point, span, traces, webhook

JSON, PROTOBUF = "application/json", "application/x-protobuf"


@pytest.fixture(scope="module")
def running():
    with gateway(START) as running:
        yield running


def post(running, route, media_type, body):
    client, published = running
    published.clear()
    content = gzip.compress(body if isinstance(body, bytes) else json.dumps(body).encode(), 1)
    headers = {"Content-Type": media_type, "Content-Encoding": "gzip"}
    return client.post(route, content=content, headers=headers)


def spans_in_protobuf(count):
    one = {"trace_id": b"t" * 16, "span_id": b"s" * 8, "start_time_unix_nano": START}
    scope = {"spans": [one | {"name": "n" * 200}] * count}
    return TracesData(resource_spans=[{"scope_spans": [scope]}]).SerializeToString()


def points_in_protobuf(count):
    scope = {"metrics": [{"name": "m", "gauge": {"data_points": [{"as_int": 1}] * count}}]}
    return MetricsData(resource_metrics=[{"scope_metrics": [scope]}]).SerializeToString()


def gauge(count):
    return metrics({"name": "m", "gauge": {"dataPoints": [point(asInt=1)] * count}})


def rows(count):
    return codec.frame([codec.encode(Batch.of("s", Logs.from_columns(count), 0))])


def watermarks(count):
    return codec.frame([codec.encode(Watermark("s", "a", 1, 1))] * count)


ZIPKIN = {"traceId": "ab", "id": "1", "timestamp": START // 1000}


@pytest.mark.parametrize(
    ("route", "media_type", "body_of"),
    [
        ("/v1/traces", PROTOBUF, spans_in_protobuf),
        ("/v1/metrics", PROTOBUF, points_in_protobuf),
        ("/v1/traces", JSON, lambda count: traces(*[span({"a": [1] * 50})] * count)),
        ("/v1/logs", JSON, lambda count: logs(*[{}] * count)),
        ("/v1/metrics", JSON, gauge),
        ("/api/v2/spans", JSON, lambda count: [ZIPKIN] * count),
        ("/api/v2/spans", JSON, lambda count: [[ZIPKIN] * count]),
        ("/webhooks/alertmanager", JSON, lambda count: {"alerts": webhook()["alerts"] * count}),
        ("/api/replays/events", "", rows),
        ("/api/replays/events", "", watermarks),
    ],
)
def test_too_many_items_are_refused_whole(running, monkeypatch, route, media_type, body_of):
    monkeypatch.setattr(items, "MAX_ITEMS", 20)
    monkeypatch.setattr(items, "_UNCOUNTED_BYTES", 0)
    assert post(running, route, media_type, body_of(14)).is_success
    reply = post(running, route, media_type, body_of(21))
    assert (reply.status_code, running[1]) == (413, [])
    assert b"more than 20 spans, records, points or alerts; send smaller" in reply.content


@pytest.mark.parametrize(
    "body", [b"\x0a" * 9, b"\x0a\xff" + b"\xff" * 20, b"\x0a\x7f\x12", b"\x0f"]
)
def test_counting_leaves_damage_to_the_parser(running, monkeypatch, body):
    monkeypatch.setattr(items, "_UNCOUNTED_BYTES", 0)
    assert post(running, "/v1/traces", PROTOBUF, body).status_code == 400


def test_json_of_nothing_but_brackets_is_refused_before_it_is_parsed(running):
    reply = post(running, "/v1/traces", JSON, b"[" + b"{}," * 2**22)
    assert reply.status_code == 413
    assert "more than 8,388,608 JSON values" in reply.text
