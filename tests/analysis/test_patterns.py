"""Which lines the miner groups, which it keeps apart, and what happens at its bound."""

import random
from string import ascii_lowercase

import pytest

from rootward.analysis.masking import pattern_id
from rootward.analysis.patterns import OTHER_CODES, Miner
from rootward.events.telemetry import Level

NAMES = ["ann", "bob", "carol", "dave", "erin", "frank", "grace", "heidi"]


def mined(lines, level=Level.INFO, miner=None):
    miner = miner or Miner(5000)
    miner.add_all(lines, [level] * len(lines))
    return {one.text: one for one in miner.templates()}


def add(miner, line, level=Level.UNKNOWN):
    miner.add_all([line], [level])


def noise(count, start=""):
    rng = random.Random(count)
    words = ("".join(rng.choices(ascii_lowercase[6:], k=7)) for _ in range(6 * count))
    return [start + " ".join(next(words) for _ in range(6)) for _ in range(count)]


def test_a_word_that_varies_in_one_place_is_a_variable():
    (template,) = mined([f"greeted {name} warmly" for name in NAMES]).values()
    assert (template.text, template.count) == ("greeted <*> warmly", 8)
    assert pattern_id("greeted ann warmly") in template.pattern_ids


def test_names_that_vary_together_are_variables():
    lines = [f"{a} shared a folder with {b}" for a, b in zip(NAMES, NAMES[::-1], strict=True)]
    assert list(mined(lines)) == ["<*> shared a folder with <*>"]


def test_two_values_of_a_key_are_enough():
    assert list(mined(["lookup zone=east", "lookup zone=west"])) == ["lookup zone=<*>"]


def test_lists_of_any_length_are_one_message():
    assert len(mined(["evicting [] now", "evicting [1] now", "evicting [1] [2, 3] now"])) == 1


@pytest.mark.parametrize(
    "word", ["succeeded", "failed", "started", "stopped", "down", "TimeoutError", "ECONNRESET"]
)
def test_an_outcome_never_becomes_a_name(word):
    names = [a + b for a in NAMES for b in NAMES]
    found = mined([f"nightly backup {one}" for one in [*names, word]])
    assert set(found) == {"nightly backup <*>", f"nightly backup {word}"}


def test_a_flag_is_a_variable_unless_it_is_the_outcome():
    lines = [f"sync {key}={flag}" for key in ("success", "dry") for flag in ("true", "false")]
    assert set(mined(lines)) == {"sync success=true", "sync success=false", "sync dry=<*>"}


def test_lines_of_different_levels_are_not_grouped():
    miner = Miner(5000)
    mined([f"greeted {name} warmly" for name in NAMES], Level.INFO, miner)
    found = mined([f"greeted {name}x warmly" for name in NAMES], Level.ERROR, miner).values()
    assert sorted(one.level for one in found) == [Level.INFO, Level.ERROR]
    assert len({one.id for one in found}) == 2


def test_one_500_among_200s_is_a_variant():
    lines = [f'"GET /a/{n} HTTP/1.1" {500 if n == 777 else 200} {n}' for n in range(5000)]
    (template,) = mined(lines).values()
    assert template.variants == {"status 200": 4999, "status 500": 1}


def test_variants_are_bounded_but_have_room_for_a_status():
    miner = Miner(10)
    for number in range(1000):
        add(miner, f"code={number} status=200")
    add(miner, "code=1 status=500")
    (template,) = miner.templates()
    assert len(template.variants) < 70
    assert (template.variants["status 500"], template.variants[OTHER_CODES]) == (1, 937)


def test_templates_do_not_depend_on_order_or_batching():
    lines = [f"{verb} {name} at 5" for verb in ("greeted", "paid") for name in NAMES]
    miner = Miner(5000)
    for line in reversed(lines):
        add(miner, line, Level.INFO)
    assert [(one.id, one.count) for one in miner.templates()] == [
        (one.id, one.count) for one in mined(lines).values()
    ]


def test_at_the_bound_names_fold_into_their_template():
    miner = Miner(20)
    for line in noise(500):
        add(miner, f"greeted {line[:7]} warmly")
    assert [(one.text, one.count) for one in miner.templates()] == [("greeted <*> warmly", 500)]


@pytest.mark.parametrize("position", [0, 500, 1000])
@pytest.mark.parametrize(
    ("flood", "start", "level"),
    [
        (Level.INFO, "", Level.ERROR),
        (Level.UNKNOWN, "", Level.UNKNOWN),
        (Level.ERROR, "rejected ", Level.ERROR),
    ],
)
def test_an_error_and_the_routine_outlast_a_flood_of_shapes(position, flood, start, level):
    lines = [(line, flood) for line in noise(1000, start)]
    lines.insert(position, ("disk failed with errno 5", level))
    miner = Miner(40)
    for line in [("tick 1", Level.INFO)] * 50 + lines:
        add(miner, *line)
    found = {one.text: one for one in miner.templates()}
    assert len(found) <= 40
    assert sum(one.count for one in found.values()) == 1051
    assert found["disk failed with errno <*>"].variants == {"errno 5": 1}
    assert found["tick <*>"].count == 50
