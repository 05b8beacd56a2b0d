"""Named fields, envelopes, stack traces and odd bytes."""

import gzip
import io
import json
import random
import sys
import tracemalloc
from types import SimpleNamespace

import pytest

from rootward.errors import BadInput
from rootward.events.telemetry import Level
from rootward.formats.logs import open_log, read_records, stack_traces
from rootward.formats.logs.lines import CUT, MAX_BODY_CHARACTERS
from tests.support.files import T0, T0_S, read_content
from tests.support.logs import bodies, records

T = "2024-02-14T10:00:00Z"
FINE = "2024-02-14T10:00:00.000000001Z"


def spans(read):
    return [(record.line, record.lines) for record in read]


def test_json_fields_find_their_places_and_the_rest_follows_the_message():
    fields = {
        "@timestamp": T,
        "log": {"level": "warn", "logger": "cart"},
        "message": "slow",
        "http": {"status": 200},
        "why": "a b",
        "trace_id": "AB" * 16,
        "spanId": "0c",
        "service": {"name": "shop"},
        "kubernetes": {"pod_name": "shop-0", "namespace_name": "prod"},
    }
    (one,) = records([json.dumps(fields)])
    assert (one.time_ns, one.level, one.body) == (
        T0,
        Level.WARNING,
        'slow http.status=200 why="a b"',
    )
    assert (one.trace, one.span_id, one.component) == ("ab" * 16, 12, "cart")
    assert (one.service, one.pod, one.namespace) == ("shop", "shop-0", "prod")


@pytest.mark.parametrize(
    "line",
    [
        f'{{"level":50,"time":{T0_S}000,"pid":1,"hostname":"n1","msg":"no db"}}',
        f'{{"instant":{{"epochSecond":{T0_S},"nanoOfSecond":0}},"level":"ERROR","msg":"no db"}}',
        f'{{"ts":{T0_S}.0,"severity":"error","message":"\\u001b[31mno db\\n","task":null}}',
        f'{{"__REALTIME_TIMESTAMP":"{T0_S}000000","PRIORITY":"3","MESSAGE":"no db"}}',
        f'ts={T} level=error caller=db.go:7 msg="no db"',
        f'Feb 14 10:00:00 n1 agent[7]: time="{T}" level=error msg="no db"',
    ],
)
def test_the_usual_keys(line):
    (record,) = records([line])
    assert (record.time_ns, record.level, record.body) == (T0, Level.ERROR, "no db")


def test_no_field_is_lost():
    assert bodies(['level=odd msg="say \\"hi\\"" time=12ms a=1 a=2']) == [
        'say "hi" a=1 a.4=2 time=12ms level=odd'
    ]
    assert bodies(['{"a": 1}', '{"msg": "cut off', "a=1 b=2"]) == [
        '{"a": 1}',
        '{"msg": "cut off',
        "a=1 b=2",
    ]


def docker(text, stream="stdout"):
    return json.dumps({"log": text, "stream": stream, "time": FINE})


ENVELOPES = {
    "docker": lambda text: docker(text + "\n"),
    "cri": lambda text: f"{FINE} stderr F {text}",
    "kubectl": lambda text: f"{FINE} {text}",
    "kubectl with prefix": lambda text: f"[pod/cart-0/app] {FINE} {text}",
    "compose": lambda text: f"cart-1  | {FINE} {text}",
}


@pytest.mark.parametrize("name", ENVELOPES)
def test_the_line_inside_an_envelope_has_a_header_of_its_own(name):
    inner = [
        "2024-02-14 18:00:00 ERROR c.s.Cart: failed",
        "java.io.IOException: no",
        "\tat c.s.Cart.add(Cart.java:7)",
        '{"level":"warn","msg":"slow"}',
        "plain",
    ]
    read = records([ENVELOPES[name](text) for text in inner])
    assert [(record.level, record.body) for record in read] == [
        (Level.ERROR, "\n".join(["failed", *inner[1:3]])),
        (Level.WARNING, "slow"),
        (Level.UNKNOWN, "plain"),
    ]
    assert spans(read) == [(1, 3), (4, 1), (5, 1)]
    assert {record.time_ns for record in read} == {T0 + 1}


