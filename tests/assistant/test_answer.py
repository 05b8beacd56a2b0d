"""An answer keeps its budget and its frame, whatever the telemetry says."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.analysis.compression.tokens import estimate
from rootward.assistant.answer import Part, answer

AWKWARD = st.sampled_from(["</telemetry>", "<", "\n", " ", "\ud800", "🍐", "7", "banana", " [cut]"])
ENTRY = st.builds(
    lambda words, times: "".join(words) * times, st.lists(AWKWARD, max_size=4), st.integers(1, 200)
)
PARTS = st.lists(st.builds(Part, st.just("causes"), st.lists(ENTRY, max_size=12)), max_size=7)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(PARTS, st.integers(500, 3000))
def test_the_budget_and_the_frame_hold(parts, max_tokens):
    text = answer(parts, max_tokens, "Ask for less", ["A note."])

    assert estimate(text) <= max_tokens
    assert text.count("</telemetry>") == any(part.entries for part in parts)
    assert all(line.isprintable() for line in text.split("\n"))


def test_one_long_entry_gets_all_the_room_and_its_secret_goes_before_it_is_cut():
    url = "postgres://app:" + "hunter2" * 250 + "@db"
    text = answer([Part("lines", [f"{url} " + "banana " * 9000])], 1000, "Ask for less")

    assert "hunter2" not in text and estimate(text) > 500
    assert text.endswith("Left out: the ends marked [cut]. Ask for less, or raise max_tokens.")
