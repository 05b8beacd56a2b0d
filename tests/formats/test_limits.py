"""Past a limit a file is refused, with the reason, and without being held in memory."""

import gzip
import json
import tracemalloc

import pytest

from rootward.formats import archives, json_files
from rootward.formats.logs import quoted_lines
from rootward.formats.text import HEAD_CHARACTERS
from tests.support.files import T0, T0_S, read_content, read_paths, tar_of, zip_of
from tests.support.kubectl import MANIFEST

TABLE = f"time,value\n{T0_S},1\n".encode()
SPAN = {"traceId": "ab", "id": "1", "timestamp": T0 // 1000, "duration": 5}


def test_layers_of_packing(tmp_path):
    content = TABLE
    for _ in range(archives.MAX_DEPTH):
        content = gzip.compress(content)
    assert read_content(tmp_path, content).report.rows == 1
    assert "layers deep" in read_content(tmp_path, gzip.compress(content)).report.failure


def test_unpacked_size_is_limited_and_other_files_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10_000)
    (tmp_path / "a.zip").write_bytes(zip_of({"one": b"0" * 6000, "two": b"0" * 6000}))
    (tmp_path / "b.csv").write_bytes(TABLE)
    read = read_paths(tmp_path)
    assert "unpacks to more than" in read.reports[-2].failure
    assert read.column("service") == ["b"]


def test_only_a_small_file_may_shrink_beyond_belief(tmp_path, monkeypatch):
    packed = gzip.compress(TABLE[:-1] + b" " * 500_000)
    assert read_content(tmp_path, packed).report.rows == 1
    monkeypatch.setattr(archives, "ANY_RATIO_BYTES", 1000)
    assert "more than 500 times its size" in read_content(tmp_path, packed).report.failure


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("MAX_MEMBERS", 2, "more than 2 files"), ("MAX_INDEX_BYTES", 1000, "of file names")],
)
def test_the_index_of_an_archive(tmp_path, monkeypatch, pack, limit, value, message):
    monkeypatch.setattr(archives, limit, value)
    read = read_content(tmp_path, pack({letter * 2000: TABLE for letter in "abc"}))
    assert (message in read.report.failure, read.rows) == (True, [])


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_document_is_limited_and_a_file_of_them_is_not(tmp_path, monkeypatch, indent):
    monkeypatch.setattr(json_files, "MAX_DOCUMENT_CHARACTERS", 2000)
    monkeypatch.setattr(json_files, "_BLOCK_CHARACTERS", 100)
    assert read_content(tmp_path, f"{json.dumps([SPAN], indent=indent)}\n" * 50).report.rows == 50
    text = json.dumps([SPAN] * 50, indent=indent)
    assert "export it in parts" in read_content(tmp_path, text).report.failure


@pytest.mark.parametrize("gap", ["", "\n "])
def test_a_json_document_is_measured_before_it_is_held(tmp_path, monkeypatch, gap):
    monkeypatch.setattr(json_files, "MAX_DOCUMENT_CHARACTERS", 2**23)
    monkeypatch.setattr(json_files, "_UNMEASURED_CHARACTERS", 2**18)
    (tmp_path / "spans").write_text("[" + f'{gap}{{"a": "{"b" * 1000}"}},' * 9000)
    tracemalloc.start()
    try:
        failure, peak = read_paths(tmp_path).report.failure, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "export it in parts" in failure
    assert peak < 2**22


def test_a_log_quoted_as_json(tmp_path, monkeypatch):
    monkeypatch.setattr(quoted_lines, "MAX_CHARACTERS", 100)
    read = read_content(tmp_path, json.dumps(["2024-02-14 10:00:00 INFO up"] * 9, indent=1))
    assert "write a line for each record" in read.report.failure


def test_kubernetes_objects(tmp_path, monkeypatch):
    monkeypatch.setattr("rootward.formats.cluster.dump.MAX_WHOLE_CHARACTERS", 100)
    assert "export one namespace or kind" in read_content(tmp_path, MANIFEST).report.failure


def test_a_header_may_be_longer_than_what_a_file_is_recognised_by(tmp_path):
    names = [f"{'s' * 200}{number}_cpu" for number in range(HEAD_CHARACTERS // 200)]
    read = read_content(tmp_path, f"time,{','.join(names)}\n{T0_S}{',1' * len(names)}\n")
    assert (read.report.rows, read.problems) == (len(names), [])
