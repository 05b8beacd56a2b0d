"""What OTLP means. Each test runs on JSON and on protobuf, which must agree."""

import base64
import copy

import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from rootward.errors import BadInput
from rootward.events.telemetry import Level, MetricKind, Span, SpanKind, SpanStatus
from rootward.formats import otlp
from rootward.times import LATEST
from tests.support import wire
from tests.support.wire import START, TRACE, logs, metrics, pairs, point, rows, span, traces

MESSAGES = {
    "resourceSpans": ("traces", TracesData),
    "resourceLogs": ("logs", LogsData),
    "resourceMetrics": ("metrics", MetricsData),
}
POD = "payments-7d9f8b6c5d-x2x4z"


def with_base64_ids(node):
    if isinstance(node, list):
        return [with_base64_ids(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: base64.b64encode(bytes.fromhex(value)).decode()
        if key.endswith("Id")
        else with_base64_ids(value)
        for key, value in node.items()
    }


def as_protobuf(document):
    signal, message = MESSAGES[next(iter(document))]
    return signal, ParseDict(with_base64_ids(document), message()).SerializeToString()


@pytest.fixture(params=["json", "protobuf"])
def read(request):
    if request.param == "json":
        return otlp.read_json
    return lambda document, now_ns=None: otlp.read_protobuf(*as_protobuf(document), now_ns)


def entity(row):
    return row.service, row.namespace, row.instance, row.node


def gauge(*points):
    return {"name": "memory", "unit": "By", "gauge": {"dataPoints": list(points)}}


def exception(kind, message):
    attributes = pairs({"exception.type": kind, "exception.message": message})
    return {"name": "exception", "attributes": attributes}


class TestSpans:
    def test_every_column_is_filled(self, read):
        resource = {
            "service.name": "cart",
            "service.namespace": "ignored",
            "service.instance.id": "ignored",
            "k8s.namespace.name": "shop",
            "k8s.pod.name": "cart-0",
            "k8s.node.name": "n1",
        }
        sent = span(
            {"peer.service": "stock"},
            kind=3,
            traceId=TRACE.upper(),
            parentSpanId="FFFFFFFFFFFFFFFE",
            status={"code": 2, "message": "refused"},
        )
        assert rows(read(traces(sent, resource=resource))) == [
            Span(
                *(TRACE, 0xA1, 2**64 - 2, START, START + 5000, "cart", "GET /cart"),
                *(SpanKind.CLIENT, SpanStatus.ERROR, "refused", "stock", "shop", "cart-0", "n1"),
            )
        ]

    @pytest.mark.parametrize(
        ("resource", "expected"),
        [
            ({"k8s.deployment.name": "pay", "k8s.pod.name": POD}, ("pay", "", POD, "")),
            (
                {"service.name": "unknown_service:go", "k8s.pod.name": POD},
                ("payments", "", POD, ""),
            ),
            ({"service.name": "unknown_service:go"}, ("unknown_service:go", "", "", "")),
            ({"service.namespace": "a", "service.instance.id": "i"}, ("unknown", "a", "i", "")),
            ({"host.name": "h"}, ("unknown", "", "", "")),
        ],
    )
    def test_the_sender_is_named(self, read, resource, expected):
        assert entity(*rows(read(traces(span(), resource=resource)))) == expected

    @pytest.mark.parametrize(
        ("sent", "message"),
        [
            (span(), None),
            (span({"http.status_code": 404, "error": "nil"}), None),
            (span(events=[exception("Retry", "handled")]), None),
            (span({"http.response.status_code": 503}), "HTTP 503"),
            (span({"http.status_code": "500"}, events=[exception("Oops", "no")]), "Oops: no"),
            (span({"otel.status_code": "ERROR", "otel.status_description": "why"}), "why"),
            (span({"rpc.grpc.status_code": 14}, status={"code": 2}), "gRPC 14"),
            (span(status={"code": 2, "message": "x" * 9999}), "x" * 500),
        ],
    )
    def test_failure_and_its_message(self, read, sent, message):
        [row] = rows(read(traces(sent)))
        expected = (SpanStatus.ERROR, message) if message else (SpanStatus.OK, "")
        assert (row.status, row.message) == expected

    @pytest.mark.parametrize(
        ("kind", "attributes", "peer"),
        [
            (2, {"peer.service": "stock", "server.address": "self"}, ""),
            (3, {"db.system": "mysql", "db.name": "orders", "server.address": "h"}, "mysql/orders"),
            (3, {"db.system.name": "redis", "db.namespace": "0", "server.address": "h"}, "redis/h"),
            (4, {"messaging.system": "kafka", "messaging.destination.name": "paid"}, "kafka/paid"),
            (3, {"server.address": "stock", "server.port": 8080}, "stock:8080"),
            (3, {"net.peer.ip": "::1", "net.peer.port": 80}, "[::1]:80"),
            (3, {"http.url": "http://user:secret@stock:81/a@b?c"}, "stock:81"),
        ],
    )
    def test_peer(self, read, kind, attributes, peer):
        assert rows(read(traces(span(attributes, kind=kind))))[0].peer == peer

    def test_an_end_before_the_start_is_no_duration(self, read):
        [row] = rows(read(traces(span(endTimeUnixNano=str(START - 1)))))
        assert row.start_ns == row.time_ns == START

    @pytest.mark.parametrize(
        "fault",
        [
            {"traceId": "0" * 32},
            {"spanId": ""},
            {"spanId": "ab" * 12},
            {"startTimeUnixNano": "0"},
            {"endTimeUnixNano": str(LATEST + 1)},
            {"startTimeUnixNano": str(2**64 - 1)},
        ],
    )
    def test_a_bad_span_is_left_out_and_the_rest_go_on(self, read, fault):
        decoded = read(traces(span(), span(**fault), span()))
        assert len(rows(decoded)) == 2
        assert [one.where[-8:] for one in decoded.rejected] == ["spans[1]"]


class TestLogs:
    @pytest.mark.parametrize(
        ("body", "text"),
        [
            (wire.any_value("café"), "café"),
            (wire.any_value(0), "0"),
            (wire.any_value(1.5), "1.5"),
            (wire.any_value(False), "false"),
            (wire.any_value({"é": [1, "b"]}), '{"é": [1, "b"]}'),
            ({"bytesValue": "aGk="}, "hi"),
            ({"bytesValue": "//4="}, "//4="),
            ({}, ""),
        ],
    )
    def test_bodies(self, read, body, text):
        assert rows(read(logs(point(body=body))))[0].body == text

    def test_an_exception_joins_the_body_and_the_trace_is_kept(self, read):
        thrown = {"exception.type": "E", "exception.message": "no", "exception.stacktrace": "at f"}
        sent = point(thrown, body=wire.any_value("failed"), traceId=TRACE, spanId="00" * 7 + "a1")
        [row] = rows(read(logs(sent)))
        assert (row.body, row.trace, row.span_id) == ("failed\nE: no\nat f", TRACE, 0xA1)

    @pytest.mark.parametrize(
        ("fields", "level"),
        [
            ({"severityNumber": 1}, Level.DEBUG),
            ({"severityNumber": 12, "severityText": "ERROR"}, Level.INFO),
            ({"severityNumber": "SEVERITY_NUMBER_WARN4"}, Level.WARNING),
            ({"severityNumber": 17}, Level.ERROR),
            ({"severityText": "Critical"}, Level.FATAL),
            ({"severityNumber": 99}, Level.UNKNOWN),
        ],
    )
    def test_levels(self, read, fields, level):
        assert rows(read(logs(point(**fields))))[0].level == level

    def test_time_falls_back_to_observation_then_arrival(self, read):
        document = logs({"observedTimeUnixNano": "7"}, {"severityNumber": 9})
        assert [row.time_ns for row in rows(read(document, 9))] == [7, 9]
        assert len(read(document).rejected) == 1


class TestMetrics:
    @pytest.mark.parametrize(
        ("shape", "data", "kind"),
        [
            ("gauge", {}, MetricKind.GAUGE),
            ("sum", {"aggregationTemporality": 2, "isMonotonic": True}, MetricKind.COUNTER),
            ("sum", {"aggregationTemporality": 2}, MetricKind.GAUGE),
            ("sum", {"aggregationTemporality": "AGGREGATION_TEMPORALITY_DELTA"}, MetricKind.DELTA),
            ("histogram", {"aggregationTemporality": 2}, MetricKind.HISTOGRAM),
            ("exponentialHistogram", {"aggregationTemporality": 1}, MetricKind.DELTA_HISTOGRAM),
            ("summary", {}, MetricKind.HISTOGRAM),
        ],
    )
    def test_kinds(self, read, shape, data, kind):
        simple = shape in ("gauge", "sum")
        sent = point({"b": 1, "a": "x"}, **({"asInt": "6"} if simple else {"sum": 6, "count": "3"}))
        [row] = rows(
            read(metrics({"name": "m", "unit": "s", shape: {**data, "dataPoints": [sent]}}))
        )
        assert row[:8] == (START, "cart", "m", 6, kind, 0 if simple else 3, "s", "a=x,b=1")

    def test_points_without_a_value(self, read):
        sent = gauge(point(asDouble=0), point(asDouble="NaN"), point(), point(flags=1))
        decoded = read(metrics(sent))
        assert [row.value for row in rows(decoded)] == [0]
        assert [one.where[-3:] for one in decoded.rejected] == ["[1]", "[2]"]

    @pytest.mark.parametrize(
        ("resource", "labels", "expected"),
        [
            (
                {"service.name": "kubelet", "k8s.node.name": "n1"},
                {"pod": POD, "namespace": "shop", "container": "app", "service": "kubelet"},
                ("payments", "shop", POD, "n1"),
            ),
            (
                {"service.name": "kube-state-metrics", "k8s.pod.name": "k-0", "k8s.node.name": "n"},
                {"deployment": "cart", "namespace": "shop"},
                ("cart", "shop", "", ""),
            ),
            ({"service.name": "cadvisor"}, {"container": "cart"}, ("cart", "", "", "")),
            ({"service.name": "prometheus"}, {"service": "cart"}, ("cart", "", "", "")),
            ({"service.name": "node-exporter"}, {"node": "n1"}, ("", "", "", "n1")),
            ({"k8s.node.name": "n1"}, {}, ("", "", "", "n1")),
            ({"service.name": "pay", "k8s.pod.name": POD}, {"pod": POD}, ("pay", "", POD, "")),
            (
                {"service.name": "cart", "telemetry.sdk.language": "go"},
                {"service": "stock", "node": "shard-1"},
                ("cart", "", "", ""),
            ),
        ],
    )
    def test_a_point_names_what_it_is_about(self, read, resource, labels, expected):
        document = metrics(gauge(point(labels, asDouble=1)), resource=resource)
        assert entity(*rows(read(document))) == expected

    def test_two_containers_of_a_pod_are_two_series(self, read):
        resource = {"k8s.pod.name": POD, "k8s.container.name": "proxy"}
        [row] = rows(read(metrics(gauge(point(asDouble=1)), resource=resource)))
        assert (row.service, row.labels) == ("payments", "k8s.container.name=proxy")


class TestJsonSpellings:
    def test_snake_case_with_base64_ids_and_named_enums(self):
        sent = {
            "trace_id": base64.b64encode(bytes.fromhex(TRACE)).decode(),
            "span_id": "AAAAAAAAAKE=",
            "name": "GET /cart",
            "kind": "SPAN_KIND_SERVER",
            "start_time_unix_nano": START,
            "end_time_unix_nano": START + 5000,
            "status": {"code": "STATUS_CODE_ERROR"},
            "unknown": [1],
        }
        resource = {"attributes": [{"key": "service.name", "value": {"string_value": "cart"}}]}
        document = {"resource_spans": [{"resource": resource, "scope_spans": [{"spans": [sent]}]}]}
        assert otlp.read_json(document) == otlp.read_json(traces(span(status={"code": 2})))

    def test_tempo_and_old_keys(self):
        document = {"batches": [{"instrumentationLibrarySpans": [{"spans": [span()]}]}]}
        assert otlp.recognises(document)
        assert len(rows(otlp.read_json(document))) == 1

    def test_a_bad_resource_costs_only_its_own_spans(self):
        document = traces(span())
        document["resourceSpans"].append(copy.deepcopy(document["resourceSpans"][0]))
        document["resourceSpans"][0]["resource"] = "cart"
        decoded = otlp.read_json(document)
        assert (len(rows(decoded)), len(decoded.rejected)) == (1, 1)

    def test_deep_nesting_is_a_rejection(self):
        body = "x"
        for _ in range(40):
            body = [body]
        [rejection] = otlp.read_json(logs(point(body=wire.any_value(body)))).rejected
        assert "nested" in rejection.reason

    @pytest.mark.parametrize(
        "document",
        [[], None, {"spans": []}, {"resourceSpans": 1}, {"resourceSpans": [{"spans": [span()]}]}],
    )
    def test_another_shape_is_refused_not_read_as_empty(self, document):
        with pytest.raises(BadInput):
            otlp.read_json(document)


RICH = [
    traces(
        span(
            {"server.address": "stock", "server.port": 80},
            kind=3,
            parentSpanId="00000000000000a0",
            status={"code": 2, "message": ""},
            events=[exception("E", "no")],
        )
    ),
    logs(
        point(
            {"exception.type": "E"},
            body=wire.any_value({"a": [1.5, True]}),
            severityNumber=9,
            severityText="INFO",
            traceId=TRACE,
        )
    ),
    metrics(
        gauge(point({"pod": POD}, asDouble=1, flags=0)),
        {"name": "h", "histogram": {"aggregationTemporality": 1, "dataPoints": [point(count=1)]}},
    ),
]


class TestDamage:
    @pytest.mark.parametrize("document", RICH)
    def test_one_signal_is_never_read_as_another(self, document):
        own, body = as_protobuf(document)
        for signal in {"traces", "logs", "metrics"} - {own}:
            with pytest.raises(BadInput, match="another signal"):
                otlp.read_protobuf(signal, body, START)
            with pytest.raises(BadInput, match=f"/v1/{own}"):
                otlp.read_json(document, signal=signal)

    @pytest.mark.parametrize("document", RICH)
    def test_an_awkward_value_anywhere(self, document):
        for changed in wire.each_part_awkward(document):
            wire.assert_refused_or_sendable(otlp.read_json, changed)

    @wire.seeded
    @given(st.sampled_from(RICH).flatmap(wire.damaged))
    def test_json_of_any_shape(self, document):
        assert otlp.recognises(document) in (True, False)
        wire.assert_refused_or_sendable(otlp.read_json, document)

    @wire.seeded
    @given(st.sampled_from(RICH), st.integers(0, 999), st.binary(min_size=1, max_size=3))
    def test_protobuf_with_bytes_overwritten(self, document, position, noise):
        signal, body = as_protobuf(document)
        at = position % len(body)
        changed = body[:at] + noise + body[at + len(noise) :]
        wire.assert_refused_or_sendable(lambda sent: otlp.read_protobuf(signal, sent), changed)
