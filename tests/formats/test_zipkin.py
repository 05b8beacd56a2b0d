import pytest
from hypothesis import given

from rootward.errors import BadInput
from rootward.events.telemetry import SpanKind, SpanStatus
from rootward.formats import zipkin
from tests.support import wire
from tests.support.wire import START, TRACE, rows

MICROS = START // 1000


def span(name, span_id, service, kind=None, parent=None, **fields):
    return {
        "traceId": TRACE,
        "id": span_id,
        "parentId": parent,
        "name": name,
        "kind": kind,
        "timestamp": MICROS,
        "duration": 5,
        "localEndpoint": {"serviceName": service},
        **fields,
    }


def parents(*requests):
    """Each span's name, and its parent's; "?" if that is missing."""
    spans = [row for request in requests for row in rows(zipkin.read(request))]
    names = {row.span_id: row.operation for row in spans}
    assert len(names) == len(spans)
    return {row.operation: names.get(row.parent_id, "?") for row in spans if row.parent_id}


ROOT = span("root", "1", "web", "SERVER")
CALL = span("call", "2", "web", "CLIENT", "1")
SHARED = span("serve", "2", "cart", "SERVER", "1", shared=True)
SEPARATE = span("serve", "9", "cart", "SERVER", "2")


@pytest.mark.parametrize("server", [SHARED, SEPARATE], ids=["shared", "separate"])
def test_the_tree_is_the_same_however_spans_are_split_between_requests(server):
    work = span("work", "3", "cart", None, server["id"])
    query = span("query", "4", "cart", "CLIENT", server["id"])
    spans = [ROOT, CALL, server, work, query]
    for split in range(3 ** len(spans)):
        requests = [[s for at, s in enumerate(spans) if split // 3**at % 3 == n] for n in range(3)]
        expected = {"call": "root", "serve": "call", "work": "serve", "query": "serve"}
        assert parents(*requests) == expected


def test_halves_in_one_request_need_no_shared_flag():
    assert parents([ROOT, {**SHARED, "shared": None}, CALL]) == {"call": "root", "serve": "call"}


def test_a_parent_in_the_same_request_is_found_whatever_its_kind():
    nested = span("connect", "3", "web", "CLIENT", "2")
    proxied = span("serve", "4", "cart", "SERVER", "1")
    expected = {"call": "root", "connect": "call", "serve": "root"}
    assert parents([ROOT, CALL, nested, proxied]) == expected


def test_a_consumer_follows_its_producer_across_requests():
    sent, received = span("send", "2", "a", "PRODUCER"), span("take", "3", "b", "CONSUMER", "2")
    assert parents([sent], [received]) == {"take": "send"}


def test_fragments_are_merged():
    late = {"traceId": TRACE, "id": "2", "duration": 70, "tags": {"error": "timed out"}}
    [row] = rows(zipkin.read([late, {**CALL, "duration": None}]))
    assert (row.kind, row.time_ns - row.start_ns) == (SpanKind.CLIENT, 70_000)
    assert (row.service, row.status, row.message) == ("web", SpanStatus.ERROR, "timed out")


def test_missing_times_come_from_annotations():
    notes = [{"timestamp": MICROS + 9, "value": "wr"}, {"timestamp": MICROS + 2, "value": "ws"}]
    decoded = zipkin.read(
        [
            span("noted", "1", "a", timestamp=None, duration=None, annotations=notes),
            span("unfinished", "2", "a", duration=None),
            span("timeless", "3", "a", timestamp=None),
        ]
    )
    times = [(row.start_ns - START, row.time_ns - START) for row in rows(decoded)]
    assert times == [(2000, 9000), (0, 0)]
    assert [one.where for one in decoded.rejected] == ["[2]"]


@pytest.mark.parametrize(
    ("tags", "status"),
    [
        ({}, SpanStatus.OK),
        ({"error": "false"}, SpanStatus.OK),
        ({"error": ""}, SpanStatus.ERROR),
        ({"http.status_code": "502"}, SpanStatus.ERROR),
    ],
)
def test_status(tags, status):
    assert rows(zipkin.read([{**ROOT, "tags": tags}]))[0].status == status


def test_the_remote_endpoint_is_the_peer_of_a_client_only():
    named, bare = {"serviceName": "cart"}, {"ipv4": "192.0.2.1", "port": 80}
    spans = [
        {**ROOT, "remoteEndpoint": named},
        {**CALL, "remoteEndpoint": named},
        {**CALL, "id": "3", "remoteEndpoint": bare},
    ]
    assert [row.peer for row in rows(zipkin.read(spans))] == ["", "cart", "192.0.2.1:80"]


def test_recognises_spans_and_lists_of_traces():
    assert zipkin.recognises([ROOT])
    assert zipkin.recognises([[ROOT]])
    assert zipkin.read([[ROOT], [CALL]]) == zipkin.read([ROOT, CALL])
    assert not any(map(zipkin.recognises, [ROOT, [], [{"traceID": "1", "spans": []}], "text"]))
    with pytest.raises(BadInput, match="array"):
        zipkin.read(ROOT)


def test_v1_is_named():
    assert "v1" in zipkin.read([{**ROOT, "binaryAnnotations": []}]).rejected[0].reason


RICH = [
    {**CALL, "remoteEndpoint": {"ipv4": "192.0.2.1", "port": 80}, "tags": {"error": "no"}},
    {**SHARED, "duration": None, "annotations": [{"timestamp": MICROS, "value": "sr"}]},
]


def test_an_awkward_value_anywhere():
    for document in wire.each_part_awkward(RICH):
        wire.assert_refused_or_sendable(zipkin.read, document)


@wire.seeded
@given(wire.damaged(RICH))
def test_json_of_any_shape(document):
    assert zipkin.recognises(document) in (True, False)
    wire.assert_refused_or_sendable(zipkin.read, document)
