import bz2
import gzip
import lzma
import os
import tarfile

import pytest

from rootward.errors import BadInput
from tests.support.files import T0_S, read_content, read_paths, tar_of, zip_of

TABLE = f"time,value\n{T0_S},1\n".encode()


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
    outer = tar_of({"z.zip": inner, "../escape.csv": TABLE, "./._junk": b"x"})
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


def test_links_in_an_archive_are_not_followed(tmp_path):
    (tmp_path / "outside.csv").write_bytes(TABLE)
    with tarfile.open(tmp_path / "bundle.tar", "w") as archive:
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE):
            link = tarfile.TarInfo("cart.csv")
            link.type, link.linkname = kind, str(tmp_path / "outside.csv")
            archive.addfile(link)
    assert read_paths(tmp_path / "bundle.tar").rows == []


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_an_absolute_path_in_an_archive_is_only_a_name(tmp_path, pack):
    read = read_content(tmp_path, pack({f"{tmp_path}/pay.csv": TABLE}), "bundle")
    assert (read.column("service"), list(tmp_path.iterdir())) == (["pay"], [tmp_path / "bundle"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (bytes(range(256)), "is not text"),
        (b"\0\0\0\x18ftypmp42" * 9, "is not text"),
        (b"Name:  cart\nStatus:  Running\n", "is not understood"),
        (zip_of({"[Content_Types].xml": b""}), "save the sheet as CSV"),
    ],
)
def test_a_file_that_is_not_understood_says_what_was_expected(tmp_path, content, message):
    assert message in read_content(tmp_path, content).report.failure


def test_names_cannot_drive_a_terminal(tmp_path):
    assert read_content(tmp_path, tar_of({"a\x1b[2J\udcff": TABLE})).report.name.endswith("/a?[2J?")


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(BadInput, match="nowhere does not exist"):
        read_paths(tmp_path / "nowhere")
