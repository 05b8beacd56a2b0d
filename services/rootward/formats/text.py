"""Bytes as text, however they were encoded."""

import codecs
import json
import re
from io import SEEK_END, TextIOWrapper
from typing import IO

from rootward.errors import TooLarge

HEAD_CHARACTERS = 2**18
MAX_WHOLE_CHARACTERS = 2**28
_EXCERPTS = 32
_EXCERPT_BYTES = 2**12
_MARK_BYTES = {"utf-16": 2, "utf-32": 4}
_CONTROLS = re.compile(r"[\0-\x08\x0b\r-\x1a\x1c-\x1f]")
# Other data shows few controls when it is taken for UTF-16 or UTF-32.
_NO_WIDE_TEXT = re.compile(_CONTROLS.pattern + r"|[\ue000-\uf8ff\ufffd]")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are most often a spreadsheet's accented letters."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("rootward.windows-1252", _as_windows_1252)


class TextFile:
    """Text that can be read more than once, one pass at a time. Every line ends in a line feed."""

    def __init__(self, name: str, data: IO[bytes]) -> None:
        self.name = name
        start = data.read(4)
        # A log that was truncated under its writer begins with NULs, and is no UTF-32.
        encoding = json.detect_encoding(start if any(start) else b"")
        self._data, self._mark = data, start[: _MARK_BYTES.get(encoding, 0)]
        errors = "rootward.windows-1252" if encoding.startswith("utf-8") else "replace"
        self._text = TextIOWrapper(data, encoding, errors)
        self.head = self.from_start().read(HEAD_CHARACTERS)

    def from_start(self) -> IO[str]:
        self._text.seek(0)
        return self._text

    def excerpts(self) -> list[str]:
        """Whole lines from the start, from places in between and from the end. Ends any pass."""
        size = self._data.seek(0, SEEK_END)
        step = max(size // _EXCERPTS, _EXCERPT_BYTES)
        starts = [*range(0, size - 2 * _EXCERPT_BYTES, step), max(size - 2 * _EXCERPT_BYTES, 0)]
        lines: list[str] = []
        for start in starts:
            self._data.seek(start - start % 4)
            block = self._data.read(_EXCERPT_BYTES * (3 if start == starts[-1] else 1))
            # Only the first bytes say in which order a wide encoding's bytes come.
            text = (self._mark + block if start else block).decode(self._text.encoding, "replace")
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
        sample = re.sub("\0{8,}", "", self.head[:2048])
        signs = _CONTROLS if self._text.encoding.startswith("utf-8") else _NO_WIDE_TEXT
        return len(signs.findall(sample)) > 2 + len(sample) / 50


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
