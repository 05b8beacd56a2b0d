import pytest
from hypothesis import given

from rootward.errors import BadInput
from rootward.events.telemetry import Span, SpanKind, SpanStatus
from rootward.formats import jaeger
from tests.support import wire
from tests.support.wire import START, rows


def tags(values):
    return [{"key": key, "value": value} for key, value in values.items()]


def reference(kind, span_id, trace_id="00ab"):
    return {"refType": kind, "traceID": trace_id, "spanID": span_id}


def span(**fields):
    times = {"startTime": START // 1000, "duration": 5}
    named = {"traceID": "AB", "spanID": "f", "operationName": "get", "processID": "p1"}
    return {**named, **times, **fields}


def trace(*spans):
    process = {"serviceName": "cart", "tags": tags({"k8s.pod.name": "cart-0"})}
    return {"traceID": "ab", "spans": list(spans), "processes": {"p1": process}}


FAILED_CALL = span(
    references=[reference("CHILD_OF", "e")],
    tags=tags({"span.kind": "client", "error": True, "peer.service": "stock"}),
    logs=[{"fields": tags({"event": "error", "message": "refused"})}],
)


@pytest.mark.parametrize("wrap", [lambda t: t, lambda t: [t], lambda t: {"data": [t]}])
def test_a_trace_in_each_wrapping(wrap):
    document = wrap(trace(FAILED_CALL))
    assert jaeger.recognises(document)
    assert rows(jaeger.read(document)) == [
        Span(
            *("ab", 15, 14, START, START + 5000, "cart", "get", SpanKind.CLIENT),
            *(SpanStatus.ERROR, "refused", "stock", "", "cart-0"),
        )
    ]


@pytest.mark.parametrize(
    ("fields", "parent"),
    [
        ({"references": None}, 0),
        ({"parentSpanID": "3"}, 3),
        ({"references": [reference("FOLLOWS_FROM", "1")]}, 1),
        ({"references": [reference("FOLLOWS_FROM", "1"), reference("CHILD_OF", "2")]}, 2),
        ({"references": [reference("CHILD_OF", "2", trace_id="cd")]}, 0),
    ],
)
def test_the_parent(fields, parent):
    assert rows(jaeger.read(trace(span(**fields))))[0].parent_id == parent


@pytest.mark.parametrize(
    ("values", "status"),
    [
        ({"error": False, "http.status_code": 200}, SpanStatus.OK),
        ({"error": "true"}, SpanStatus.ERROR),
        ({"otel.status_code": "ERROR"}, SpanStatus.ERROR),
        ({"http.status_code": 500}, SpanStatus.ERROR),
    ],
)
def test_status(values, status):
    assert rows(jaeger.read(trace(span(tags=tags(values)))))[0].status == status


def test_an_inline_process_comes_first():
    spans = span(process={"serviceName": "web"}), span(), span(processID="p9")
    assert [row.service for row in rows(jaeger.read(trace(*spans)))] == ["web", "cart", "unknown"]


def test_a_bad_span_is_left_out_and_the_rest_go_on():
    decoded = jaeger.read({"data": [trace(span(startTime=START), span())]})
    assert len(rows(decoded)) == 1
    assert [one.where for one in decoded.rejected] == ["data[0].spans[0]"]


def test_an_empty_search_is_empty_but_an_error_is_refused():
    answer = {"data": [], "total": 0, "limit": 0, "errors": None}
    assert jaeger.recognises(answer)
    assert rows(jaeger.read(answer)) == []
    with pytest.raises(BadInput, match="error from Jaeger"):
        jaeger.read({**answer, "data": None, "errors": [{"code": 404}]})


def test_other_documents_are_not_recognised():
    others = [{"data": {"result": []}}, {"data": []}, {"spans": [1]}, [{"traceId": "1"}], None]
    assert not any(map(jaeger.recognises, others))


RICH = {"data": [trace(FAILED_CALL)]}


def test_an_awkward_value_anywhere():
    for document in wire.each_part_awkward(RICH):
        wire.assert_refused_or_sendable(jaeger.read, document)


@wire.seeded
@given(wire.damaged(RICH))
def test_json_of_any_shape(document):
    assert jaeger.recognises(document) in (True, False)
    wire.assert_refused_or_sendable(jaeger.read, document)
