"""Bytes as text, however they were encoded."""

import codecs
import re
from io import SEEK_END, TextIOWrapper
from typing import IO

from rootward.errors import TooLarge

HEAD_CHARACTERS = 2**18
MAX_WHOLE_CHARACTERS = 2**28
_EXCERPTS = 32
_EXCERPT_BYTES = 2**12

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
        self._data = data
        errors = "replace" if wide else "rootward.windows-1252"
        self._text = TextIOWrapper(data, wide or "utf-8-sig", errors)
        self.head = self.from_start().read(HEAD_CHARACTERS)

    def from_start(self) -> IO[str]:
        self._text.seek(0)
        return self._text

    def excerpts(self) -> list[str]:
        """Whole lines from the start, from places in between and from the end. Ends any pass."""
        size = self._data.seek(0, SEEK_END)
        self._data.seek(0)
        mark = self._data.read(4)
        # Only the first bytes say in which order a wide encoding's bytes come.
        mark = next((one for one, _ in _MARKS if mark.startswith(one)), b"")
        step = max(size // _EXCERPTS, _EXCERPT_BYTES)
        starts = [*range(0, size - 2 * _EXCERPT_BYTES, step), max(size - 2 * _EXCERPT_BYTES, 0)]
        lines: list[str] = []
        for start in starts:
            self._data.seek(start - start % 4)
            block = self._data.read(_EXCERPT_BYTES * (3 if start == starts[-1] else 1))
            text = (mark + block if start else block).decode(self._text.encoding, "replace")
            lines += text.splitlines()[bool(start) : None if start == starts[-1] else -1]
        self.from_start()
        return lines

    def close(self) -> None:
        self._text.close()

    def let_go(self) -> None:
        """Ends the use of the bytes, and leaves it to their owner to close them."""
        self._text.detach()

    @property
    def is_binary(self) -> bool:
        # A log that was truncated under its writer begins with a run of NULs.
        sample = re.sub("\0{8,}", "", self.head[:2048])
        controls = sum(char < " " and char not in "\t\n\f\x1b" for char in sample)
        return controls > 2 + len(sample) / 50


def whole_text(file: TextFile) -> str:
    text = file.from_start().read(MAX_WHOLE_CHARACTERS + 1)
    if len(text) > MAX_WHOLE_CHARACTERS:
        raise too_large()
    return text


def too_large() -> TooLarge:
    return TooLarge(
        f"has more than {MAX_WHOLE_CHARACTERS // 2**20} MiB of objects; "
        "export one namespace or kind to each file"
    )


def quoted(text: str) -> str:
    """Someone's text for use in a message: short, on one line, with no control characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
