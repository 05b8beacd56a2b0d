import json

import pytest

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


def test_the_size_limit_is_for_a_document_and_not_for_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "MAX_DOCUMENT_CHARACTERS", 2000)
    monkeypatch.setattr(json_files, "_BLOCK_CHARACTERS", 100)
    assert read_content(tmp_path, f"{json.dumps(otlp(1))}\n" * 50).report.rows == 50
    for indent in (None, 1):
        text = json.dumps(zipkin(*range(1, 50)), indent=indent)
        assert "export it in parts" in read_content(tmp_path, text).report.failure
