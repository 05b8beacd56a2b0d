"""`log_pattern` and `codes_in` for many lines at once, with the same results, many times faster.

numpy makes the skeletons of a whole batch; a line then costs one look-up, and a glance at those of
its variables that may be codes.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.codes import Places, places_in
from rootward.analysis.masking import codes_in, log_pattern, pattern_of
from rootward.analysis.masking_words import (
    DOTS,
    KEPT_ENDINGS,
    MARK,
    MAX_LINE,
    OTHER_WORD_CHARACTERS,
    PLAIN_MARK,
    VARIABLE_CHARACTERS,
)

_CACHE_BYTES = 24 << 20
_ENTRY_BYTES = 300
_PLACE_BYTES = 64

_VARIABLE = 2
_KINDS = bytes(
    _VARIABLE if chr(byte) in VARIABLE_CHARACTERS else chr(byte) in OTHER_WORD_CHARACTERS
    for byte in range(256)
)
_ENDINGS = np.frombuffer("".join(KEPT_ENDINGS).encode(), "<u4")
_PADDING = "    \n"  # so that every word has four bytes before its end, and one after

Offsets = NDArray[np.intp]


class BulkMasker:
    def __init__(self) -> None:
        self._known: dict[bytes, tuple[str, Places | None]] = {}
        self._bytes = 0

    def mask(self, bodies: Sequence[str]) -> tuple[list[str], list[tuple[str, ...]]]:
        """The masked line and the codes of each body."""
        unusual = [
            index
            for index, body in enumerate(bodies)
            if "\n" in body or "\x1b" in body or len(body) > MAX_LINE
        ]
        lines = list(bodies)
        for index in unusual:
            lines[index] = ""
        masked, codes = self._mask_lines(lines) if lines else ([], [])
        for index in unusual:
            masked[index], codes[index] = log_pattern(bodies[index]), codes_in(bodies[index])
        return masked, codes

    def _mask_lines(self, lines: list[str]) -> tuple[list[str], list[tuple[str, ...]]]:
        text = _PADDING + "\n".join(lines) + "\n"
        data = text.encode(errors="surrogatepass").replace(b"..", DOTS.encode())
        raw = np.frombuffer(data, np.uint8)
        starts, ends = _variable_words(data)
        firsts = np.searchsorted(starts, np.flatnonzero(raw == ord("\n"))).tolist()
        start, end, characters = starts.data, ends.data, data.decode("latin-1")

        def value(index: int) -> str:
            return characters[start[index] : end[index]]

        known = self._known.get
        shapes = [known(one) or self._learn(one) for one in _skeletons(raw, starts, ends)]
        return [masked for masked, _ in shapes], [
            places.read(value, first) if places else ()
            for (_, places), first in zip(shapes, firsts, strict=False)
        ]

    def _learn(self, key: bytes) -> tuple[str, Places | None]:
        if self._bytes > _CACHE_BYTES:
            self._known.clear()
            self._bytes = 0
        skeleton = key.decode(errors="surrogatepass")
        masked, places = pattern_of(skeleton), places_in(skeleton)
        self._bytes += _ENTRY_BYTES + len(key) + len(masked) + _PLACE_BYTES * len(places.variables)
        self._known[key] = shape = masked, places if any(places) else None
        return shape


def _variable_words(data: bytes) -> tuple[Offsets, Offsets]:
    """The starts and ends of what masking_words.VARIABLE_WORD matches."""
    kinds = np.frombuffer(data.translate(_KINDS), np.uint8)
    in_word = kinds > 0
    edges = np.flatnonzero(in_word[1:] != in_word[:-1]) + 1
    starts, ends = edges[::2], edges[1::2]
    variable = np.maximum.reduceat(kinds, starts) == _VARIABLE
    variable |= np.frombuffer(data, np.uint8)[starts] == ord("/")
    starts, ends = starts[variable], ends[variable]
    fours = np.ndarray(len(data) - 3, "<u4", data, strides=(1,))
    masked = ~np.isin(fours[ends - 4], _ENDINGS)
    return starts[masked], ends[masked]


def _skeletons(raw: NDArray[np.uint8], starts: Offsets, ends: Offsets) -> list[bytes]:
    first = raw[starts]
    may_be_code = ((first >= ord("A")) & (first <= ord("Z"))) | (
        (first == ord("0")) & (raw[starts + 1] == ord("x"))
    )
    marked = raw.copy()
    marked[starts] = np.where(may_be_code, ord(MARK), ord(PLAIN_MARK))
    cuts = np.concatenate(([0], np.column_stack((starts + 1, ends)).ravel(), [len(raw)]))
    kept = np.repeat(np.arange(len(cuts) - 1) & 1 == 0, np.diff(cuts))
    return marked[kept].tobytes().split(b"\n")[1:-1]