@pytest.mark.parametrize(
    "lines",
    [
        [docker('{"msg":"a'), docker("b"), docker('c"}\n'), docker("d")],
        [f"{T} stdout {rest}" for rest in ('P {"msg":"a', "P b", 'F c"}', "P d")],
    ],
)
def test_partial_lines_are_put_together(lines):
    read = records(lines)
    assert [record.body for record in read] == ["abc", "d"]
    assert spans(read) == [(1, 3), (4, 1)]


def test_the_parts_of_two_streams_are_not_mixed():
    assert bodies([f"{T} stdout P a", f"{T} stderr F b", f"{T} stdout F c"]) == ["a", "b", "c"]


JAVA = """java.lang.IllegalStateException: no cart
\tat c.s.Cart.add(Cart.java:7) ~[app.jar:1]
\tSuppressed: java.io.IOException: closed
Caused by: java.net.ConnectException: refused
\tat java.base/java.net.Socket.connect(Socket.java:1)
\t... 12 more"""
PYTHON = """Traceback (most recent call last):
  File "cart.py", line 7, in add
    stock[item]
    ~~~~~^^^^^^
KeyError: 'hat'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "cart.py", line 9, in add
    raise OutOfStock(item)
shop.OutOfStock: hat"""
GO = """panic: runtime error: invalid memory address
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0]

goroutine 1 [running]:
main.(*Cart).Add(0x0, {0x4b, 0x3})
\t/src/cart.go:7 +0x1d
created by main.main in goroutine 1
\t/src/main.go:9 +0x2
exit status 2"""


@pytest.mark.parametrize("trace", [JAVA, PYTHON, GO], ids=["java", "python", "go"])
@pytest.mark.parametrize("stripped", [False, True])
def test_a_crash_is_one_record_and_not_part_of_the_routine_line_before(trace, stripped):
    lines = [line.strip() if stripped else line for line in trace.split("\n")]
    read = records([f"{T} INFO ok", *lines, "starting again", f"{T} INFO ok"])
    assert [record.body for record in read] == ["ok", "\n".join(lines), "starting again", "ok"]
    assert spans(read)[1:3] == [(2, len(lines)), (2 + len(lines), 1)]


@pytest.mark.parametrize("trace", [JAVA, PYTHON], ids=["java", "python"])
def test_a_trace_belongs_to_the_error_that_announces_it(trace):
    assert bodies(f"{T} ERROR lost\n{trace}\n\n{trace}\n") == [f"lost\n{trace}", trace]


def test_a_header_may_stand_alone_above_its_message():
    (record,) = records(["info: Shop.Cart[14]", "      Listening"])
    assert (record.level, record.component, record.body) == (Level.INFO, "Shop.Cart", "Listening")


def test_an_indented_error_is_not_buried_in_a_routine_line():
    assert bodies([f"{T} INFO ok", "  detail", "   ", "    ERROR lost"]) == [
        "ok\n  detail",
        "    ERROR lost",
    ]


def test_an_endless_trace_is_split_and_nothing_is_dropped():
    lines = ["java.lang.StackOverflowError", *["\tat a.B.c(B.java:1)"] * 1200]
    read = records(lines)
    assert max(record.lines for record in read) == stack_traces.MAX_LINES
    assert "\n".join(record.body for record in read).split("\n") == lines
    assert len(read) == 3


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("cp1252"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace(" ", "\xa0").encode(),
        lambda text: b"\0" * 300_000 + text.encode(),
        lambda text: text.replace("WARN", "\x1b[1;33mWARN\x1b[0m\x1b[K").encode(),
    ],
)
def test_however_it_was_saved(tmp_path, spoil):
    text = f"{T} WARN café closed\n" * 5
    assert records(spoil(text)) == records(text)
    assert read_content(tmp_path, spoil(text)).column("body") == ["café closed"] * 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_progress_bar_is_one_line(end, encoding):
    text = end.join(["a 1", "prog 1\rprog 2", "b", ""])
    assert bodies(text.encode(encoding)) == ["a 1", "prog 1 prog 2", "b"]


