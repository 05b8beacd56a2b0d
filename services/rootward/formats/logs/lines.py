"""Text as blocks of clean lines of bounded length."""

import codecs
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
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
    """Every line from the start, without its line end. No block is empty."""
    pieces = _untranslated if _has_line_feeds(text) else _translated
    unfinished = ""
    for block in pieces(text):
        whole, line_feed, rest = block.replace("\0", "").rpartition("\n")
        if line_feed:
            yield _lines(unfinished + whole)
            unfinished = rest
        else:
            unfinished = clipped(unfinished + rest, MAX_LINE_CHARACTERS)
    if unfinished:
        yield _lines(unfinished)


def _lines(text: str) -> list[str]:
    """A progress bar redraws its line after a carriage return; each state of it is kept."""
    lines = cleaned(text).split("\n")
    return [line.strip("\r").replace("\r", " ") for line in lines] if "\r" in text else lines


def _has_line_feeds(text: IO[str]) -> bool:
    """One at the very end of a long file was added by an editor, and does not count."""
    length, seen = 0, False
    for piece in _untranslated(text):
        if seen or "\n" in piece[:-1]:
            return True
        length, seen = length + len(piece), piece.endswith("\n")
    return seen and length <= MAX_BODY_CHARACTERS


def _translated(text: IO[str]) -> Iterator[str]:
    text.seek(0)
    return iter(partial(text.read, BLOCK_CHARACTERS), "")


def _untranslated(text: IO[str]) -> Iterator[str]:
    """Reading `text` itself would turn each carriage return into a line feed."""
    assert isinstance(text, TextIOWrapper)
    text.seek(0)
    data = iter(partial(text.buffer.read, BLOCK_CHARACTERS), b"")
    return codecs.iterdecode(data, text.encoding, text.errors or "replace")
