"""The protobuf reader reads one of each set of like spans. JSON reads them all, and must agree."""

from hypothesis import given
from hypothesis import strategies as st

from rootward.formats import otlp
from tests.formats.test_otlp import as_protobuf
from tests.support import wire
from tests.support.wire import START, pairs, rows, span, traces

one_of = st.sampled_from
# Few keys and few values, so that spans often differ in one thing only.
KEY_SETS = [
    (),
    ("http.status_code",),
    ("user.id", "peer.service"),
    ("url.full",),
    ("url.full", "server.address"),
    ("db.system", "db.name"),
]
VALUES = ["", "a", "b", 200, 503, "http://a/1", "http://b/2"]
THROWN = [[{"name": "exception", "attributes": pairs({"exception.type": name})}] for name in "AB"]
OTHERWISE = [
    {},
    {},
    {"parentSpanId": "00000000000000b2"},
    {"name": "GET /" + "long" * 500},
    {"status": {"code": 2, "message": "no"}},
    *({"status": {"code": 2}, "events": events} for events in THROWN),
    *({"events": events} for events in THROWN),
]
IRREGULAR = [
    {"traceId": "00" * 16},
    {"traceId": "ab" * 8},
    {"spanId": "00" * 8},
    {"parentSpanId": "00000000000000a1"},
    {"startTimeUnixNano": "0"},
    {"endTimeUnixNano": str(START - 1)},
    {"endTimeUnixNano": str(2**64 - 1)},
]


@st.composite
def scopes(draw):
    keys, kind = draw(one_of(KEY_SETS)), draw(one_of([2, 3, 3]))
    spans = [
        span(
            {key: draw(one_of(VALUES)) for key in keys},
            spanId=f"{number + 1:016x}",
            traceId=draw(one_of(["ab" * 16, "0c" * 16])),
            kind=draw(one_of([kind, kind, 1])),
            **draw(one_of(OTHERWISE)),
        )
        for number in range(draw(st.integers(0, 8)))
    ]
    return traces(*spans, resource={"service.name": draw(one_of(["cart", "pay"]))})


def assert_both_agree(*requests):
    document = {"resourceSpans": [one for request in requests for one in request["resourceSpans"]]}
    expected, read = otlp.read_json(document), otlp.read_protobuf(*as_protobuf(document))
    assert rows(read) == rows(expected)
    assert [one.reason for one in read.rejected] == [one.reason for one in expected.rejected]
    return rows(read)


@wire.seeded
@given(st.lists(scopes(), min_size=1, max_size=3))
def test_spans_that_differ_in_one_thing(requests):
    assert_both_agree(*requests)


@wire.seeded
@given(scopes(), one_of(IRREGULAR))
def test_one_irregular_span_among_them(request, fields):
    assert_both_agree(request, traces(span(**fields)))


def test_each_failed_span_keeps_its_own_exception():
    spans = [span({"http.status_code": 503}, events=events) for events in THROWN]
    assert [row.message for row in assert_both_agree(traces(*spans))] == ["A", "B"]


def test_a_peer_that_only_the_url_names():
    spans = [span({"url.full": f"http://{host}/x"}, kind=3) for host in "ab"]
    assert [row.peer for row in assert_both_agree(traces(*spans))] == ["a", "b"]


def test_an_attribute_without_a_value_shifts_no_other():
    spans = [span({"peer.service": peer, "user.id": 7}, kind=3) for peer in "ab"]
    for one in spans:
        one["attributes"].insert(0, {"key": "empty"})
    assert [row.peer for row in assert_both_agree(traces(*spans))] == ["a", "b"]
