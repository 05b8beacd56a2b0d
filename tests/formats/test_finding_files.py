import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile

import pytest

from rootward.errors import BadInput
from rootward.formats import archives
from tests.support.files import T0_S, read_content, read_paths

TABLE = f"time,value\n{T0_S},1\n".encode()


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_folders_are_read_in_order_once_without_litter(tmp_path):
    for name in ["b.csv", "a/z.csv", ".hidden.csv", "__MACOSX/b.csv", "a/.git/x.csv"]:
        read_content(tmp_path, TABLE, name)
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    os.mkfifo(tmp_path / "pipe")
    read = read_paths(tmp_path, tmp_path / "b.csv")
    assert read.column("service") == ["z", "b"]
    assert [report.name for report in read.reports if report.failure] == [str(tmp_path / "self")]


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, bz2.compress])
def test_compression_is_told_by_content(tmp_path, compress):
    assert read_content(tmp_path, compress(TABLE), "cart.json").column("value") == [1]


def test_a_name_does_not_make_an_archive(tmp_path):
    assert read_content(tmp_path, TABLE, "cart.zip").column("value") == [1]


def test_archives_nest_and_nothing_is_written_by_a_members_path(tmp_path):
    inner = zip_of({"pay.csv.gz": gzip.compress(TABLE), "__MACOSX/._pay": b"x"})
    outer = tar({"z.zip": inner, "../escape.csv": TABLE, "./._junk": b"x"})
    read = read_content(tmp_path, gzip.compress(outer), "in/bundle")
    assert read.column("service") == ["escape", "pay"]
    assert read.reports[1].name == f"{tmp_path}/in/bundle/z.zip/pay.csv.gz"
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["bundle", "in"]


def test_a_cut_off_file_gives_what_precedes_the_cut(tmp_path):
    table = "time,value\n" + "".join(f"{T0_S + at},{at}\n" for at in range(5000))
    packed = gzip.compress(table.encode())
    read = read_content(tmp_path, packed[: len(packed) // 2])
    assert read.column("value")[:2000] == list(range(2000))
    assert "cannot be unpacked to its end" in read.report.failure


def test_depth_is_limited(tmp_path):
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


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (bytes(range(256)), "is not text"),
        (b"Name:  cart\nStatus:  Running\n", "is not understood"),
        (zip_of({"[Content_Types].xml": b""}), "save the sheet as CSV"),
    ],
)
def test_a_file_that_is_not_understood_says_what_was_expected(tmp_path, content, message):
    assert message in read_content(tmp_path, content).report.failure


def test_names_cannot_drive_a_terminal(tmp_path):
    assert read_content(tmp_path, tar({"a\x1b[2J\udcff": TABLE})).report.name.endswith("/a?[2J?")


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(BadInput, match="nowhere does not exist"):
        read_paths(tmp_path / "nowhere")
