"""rootward compress"""

from rootward.analysis.compression.tokens import estimate
from tests.support.commands import rootward
from tests.support.log_entries import NEEDLE, routine


def test_one_error_among_200_000_lines_survives_768_tokens(tmp_path):
    lines = [f"INFO {line}" for line in routine(200_000)]
    lines.insert(123_456, f"ERROR {NEEDLE}")
    file = tmp_path / "app.log"
    file.write_text("".join(f"2026-01-05 10:02:15 {line}\n" for line in lines))
    text = rootward("compress", file, "--max-tokens", 768).stdout
    (line,) = [line for line in text.splitlines() if NEEDLE in line]
    assert line.startswith("ERROR 1x 10:02:15 L123457 ")
    assert estimate(text) <= 768
    assert text.splitlines()[-1].startswith("Left out")


def test_standard_input_cannot_command_the_terminal():
    text = rootward("compress", "-", input="ready, set, go\nit failed \x1b]0;title\x07\n").stdout
    assert "ready, set, go" in text
    assert "it failed" in text
    assert text.replace("\n", "").isprintable()


def test_a_table_of_metrics():
    rows = [f"{1_767_607_200 + n * 10},{5 if n < 30 else 80},7" for n in range(60)]
    text = rootward("compress", "-", input="\n".join(["time,cart_cpu,cart_mem", *rows])).stdout
    assert "cpu rose from 5 to 80 at 10:05:00; range 5 to 80, first 5, last 80" in text
    assert "mem at 7" in text


def test_an_empty_file_has_no_records():
    assert rootward("compress", "-", input="").stdout == "0 records\n"


def test_bad_input_is_explained(tmp_path):
    assert "at least 32" in rootward("compress", "-", "--max-tokens", 5, input="", status=2).stderr
    assert "absent.log" in rootward("compress", tmp_path / "absent.log", status=2).stderr


def test_a_terminal_that_knows_only_ascii():
    only_ascii = {"PYTHONIOENCODING": "ascii"}
    text = rootward(
        "compress", "-", input="ERROR Zoë is locked out\n", environment=only_ascii
    ).stdout
    assert "Zo\\xeb is locked out" in text