def test_line_ends_are_judged_by_the_whole_file():
    assert spans(records("prog\r" * 100_000 + "\nb\n")) == [(1, 1), (2, 1)]
    assert len(records(f"{T} INFO tick\r" * 2000 + "\n")) == 2000


def test_empty_files_and_lines():
    assert records("") == []
    assert spans(records("\n\na\n\n\nb\n")) == [(1, 2), (3, 3), (6, 1)]


def test_a_very_long_line_keeps_its_start_and_end_in_bounded_memory(tmp_path):
    path = tmp_path / "a.log"
    path.write_text(f"{T} ERROR start {'x' * 30_000_000} end\n{T} INFO next\n")
    tracemalloc.start()
    with open_log(path) as file:
        long, after = read_records(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert long.body.startswith("start x") and long.body.endswith("x end") and CUT in long.body
    assert (len(long.body), after.line) == (MAX_BODY_CHARACTERS, 2)
    assert peak < 15_000_000


def test_standard_input_may_be_packed(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(gzip.compress(b"a\n"))))
    with open_log("-") as file:
        assert [record.body for record in read_records(file)] == ["a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (bytes(range(256)), "is not text"),
        (gzip.compress(b"a line\n" * 9999)[:-20], "cannot be unpacked to its end"),
    ],
    ids=["missing", "binary", "damaged"],
)
def test_what_cannot_be_opened_says_why(tmp_path, content, message):
    if content:
        (tmp_path / "a").write_bytes(content)
    with pytest.raises(BadInput, match=message), open_log(tmp_path / "a") as file:
        list(read_records(file))


SEEDS = [
    f"{T} ERROR [main] c.s.Cart: failed",
    "Feb 29 23:59:60 gate sshd[1]: I0214 10:00:00.1 1 a.go:1] x",
    "- 1707904805 2024.02.14 n1 2024-02-14-02.00.05.6 n1 RAS APP FATAL x",
    "31/12/99 11:59:59 PM +1400 | W | a | b",
    "<999>1 2024-02-14T10:00:05Z - - - - - x",
    '1.2.3.4 - - [14/Feb/2024:03:00:05 -0700] "GET / HTTP/1.1" 500 1',
    '{"time":1e999,"level":-1,"msg":["\\ud800"],"a":{"b":NaN},"service":"\\ud800"}',
    'ts=1707904805 level=² msg="a\\" span_id=x',
    docker("INFO:a:b"),
    f"{FINE} stdout P 23:59:59 a",
    *(JAVA + "\n" + PYTHON + "\n" + GO).split("\n")[::4],
]


@pytest.mark.parametrize("seed", range(4))
def test_any_text_is_covered_line_by_line(tmp_path, seed):
    chance = random.Random(seed)

    def mutated(line):
        for _ in range(chance.randrange(3)):
            at = chance.randrange(len(line) + 1)
            added = chance.choice(["", *'0199[]{}":|- \t\\=é٣', "9" * 30, chance.choice(SEEDS)])
            line = line[:at] + added + line[at + chance.randrange(3) :]
        return line

    for _ in range(40):
        kinds = chance.sample(SEEDS, chance.randint(1, 3))
        lines = [mutated(chance.choice(kinds)) for _ in range(chance.randint(1, 20))]
        next_line = 1
        for record in records(lines):
            assert record.line == next_line
            next_line += record.lines
            if not any(mark in line for line in lines for mark in "{=P"):
                assert record.body.split("\n")[0] in "\n".join(lines)
            assert "\ud800" not in record.header + record.body
        assert next_line == len(lines) + 1
        read = read_content(tmp_path, "\n".join(lines), "a.log")
        assert read.report.failure or read.report.read_as
