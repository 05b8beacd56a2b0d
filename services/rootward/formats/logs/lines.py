"""Text as blocks of clean lines of bounded length."""

from collections.abc import Iterator
from typing import IO

from rootward.formats.log_text import uncoloured

BLOCK_CHARACTERS = 2**18
# A line is held at more than a body's length, because JSON must be whole to be parsed.
MAX_LINE_CHARACTERS = 2**20
MAX_BODY_CHARACTERS = 2**14
CUT = " [...cut...] "


def clipped(text: str, limit: int = MAX_BODY_CHARACTERS) -> str:
    """Keeps the end too, since that is where a long message gives its cause."""
    if len(text) <= limit:
        return text
    end = limit // 4
    return text[: limit - end - len(CUT)] + CUT + text[-end:]


def cleaned(text: str) -> str:
    """Truncating a log leaves NULs, joining files BOMs, and pasting no-break spaces."""
    return uncoloured(text.replace("\0", "").replace("\ufeff", "").replace("\xa0", " "))


def blocks(text: IO[str]) -> Iterator[list[str]]:
    """Every line, without its line feed. No block is empty."""
    unfinished = ""
    while block := text.read(BLOCK_CHARACTERS):
        whole, line_feed, rest = block.replace("\0", "").rpartition("\n")
        if line_feed:
            yield cleaned(unfinished + whole).split("\n")
            unfinished = rest
        else:
            unfinished = clipped(unfinished + rest, MAX_LINE_CHARACTERS)
    if unfinished:
        yield [cleaned(unfinished)]
