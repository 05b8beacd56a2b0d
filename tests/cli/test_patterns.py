"""`rootward patterns`, run as a user would run it."""

import json
import random
from collections import Counter

from tests.support.commands import rootward

LOG = """\
2026-01-05 10:00:01 INFO served /a/1 status=200
2026-01-05 10:00:02 INFO served /b/2 status=500

2026-01-05 10:00:03 ERROR payment 17 failed
java.lang.IllegalStateException: closed
\tat shop.Pay.run(Pay.java:12)
2026-01-05 10:00:04 INFO served /c/3 status=200
"""


def patterns(text, **options):
    return json.loads(rootward("patterns", "-", "--json", input=text, **options).stdout)


def test_every_input_line_has_an_id_and_codes_are_variants():
    found = patterns(LOG)
    lines, by_id = found["lines"], {one["id"]: one for one in found["patterns"]}
    assert len(lines) == 7
    assert Counter(lines) == {id_: one["count"] for id_, one in by_id.items()}
    assert lines[0] == lines[1] == lines[6] != lines[3] == lines[4] == lines[5]
    assert by_id[lines[0]]["template"] == "served <*> status=<*>"
    assert by_id[lines[0]]["variants"] == [
        {"code": "status 500", "count": 1},
        {"code": "status 200", "count": 2},
    ]


def test_the_table_shows_codes_and_no_terminal_commands(tmp_path):
    path = tmp_path / "app.log"
    path.write_text(LOG + "2026-01-05 10:00:05 INFO title \x1b]x;owned\x07 \u202e set\n")
    table = rootward("patterns", path).stdout
    assert "status 500 (1), status 200 (2)" in table
    assert not set(table) & set("\x1b\x07\u202e")


def test_lines_keep_their_ids_past_the_bound():
    rng = random.Random(1)
    lines = [" ".join("".join(rng.choices("ghkmqvxz", k=6)) for _ in range(4)) for _ in range(60)]
    lines = [*lines, "disk failed", *["tick 1"] * 20_000, *lines]
    found = patterns("\n".join(lines), environment={"ROOTWARD_COMPRESSOR_MAX_PATTERNS": "20"})
    templates = {one["id"]: one["template"] for one in found["patterns"]}
    assert len(templates) <= 20
    for line, id_ in zip(lines, found["lines"], strict=True):
        assert templates[id_] == line.replace("1", "<*>") or "other lines" in templates[id_]
    assert templates[found["lines"][60]] == "disk failed"


def test_empty_input_has_no_patterns():
    assert patterns("") == {"patterns": [], "lines": []}


def test_a_missing_file_is_named(tmp_path):
    assert "gone.log" in rootward("patterns", tmp_path / "gone.log", status=2).stderr


def test_a_status_after_an_arrow_is_a_variant():
    text = "".join(f"handled request {n} -> {500 if n == 7 else 200}\n" for n in range(50))
    (pattern,) = patterns(text)["patterns"]
    assert pattern["variants"] == [
        {"code": "status 500", "count": 1},
        {"code": "status 200", "count": 49},
    ]
