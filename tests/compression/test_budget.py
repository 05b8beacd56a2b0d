"""The budget holds, and every record is counted once."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.analysis.compression.tokens import estimate
from rootward.errors import BadInput
from rootward.events.telemetry import Level
from tests.support.log_entries import NEEDLE, compressed, routine, word

seeded = settings(derandomize=True, deadline=None, max_examples=120, database=None)
PHRASES = [NEEDLE, "config reloaded", "GET /a 503", "ok", "\x1b[2J", "\n\tat a.B(C)", "long " * 90]
bodies = st.lists(st.sampled_from(PHRASES) | st.text(max_size=12), max_size=4).map(" ".join)
logs = st.lists(st.tuples(st.sampled_from(Level), bodies), max_size=60)


@seeded
@given(logs, st.integers(32, 900))
def test_the_budget_is_never_exceeded(lines, budget):
    found = compressed(lines, budget)
    assert estimate(found.text + "\n") <= budget
    assert found.text.splitlines()[-1].startswith("Left out") == bool(found.left_out.findings)


@seeded
@given(
    logs, st.none() | st.integers(32, 900), st.integers(32, 300), st.floats(0, 0.99), st.booleans()
)
def test_each_record_is_counted_once(lines, budget, window, overlap, cramped):
    limit = 10 if cramped else 5000
    found = compressed(lines, budget, window_tokens=window, overlap=overlap, max_patterns=limit)
    records = sum(bool(body.strip()) for _, body in lines)
    assert sum(one.count for one in found.findings) + found.left_out.records == records


def test_routine_goes_before_rare_and_rare_before_severe():
    lines = [*["tick"] * 50, "a comet passed", NEEDLE, (Level.WARNING, "disk is nearly full")]
    shown = set()
    for budget in range(32, 200):
        text = compressed(lines, budget).text
        shown.add(tuple(one in text for one in ("53300", "disk", "comet", "tick")))
    assert len(shown) >= 4
    assert shown <= {tuple(at < kept for at in range(4)) for kept in range(5)}


def test_without_a_budget_all_that_is_rare_or_severe_stays_and_routine_is_brief():
    rare = [f"{word(n)} {word(n + 500)} {word(n + 900)}" for n in range(100)]
    found = compressed([*routine(5000), *rare, *[NEEDLE] * 30])
    assert all(line in found.text for line in [*rare, NEEDLE])
    assert len(found.text.splitlines()) < 115
    assert found.left_out.severe == 0 < found.left_out.findings


@pytest.mark.parametrize("budget", [-1, 0, 31])
def test_a_budget_too_small_to_say_anything_is_refused(budget):
    with pytest.raises(BadInput, match="at least 32"):
        compressed([NEEDLE], budget)


def test_digits_and_other_scripts_cost_more_than_words():
    assert estimate("10.251.214.130:50010") >= 20
    assert estimate("连接失败") >= 8
    assert estimate("connection refused") == 9


@pytest.mark.parametrize("budget", [56, 60, 64, 80, 100])
def test_heading_and_decorations_go_before_a_severe_finding(budget):
    error = "db connection to 10.9.8.7:5432 failed code=E4021"
    found = compressed([*["tick"] * 2500, (Level.ERROR, error), *["tick"] * 2500], budget)
    assert error in found.text
    assert found.left_out.severe == 0
    assert ("Left out: 1 finding" in found.text) != ("tick" in found.text)
    assert estimate(found.text + "\n") <= budget


def test_decorations_go_before_a_second_severe_finding():
    errors = ["disk is full", "lease was lost", "cannot reach the ledger"]
    found = compressed([*["tick"] * 50, *((Level.ERROR, one) for one in errors)], 90)
    assert all(one in found.text for one in errors)


def test_one_failed_status_after_an_arrow_is_kept():
    lines = [f"handled request {n} -> {500 if n == 900 else 200}" for n in range(2000)]
    assert "request 900 -> 500" in compressed([(Level.INFO, one) for one in lines], 200).text
