import pytest

from rootward.events.telemetry import Level, Log
from rootward.formats.log_text import level_in
from tests.support.files import T0, T0_S, read_content


def test_docker_lines_are_unwrapped_and_a_second_time_column_fills_in(tmp_path):
    cell = '"{""log"":""10:00:00 WARN slow, again\\n"",""stream"":""stdout""}"'
    read = read_content(
        tmp_path,
        "Timestamp,TimeUnixNano,Node,PodName,Container,TraceID,SpanID,Log\n"
        f"2024-02-14T10:00:00Z,{T0 + 1},n1,db-0,server,AB,0c,{cell}\n"
        "2024-02-14T10:00:00.5,-6795364578871345152,n1,db-0,server,,,plain\n",
    )
    where = {"instance": "db-0", "node": "n1"}
    assert read.rows == [
        Log(T0 + 1, "db", "slow, again", Level.WARNING, "ab", 12, header="10:00:00 WARN ", **where),
        Log(T0 + 500_000_000, "db", "plain", **where),
    ]


def test_a_level_column_beats_the_text(tmp_path):
    read = read_content(tmp_path, f"time,level,message\n{T0_S},info,ERROR x\n{T0_S},,ERROR x\n")
    assert read.column("level") == [Level.INFO, Level.ERROR]
    assert read.column("service") == ["cart", "cart"]


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("2024-02-14 10:00:00,123 ERROR [main] INFO missing", Level.ERROR),
        ("[Sun Dec 04 04:47:44 2005] [notice] ready", Level.INFO),
        ("ts=1 level=warn msg=slow", Level.WARNING),
        ('{"severity": "fatal"}', Level.FATAL),
        ("E0214 10:00:00.000001 1 main.go:1] no", Level.ERROR),
        ("\x1b[31mERROR\x1b[0m no", Level.ERROR),
        ("panic: nil map", Level.FATAL),
        ("retrying after error", Level.UNKNOWN),
        ("GET /INFO ERROR_COUNT=0", Level.UNKNOWN),
        ("x " * 100 + "ERROR", Level.UNKNOWN),
    ],
)
def test_the_level_word_near_the_start(text, level):
    assert level_in(text) == level


def test_a_cell_of_many_lines_may_cross_chunks(tmp_path):
    body = "failed\n" + "  at frame\n" * 5000 + "end"
    read = read_content(tmp_path, "time,message\n" + f'{T0_S},"{body}"\n' * 40 + "never,x\n")
    assert read.column("body") == [body] * 40
    assert read.problems[0].startswith(f"line {2 + 40 * 5002}: time 'never' is not a time")


def test_an_open_quote_costs_only_its_own_row(tmp_path):
    rows = [f'{T0_S},"cut off', f"{T0_S},a", f'{T0_S},"b\nc"', f'{T0_S},"cut', f"{T0_S},d"]
    read = read_content(tmp_path, "\n".join(["time,message", *rows]))
    assert read.column("body") == ["a", "b\nc", "d"]
    assert [problem.where for problem in read.report.problems] == ["line 2", "line 6"]


def test_an_endless_line_is_one_bad_row(tmp_path):
    read = read_content(tmp_path, f"time,message\n{T0_S},{'x' * 3_000_000}\n{T0_S},a\n")
    assert read.column("body") == ["a"]
    assert read.problems == ["line 2: is longer than 1,048,576 characters"]


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-14 10:00:00,123 INFO started, time, message\n" * 30,
        "[2024-02-14 10:00:00] a, b\n" * 30,
        "columns are, time, value\n" + "2024-02-14 10:00:00,123 INFO started\n" * 30,
        "2024-02-14 10:00:00 | INFO | service | started\n" * 30,
    ],
)
def test_a_log_with_separators_is_not_a_table(tmp_path, text):
    read = read_content(tmp_path, text)
    assert read.report.read_as == "log lines"


def test_the_header_inside_a_cell_is_split_off(tmp_path):
    ids = f"TraceID: {'ab' * 16} SpanID: {'cd' * 8} "
    header = f"10:00:00.123 WARN  s.c.CartService#71 {ids}"
    rows = f"{T0_S},{header}[add][no stock]\n" * 5 + f"{T0_S},ERROR has no time\n"
    read = read_content(tmp_path, "time,message\n" + rows)
    assert read.column("header") == [header] * 5 + [""]
    assert read.column("body") == ["[add][no stock]"] * 5 + ["ERROR has no time"]
    assert read.rows[0].component == "s.c.CartService#71"


@pytest.mark.parametrize("level", ["50", "3", "ERRO", "FAIL", "e"])
def test_a_level_column_is_read_as_a_structured_logs_field_is(tmp_path, level):
    read = read_content(tmp_path, f"time,level,message\n{T0_S},{level},x\n")
    assert read.column("level") == [Level.ERROR]
