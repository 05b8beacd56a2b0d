import json

import pytest

from rootward.events.telemetry import Level, SpanKind
from rootward.formats import json_files
from tests.support.files import T0, read_content


def zipkin(*ids):
    span = {"traceId": "ab", "timestamp": T0 // 1000, "duration": 5}
    return [{**span, "id": f"{id:x}", "localEndpoint": {"serviceName": "cart"}} for id in ids]


def otlp(id):
    times = {"startTimeUnixNano": str(T0), "endTimeUnixNano": T0 + 1}
    span = {"traceId": "ab" * 16, "spanId": f"{id:016x}", **times}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


LAYOUTS = {
    "one document": json.dumps(zipkin(1, 2), indent=2),
    "lines": f"{json.dumps(otlp(1))}\r\n\r\n{json.dumps(otlp(2))}",
    "in a row": json.dumps(otlp(1), indent=2) + json.dumps(otlp(2), indent=2),
    "slurped": json.dumps([otlp(1), otlp(2)]),
    "a span on each line": "\n".join(map(json.dumps, zipkin(1, 2))),
    "pasted": f"// today\n```json\n$ curl zipkin\n{json.dumps(zipkin(1, 2), indent=1)}\n```\n",
    "utf-16": json.dumps(zipkin(1, 2)).encode("utf-16"),
}


@pytest.mark.parametrize("block", [7, 2**18])
@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(tmp_path, monkeypatch, content, block):
    monkeypatch.setattr(json_files, "_BLOCK_CHARACTERS", block)
    read = read_content(tmp_path, content)
    assert (read.column("span_id"), read.report.bad_rows) == ([1, 2], 0)


def test_a_bad_line_is_a_bad_row(tmp_path):
    one, two = json.dumps(otlp(1)), json.dumps(otlp(2))
    read = read_content(tmp_path, "\n".join([one[9:], one, one[:19], two, '{"a": 1}', one[:19]]))
    assert read.column("span_id") == [1, 2]
    assert [one.where for one in read.report.problems] == ["line 1", "line 3", "line 5", "line 6"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"name": "cart"}', "is JSON, but not OTLP"),
        ('{\n "resourceSpans": [\n  oops\n ]\n}', "at line 3, column 3"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["other", "broken", "deep"],
)
def test_json_that_is_not_understood(tmp_path, content, message):
    assert message in read_content(tmp_path, content).report.failure


def test_a_kind_may_be_written_as_a_float(tmp_path):
    text = json.dumps(otlp(1)).replace('"spanId"', '"kind": 3.0, "spanId"')
    assert read_content(tmp_path, text).column("kind") == [SpanKind.CLIENT]


def test_a_log_may_be_an_array_of_records(tmp_path):
    records = [{"time": "2024-02-14T10:00:00Z", "level": 50.0, "msg": "no disk"}] * 2
    read = read_content(tmp_path, json.dumps(records, indent=2))
    assert [(one.time_ns, one.body) for one in read.rows] == [(T0, "no disk")] * 2
    assert read.column("level") == [Level.ERROR] * 2
