"""What survives compression, and what a finding says."""

import pytest

from rootward.analysis.compression.entities import critical_entities, shorten
from rootward.analysis.compression.marking import mark
from rootward.analysis.compression.probes import compress_result
from rootward.analysis.compression.windows import Compression
from rootward.analysis.masking_bulk import BulkMasker
from rootward.events.telemetry import Level
from rootward.settings.model import CompressorSettings
from tests.support.log_entries import NEEDLE, compressed, entries, line_with, routine, word


@pytest.mark.parametrize("level", [Level.ERROR, Level.UNKNOWN])
def test_one_error_survives_wherever_it_stands(level):
    """A window holds about 40 of these lines, so the positions cross an edge or two."""
    lines = list(routine(70))
    for at in range(len(lines) + 1):
        found = compressed([*lines[:at], (level, NEEDLE), *lines[at:]], 200)
        assert line_with(found, NEEDLE).startswith(f"ERROR 1x L{at + 1} ")


@pytest.mark.parametrize("at", [0, 1500, 3000])
def test_one_error_survives_more_shapes_than_memory_holds(at):
    lines = [f"{word(n)} met {word(n * 7)} near {word(n * 13)}" for n in range(3000)]
    found = compressed([*lines[:at], NEEDLE, *lines[at:]], 768, max_patterns=100)
    assert NEEDLE in found.text
    assert sum(one.count for one in found.findings) + found.left_out.records == 3001


def test_memory_does_not_grow_with_the_input():
    compression = Compression.start(CompressorSettings(max_patterns=50))
    lines = (f"{word(n)} failed at 10.0.{n % 250}.{n % 199} {word(n * 3)}" for n in range(4000))
    for record in mark(entries(lines), BulkMasker()):
        compression.add(record)
        assert len(compression.ledger.findings) <= 50
        assert compression.tokens <= 768


def test_a_rare_500_among_200s_goes_before_warnings():
    lines = [(Level.INFO, f'10.0.0.{n % 9} "GET /cart/{n} HTTP/1.1" 200 {n}') for n in range(900)]
    lines += [(Level.WARNING, f"{word(n)} lags {word(n + 50)}") for n in range(40)]
    lines.insert(700, (Level.INFO, '10.9.9.9 "GET /cart/7 HTTP/1.1" 500 17'))
    line = line_with(compressed(lines, 150), '" 500 ')
    assert "1x L701 10.9.9.9" in line
    assert "among 901 alike" in line


def test_codes_are_counted_as_variants():
    lines = [(Level.ERROR, f"upstream gave status {502 + n % 3 // 2}") for n in range(90)]
    assert "status 502 x60, status 503 x30" in line_with(compressed(lines), "90x L1..90")


def test_a_rare_code_among_common_errors_keeps_its_address():
    lines = [(Level.ERROR, f"call to 10.0.0.{n % 50} gave errno 111") for n in range(500)]
    lines.insert(400, (Level.ERROR, "call to 10.7.7.7 gave errno 28"))
    assert "1x L401 call to 10.7.7.7 gave errno 28" in compressed(lines, 768).text


def test_a_rare_wording_survives_within_a_common_template():
    lines = [f"replica moved to {name}" for name in ["oslo", "bern", "riga", "rome"] * 50]
    assert "1x L201 replica moved to limbo" in compressed([*lines, "replica moved to limbo"]).text


def test_names_that_masking_hides_are_kept():
    lines = [f"call to '{name}' failed" for name in ["payments", "stock"] * 20]
    line = line_with(compressed(lines), "40x")
    assert "payments" in line
    assert "stock" in line


def test_the_first_error_is_named():
    lines = ["ready", "disk /dev/sda failed", *["query aborted"] * 50]
    assert "disk" in line_with(compressed(lines, 768), "first error")


def test_overlap_ties_an_error_to_the_change_before_it_across_an_edge():
    def tied(at, overlap):
        lines = [*routine(at), "configuration reloaded: pool_size=2", *routine(3), NEEDLE]
        return f"after L{at + 1}" in line_with(compressed(lines, overlap=overlap), NEEDLE)

    assert all(tied(at, 0.5) for at in range(60))
    assert not all(tied(at, 0) for at in range(60))


JAVA = """request failed
java.lang.IllegalStateException: no order
\tat shop.Orders.load(Orders.java:10)
Caused by: java.sql.SQLException: no connection
\tat shop.Pool.take(Pool.java:20)
Caused by: java.net.ConnectException: refused by 10.1.2.3:5432
\tat shop.Wire.open(Wire.java:30)
\t... 12 more"""
PYTHON = """request failed
Traceback (most recent call last):
  File "app.py", line 3, in handle
    load()
  File "orders.py", line 9, in load
    return orders[key]
KeyError: 'tea'"""


def test_a_stack_trace_keeps_its_types_and_its_root():
    found = compressed([JAVA, PYTHON, JAVA])
    java, python = line_with(found, "2x L1..3"), line_with(found, "1x L2")
    assert "IllegalStateException" in java
    assert "Caused by: java.net.ConnectException: refused by 10.1.2.3:5432" in java
    assert "Wire.java:30" in java
    assert "Orders.java" not in java
    assert "KeyError: 'tea'" in python
    assert '"orders.py", line 9' in python


def test_a_long_error_is_shortened_around_its_entities():
    filler = "and so on " * 3000
    found = compressed([f"upload failed {filler} at 10.1.2.3:9000 {filler} errno 28"], 130)
    line = line_with(found, "upload failed")
    assert "10.1.2.3:9000" in line
    assert "errno 28" in line


def test_shortening_never_leaves_half_an_address():
    line = "the first peer is 192.168.100.200:8080 and there is much more to say about it " * 3
    assert all("192.168.100.200:8080" in shorten(line, width) for width in range(10, 100))


def test_critical_entities():
    text = "TimeoutError from db.shop:5432, 10.0.0.1 and fe80::1: status 503, ECONNRESET"
    assert critical_entities(text) == {
        *("TimeoutError", "db.shop:5432", "10.0.0.1", "503", "ECONNRESET"),
        "fe80::1",
    }
    assert critical_entities("at 10:02:15, main.go:1234 took 503 ms in version 1.2.3") == set()


def test_a_probe_s_result_is_whole_if_it_fits():
    table = "NAME READY\ncart-1 1/1\ncart-2 0/1"
    assert compress_result("pods", table, 100, CompressorSettings()).text == f"pods:\n{table}"


def test_a_long_probe_result_leads_back_to_its_lines():
    rows = [f"cart-{n} 1/1 Running 0 4h" for n in range(400)]
    rows[250] = "pay-7 0/1 CrashLoopBackOff 9 4h"
    found = compress_result("pods", "\n".join([*rows, JAVA]), 400, CompressorSettings())
    assert found.text.startswith("pods: ")
    assert "L251 pay-7 0/1 CrashLoopBackOff" in found.text
    assert "L402" in line_with(found, "ConnectException")
