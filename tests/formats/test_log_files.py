"""Raw logs among the files of `analyze` and `replay`."""

import json

import pytest

from rootward.events.telemetry import Level, Log
from rootward.formats.logs.origin import origin_of
from tests.support.files import T0, read_content

LINE = "2024-02-14 10:00:00 INFO ready\n"


def test_a_record_becomes_a_row(tmp_path):
    header = "2024-02-14T10:00:00Z n1 sshd[7]: "
    read = read_content(tmp_path, f"\n{header}closed\n", "gate.log")
    where = {"instance": "n1", "file": str(tmp_path / "gate.log"), "line": 2}
    assert read.rows == [Log(T0, "gate", "closed", header=header, component="sshd", **where)]
    assert (read.report.read_as, read.report.notes) == ("log lines", ())


@pytest.mark.parametrize(
    "name",
    [
        "cart.log",
        "cart.log.2.gz",
        "cart.previous.log",
        "cart-2024-02-14.log",
        "cart.log-20240214",
        "cart-5b67c48447-fj8b7.log",
        "cart/logs/error.log",
        "cart/0.log",
        f"cart-0_shop_app-{'a' * 64}.log",
        f"shop_cart-0_{'a' * 32}/app/0.log",
    ],
)
def test_the_service_is_named_after_the_file(tmp_path, name):
    assert read_content(tmp_path, LINE, name).column("service") == ["cart"]


def test_a_record_may_name_its_own_service(tmp_path):
    text = '{"level":"error","msg":"a","service":"pay"}\n{"level":"info","msg":"b"}\n'
    read = read_content(tmp_path, text, "cart.json")
    assert read.column("service") == ["pay", "cart"]
    assert read.column("level") == [Level.ERROR, Level.INFO]


def test_in_the_log_of_a_whole_machine_each_program_is_a_service(tmp_path):
    text = "Feb 14 10:00:00 n1 su(pam_unix)[7]: opened\nFeb 14 10:00:01 n1 /sbin/cron[8]: ran\n"
    read = read_content(tmp_path, text, "syslog.1")
    assert read.column("service") == ["su", "cron"]
    assert "have no year" in read.report.notes[0]


def test_lines_without_times_get_ordered_ones_and_a_note(tmp_path):
    text = "".join(f"added item {n} to the cart\n" for n in range(20))
    read = read_content(tmp_path, text, "cart.txt")
    assert read.column("time_ns") == [946_684_800 * 10**9 + n * 10**8 for n in range(20)]
    assert "their order is real, their times are not" in read.report.notes[0]


@pytest.mark.parametrize("name", ["a.txt", "a.log"])
@pytest.mark.parametrize(
    "text",
    [
        "apiVersion: v2\nname: cart\nversion: 1.0.0\n",
        "replicas: 2\nlevel: info\nstarted: 2024-02-14 10:00:00\n",
        "Name:    cart\nEvents:\n" + f"  {LINE}" * 30,
        "NAME     READY   STATUS\n" + "cart-0   1/1     Running\n" * 30,
        "# Notes\n\nWe saw this:\n\n```\n" + LINE * 30 + "```\n",
        '{\n  "time": "2024-02-14T10:00:00Z",\n  "message": "hello"\n}\n',
        '{"message": "Not Found"}',
        '{"name": "cart", "size": 2}\n' * 30,
        "time\tlevel\tremark\n" + "2024-02-14 10:00:00\tINFO\tready\n" * 30,
        "2024-02-14 10:00:00 12.5 13\n" * 30,
        "2024-02-14 10:00:00,cart,ready\n" * 30,
    ],
    ids=lambda text: text[:12],
)
def test_text_that_is_plainly_no_log_is_not_read(tmp_path, text, name):
    read = read_content(tmp_path, text, name)
    assert read.report.failure
    assert not read.rows


def test_a_shippers_namespace_is_kept(tmp_path):
    about = {"pod_name": "cart-0", "namespace_name": "shop"}
    line = {"log": "up", "stream": "stdout", "time": "2026-01-05T10:00:00Z", "kubernetes": about}
    assert read_content(tmp_path, json.dumps(line) + "\n").column("namespace") == ["shop"]


def test_a_name_of_many_suffixes_is_no_trap():
    assert origin_of("a" + ".log" * 60 + "x").service.startswith("a.log")
