"""How many tokens a model may need for a text, erring on the high side."""

import re

# Small models spend a token on each digit, each sign and each space before a digit. Letters
# share one if they can be pronounced together, which those of hashes and keys cannot.
_PIECE = re.compile(
    r" ?(?:[A-Zb-df-hj-np-tv-xz]?[aeiouy][b-df-hj-np-tv-xz]?|[a-z]{1,2}|[!-/:-~])|.",
    re.DOTALL,
)


def estimate(text: str) -> int:
    """At least one for two characters, and at most the sum of its lines' estimates."""
    further_bytes = len(text.encode(errors="replace")) - len(text)
    return max(_PIECE.subn("", text)[1] + further_bytes, (len(text) + 1) // 2)
