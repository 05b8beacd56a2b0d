"""What masking_words.VARIABLE_WORD does to one line, done to thousands without a loop."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.codes import MAX_CODE
from rootward.analysis.masking_words import (
    DOTS,
    KEPT_ENDINGS,
    MARK,
    OTHER_WORD_CHARACTERS,
    PLAIN_MARK,
    VARIABLE_CHARACTERS,
)

_VARIABLE = 2
_KINDS = bytes(
    _VARIABLE if chr(byte) in VARIABLE_CHARACTERS else chr(byte) in OTHER_WORD_CHARACTERS
    for byte in range(256)
)
_ENDINGS = np.frombuffer("".join(KEPT_ENDINGS).encode(), "<u4")
_PIECE = 1 << 15
_MARGIN = b" " * MAX_CODE  # so that several bytes can be read at once around any word

Flags = NDArray[np.bool_]
Offsets = NDArray[np.intp]
Digits = NDArray[np.uint64]


class Skeletons(NamedTuple):
    lines: list[bytes]
    data: bytes
    starts: Offsets  # of the variable words in `data`
    ends: Offsets
    firsts: Offsets  # each line's first variable word, and then their number
    longest: int  # the bytes of the longest line


def skeletons_of(text: str) -> Skeletons:
    encoded = text.encode(errors="surrogatepass")
    padding = b" " * (-(len(encoded) + 2 * len(_MARGIN) + 2) % 64)  # to whole digits for `_spread`
    data = b"\n".join((_MARGIN, encoded, _MARGIN + padding))
    dots = np.frombuffer(data, np.uint8) == ord(".")
    if (dots[1:] & dots[:-1]).any():
        data = data.replace(b"..", DOTS.encode())
    raw = np.frombuffer(data, np.uint8)

    variable = _in_variable_word(data)
    edges = np.flatnonzero(variable[1:] != variable[:-1])
    starts, ends = edges[::2] + 1, edges[1::2] + 1
    if len(spared := _with_kept_ending(data, ends)):
        for start, end in zip(starts[spared].tolist(), ends[spared].tolist(), strict=True):
            variable[start:end] = False
        starts, ends = np.delete(starts, spared), np.delete(ends, spared)

    marked = raw.copy()
    marked[starts] = ord(PLAIN_MARK)
    marked[starts[_may_be_code(raw, starts, ends)]] = ord(MARK)
    variable[starts] = False
    lines = _without(marked, variable).split(b"\n")[1:-1]
    breaks = np.flatnonzero(raw == ord("\n"))
    longest = int(np.diff(breaks).max()) - 1
    return Skeletons(lines, data, starts, ends, np.searchsorted(starts, breaks), longest)


def _without(raw: NDArray[np.uint8], dropped: Flags) -> bytes:
    """In pieces: numpy lists the places first, at eight bytes each, and that should stay cached."""
    pieces = (slice(at, at + _PIECE) for at in range(0, len(raw), _PIECE))
    return b"".join([raw[piece].compress(~dropped[piece]).data for piece in pieces])


def _with_kept_ending(data: bytes, ends: Offsets) -> Offsets:
    """Which words. The last letter alone rules out nearly all, and is quicker to fetch."""
    last = np.frombuffer(data, np.uint8).take(ends - 1)
    likely = np.flatnonzero(np.logical_or.reduce([last == ord(one[-1]) for one in KEPT_ENDINGS]))
    endings = np.ndarray(len(data) - 3, "<u4", data, strides=(1,))[ends[likely] - 4]
    return likely.compress(np.isin(endings, _ENDINGS))


def _in_variable_word(data: bytes) -> Flags:
    kinds = np.frombuffer(data.translate(_KINDS), np.uint8)
    words, seeds = kinds > 0, kinds == _VARIABLE
    seeds[1:] |= (np.frombuffer(data, np.uint8)[1:] == ord("/")) & ~words[:-1]
    return _spread(seeds, words, "little") | _spread(seeds, words, "big")


def _spread(seeds: Flags, runs: Flags, order: Literal["little", "big"]) -> Flags:
    """Extends each seed to the end of its run ("little") or to its start ("big").

    Read as two long binary numbers, a seed added to a run of ones carries through to its end.
    """
    digit, lowest_first = ("<u8", 1) if order == "little" else (">u8", -1)
    seed, run = (
        np.packbits(one, bitorder=order).view(digit)[::lowest_first].astype(np.uint64)
        for one in (seeds, runs)
    )
    spread = (_sum(run, seed) ^ run) & run | seed
    packed = spread[::lowest_first].astype(digit).view(np.uint8)
    return np.unpackbits(packed, bitorder=order).view(np.bool_)


def _sum(one: Digits, other: Digits) -> Digits:
    """Of two long numbers. A digit of all ones passes on the carry that it gets."""
    total = one + other
    deciding = np.maximum.accumulate(np.arange(len(total)) * (~total != 0))
    total[1:] += (total < one)[deciding[:-1]]
    return total


def _may_be_code(raw: NDArray[np.uint8], starts: Offsets, ends: Offsets) -> Flags:
    """Every code by form, and every protocol version, starts with a capital or with 0x."""
    first, lengths = raw.take(starts), ends - starts
    capital = (first >= ord("A")) & (first <= ord("Z"))
    hexadecimal = (raw[1:].take(starts) == ord("x")) & (lengths <= len("0x80070005."))
    found: Flags = (capital | hexadecimal) & (lengths <= MAX_CODE)
    return found
