"""Documents in the wire formats, and ways to damage them."""

import copy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from rootward.errors import BadInput
from rootward.events import codec
from rootward.events.telemetry import Batch

START = 1_767_607_335_000_000_000
TRACE = "5b8efff798038103d269b633813fc60c"

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)


def any_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    key = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return {key[type(value)]: str(value) if type(value) is int else value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(attributes=None, **fields):
    return {
        "traceId": TRACE,
        "spanId": "00000000000000a1",
        "name": "GET /cart",
        "kind": 2,
        "startTimeUnixNano": str(START),
        "endTimeUnixNano": str(START + 5000),
        "attributes": pairs(attributes or {}),
        **fields,
    }


def point(attributes=None, **fields):
    return {"timeUnixNano": str(START), "attributes": pairs(attributes or {}), **fields}


def _request(name, key, items, resource):
    described = {"attributes": pairs({"service.name": "cart"} if resource is None else resource)}
    return {f"resource{name}": [{"resource": described, f"scope{name}": [{key: list(items)}]}]}


def traces(*spans, resource=None):
    return _request("Spans", "spans", spans, resource)


def logs(*records, resource=None):
    return _request("Logs", "logRecords", records, resource)


def metrics(*instruments, resource=None):
    return _request("Metrics", "metrics", instruments, resource)


def webhook(labels=None, **fields):
    alert = {
        "status": "firing",
        "labels": {"alertname": "HighLatency", **(labels or {})},
        "annotations": {"summary": "p99 is above 2 s"},
        "startsAt": "2026-01-05T10:02:15Z",
        "endsAt": "0001-01-01T00:00:00Z",
        **fields,
    }
    return {"version": "4", "status": "firing", "groupKey": "{}:{}", "alerts": [alert]}


def rows(decoded):
    return [row for table in decoded.tables for row in table.rows()]


AWKWARD = [None, True, "", "\ud800", "²", "NaN", "9" * 5000, -1, 2**63, 2**64, 10**400, 1e308]
_JSON = st.recursive(
    st.sampled_from(AWKWARD) | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


@st.composite
def damaged(draw, document):
    """The document with a few of its parts, or all of it, removed or replaced by any JSON."""
    holder = [copy.deepcopy(document)]
    for _ in range(draw(st.integers(1, 3))):
        parent, key = draw(st.sampled_from(list(places(holder))))
        if parent is not holder and draw(st.integers(0, 5)) == 5:
            del parent[key]
        else:
            parent[key] = draw(_JSON)
    return holder[0]


def each_part_awkward(document):
    """The document once for each of its parts and each awkward value in that part's place."""
    holder = [copy.deepcopy(document)]
    for parent, key in list(places(holder)):
        original = parent[key]
        for parent[key] in [*AWKWARD, float("inf"), [], {}, [[]], [None], {"\ud800": {}}]:
            yield holder[0]
        parent[key] = original


def assert_refused_or_sendable(read, document):
    try:
        decoded = read(document)
    except BadInput as error:
        assert str(error)
        return
    assert all(one.where and one.reason for one in decoded.rejected)
    for table in decoded.tables:
        batch = Batch.of("test", table, START)
        assert len(table)
        assert codec.Decoder([Batch]).decode(codec.encode(batch)) == batch
