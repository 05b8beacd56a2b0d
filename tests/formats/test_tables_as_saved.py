"""A table as a spreadsheet or a person saves it reads like the clean one, or says why not."""

from zoneinfo import ZoneInfo

import pytest

from rootward.events.telemetry import Metric
from tests.support.files import T0, T0_S, read_content

HEADER, FIRST, SECOND = "time,service,cpu", f"{T0_S},café,0.5", f"{T0_S + 1},pay,1234.5"
CLEAN = f"{HEADER}\n{FIRST}\n{SECOND}\n"
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "no-break spaces": CLEAN.replace(",", ",\xa0"),
    "quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.splitlines()),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", ", "),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ",").replace("1234,", "1.234,"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "titles": "Export,,\nDate,2024-02-14,\n\n" + CLEAN,
    "empty rows": f"{HEADER}\n\n{FIRST}\n,,\n{SECOND}\n\n",
    "index": f",{HEADER}\n0,{FIRST}\n1,{SECOND}\n",
    "spare separators": f"{HEADER}\n{FIRST},\n{SECOND},\n",
    "total and fence": f"```\n{CLEAN}Total,,1235\n```\n",
    "combining accent": CLEAN.replace("é", "e\u0301"),
    "joined files": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}",
    "header spelling": CLEAN.replace("time,service", " Time Stamp ,service.name"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_same_rows(tmp_path, content):
    read = read_content(tmp_path, content)
    assert read.rows == [Metric(T0, "café", "cpu", 0.5), Metric(T0 + 10**9, "pay", "cpu", 1234.5)]
    assert read.report.bad_rows == 0


@pytest.mark.parametrize(
    "cell",
    [
        *(T0 // unit for unit in (1, 10**3, 10**6, 10**9)),
        f"{T0_S}.0",
        "1.7079048e9",
        "2024-02-14T11:00:00+01:00",
        "2024-02-14 04:30:00.000 -0530",
        "2024-02-14 10:00:00 +0000 UTC",
        "2024/2/14 10:00",
        "14.02.2024 10:00:00",
        "14/02/2024 10:00",
        "2/14/24 10:00:00 AM",
        "14/Feb/2024:10:00:00 +0000",
        "Wed, 14 Feb 2024 10:00:00 GMT",
        "Feb 14, 2024 @ 10:00:00.000",
        "20240214100000",
        "2024-02-14 11:00:00 CET",
        "2024-02-14 12:00:00 GMT+2",
        "Wed Feb 14 02:00:00 PST 2024",
        "Wed Feb 14 2024 11:00:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_spellings_of_a_time(tmp_path, cell):
    assert read_content(tmp_path, f'time,value\n"{cell}",1\n').column("time_ns") == [T0]


def test_a_fraction_keeps_every_digit(tmp_path):
    read = read_content(tmp_path, f"time,value\n{T0_S}.123456789,1\n")
    assert read.column("time_ns") == [T0 + 123_456_789]


def test_date_and_time_in_two_columns(tmp_path):
    read = read_content(tmp_path, "Date,Time,value\n2024-02-14,10:00:00,1\n")
    assert read.column("time_ns") == [T0]


def test_the_zone_is_only_for_times_that_name_none(tmp_path):
    text = "time,value\n2024-02-14 11:00:00,1\n2024-02-14T10:00:00Z,1\n"
    assert (
        read_content(tmp_path, text, zone=ZoneInfo("Europe/Berlin")).column("time_ns") == [T0] * 2
    )


@pytest.mark.parametrize("name", ["Time (CET)", "time_cet", "Time [UTC+1]", "Date (Europe/Rome)"])
def test_the_header_may_name_the_zone(tmp_path, name):
    read = read_content(tmp_path, f"{name},value\n2024-02-14 11:00:00,1\n")
    assert read.column("time_ns") == [T0]


def test_a_name_of_several_zones_needs_the_setting(tmp_path):
    text = "time,value\n2024-02-14 04:00:00 CST,1\n"
    assert "may have one of several zones; set timezone" in read_content(tmp_path, text).problems[0]
    assert read_content(tmp_path, text, zone=ZoneInfo("America/Chicago")).column("time_ns") == [T0]


@pytest.mark.parametrize("cell", ["9999-01-01T00:00:00Z", "2024-02-30 10:00:00", "now", "17", ""])
def test_a_time_that_cannot_be_is_a_bad_row(tmp_path, cell):
    read = read_content(tmp_path, f"time,value\n2024-02-14T10:00:00Z,1\n{cell},2\n")
    assert (read.column("value"), read.report.bad_rows) == ([1], 1)


def test_a_late_date_settles_the_order_of_all(tmp_path):
    text = "time,value\n" + "02/01/2024 10:00,1\n" * 70_000 + "02/14/2024 10:00,1\n"
    assert set(read_content(tmp_path, text).column("time_ns")) == {T0 - 13 * 86_400 * 10**9, T0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,value\n01/02/2024 10:00,1\n", "'01/02/2024 10:00' on line 2, and no other shows"),
        (f"time;value\n{T0_S};1,234\n", "'1,234', which may hold a decimal mark or a thousands"),
        ("time,value\n45336.41667,1\n", "may be a spreadsheet's day number"),
    ],
)
def test_what_the_file_does_not_settle_is_refused(tmp_path, text, message):
    read = read_content(tmp_path, text)
    assert message in read.report.failure
    assert read.rows == []


def test_a_time_that_a_spreadsheet_rounded_is_not_believed(tmp_path):
    read = read_content(tmp_path, "time,value\n1.7079E+18,1\n")
    assert "was rounded" in read.problems[0]
