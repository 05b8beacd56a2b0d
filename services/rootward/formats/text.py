"""Bytes as text, however they were encoded."""

import codecs
from io import TextIOWrapper
from typing import IO

HEAD_CHARACTERS = 2**18

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are most often a spreadsheet's accented letters."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("rootward.windows-1252", _as_windows_1252)


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte.
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 3 and min(even, odd) < len(start) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


class TextFile:
    """Text that can be read more than once, one pass at a time. Every line ends in a line feed."""

    def __init__(self, name: str, data: IO[bytes]) -> None:
        self.name = name
        wide = _wide_encoding(data.read(1024))
        errors = "replace" if wide else "rootward.windows-1252"
        self._text = TextIOWrapper(data, wide or "utf-8-sig", errors)
        self.head = self.from_start().read(HEAD_CHARACTERS)

    def from_start(self) -> IO[str]:
        self._text.seek(0)
        return self._text

    def close(self) -> None:
        self._text.close()

    @property
    def is_binary(self) -> bool:
        sample = self.head[:2048]
        controls = sum(char < " " and char not in "\t\n\f\x1b" for char in sample)
        return controls > 2 + len(sample) / 50


def quoted(text: str) -> str:
    """Someone's text for use in a message: short, on one line, with no control characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
