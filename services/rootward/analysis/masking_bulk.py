"""`log_pattern` and `codes_in` for many lines at once, with the same results, many times faster.

numpy makes the skeletons of a whole batch, and a line then costs one look-up. Lines that agree in
their skeleton and in the values that may be codes are read only once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.codes import MAX_CODE, Places, places_in
from rootward.analysis.masking import codes_in, log_pattern, pattern_of
from rootward.analysis.masking_skeletons import Skeletons, skeletons_of
from rootward.analysis.masking_words import MAX_LINE, has_controls

_CACHE_BYTES = 8 << 20
_ENTRY_BYTES = 400
_PLACE_BYTES = 64
_LAST_BIT = 63
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


class Masked(NamedTuple):
    kinds: list[tuple[str, tuple[str, ...]]]  # masked line and codes; a pair may occur twice
    kind_of: NDArray[np.intp]  # for each line, a position in `kinds`


class _Shapes(dict[bytes, int]):
    """Numbers the skeletons, and keeps what follows from each."""

    def __init__(self) -> None:
        self.readings: list[tuple[str, Places]] = []
        self.watched = np.zeros(1024, np.uint64)  # a bit for each variable that codes depend on
        self.size = 0

    def __missing__(self, key: bytes) -> int:
        skeleton = key.decode(errors="surrogatepass")
        masked, places = pattern_of(skeleton), places_in(skeleton)
        number = self[key] = len(self)
        if number == len(self.watched):
            self.watched = np.pad(self.watched, (0, number))
        if places.variables:
            self.watched[number] = sum({1 << min(index, _LAST_BIT) for index in places.inputs()})
        self.readings.append((masked, places))
        self.size += _ENTRY_BYTES + len(key) + len(masked) + _PLACE_BYTES * len(places.variables)
        return number


class BulkMasker:
    def __init__(self) -> None:
        self._shapes = _Shapes()
        # Once a large block has been freed, glibc keeps smaller ones for reuse. Otherwise each
        # batch gets its arrays afresh from the kernel, which takes a quarter of the time.
        np.empty(16 << 20, np.uint8)

    def mask(self, bodies: Sequence[str]) -> tuple[list[str], list[tuple[str, ...]]]:
        """The masked line and the codes of each body."""
        kinds, kind_of = self.classify(bodies)
        found = [kinds[kind] for kind in kind_of.tolist()]
        return [masked for masked, _ in found], [codes for _, codes in found]

    def classify(self, bodies: Sequence[str]) -> Masked:
        """The same, without repeating it for lines that are alike."""
        if not bodies:
            return Masked([], np.zeros(0, np.intp))
        text = "\n".join(bodies)
        if not has_controls(text) and len(text) <= MAX_LINE * len(bodies):
            skeletons = skeletons_of(text)
            if len(skeletons.lines) == len(bodies) and skeletons.longest <= MAX_LINE:
                return self._classify(skeletons)

        unusual = {
            index: body
            for index, body in enumerate(bodies)
            if "\n" in body or has_controls(body) or len(body) > MAX_LINE
        }
        usual = ("" if index in unusual else body for index, body in enumerate(bodies))
        kinds, kind_of = self._classify(skeletons_of("\n".join(usual)))
        for index, body in unusual.items():
            kind_of[index] = len(kinds)
            kinds.append((log_pattern(body), codes_in(body)))
        return Masked(kinds, kind_of)

    def _classify(self, skeletons: Skeletons) -> Masked:
        if self._shapes.size > _CACHE_BYTES:
            self._shapes = _Shapes()
        shapes, lines = self._shapes, skeletons.lines
        numbers = np.fromiter(map(shapes.__getitem__, lines), np.intp, len(lines))
        keys = numbers.astype(np.uint64) + _hashes(skeletons, shapes.watched[numbers])
        distinct, kind_of = np.unique(keys, return_inverse=True)
        examples = np.empty(len(distinct), np.intp)
        examples[kind_of] = np.arange(len(lines))

        data, start, end = skeletons.data, skeletons.starts.data, skeletons.ends.data

        def value(index: int) -> str:
            return data[start[index] : end[index]].decode()

        readings = map(shapes.readings.__getitem__, numbers[examples].tolist())
        firsts = skeletons.firsts[examples].tolist()
        kinds = [
            (masked, places.read(value, first) if places.variables else places.named)
            for (masked, places), first in zip(readings, firsts, strict=True)
        ]
        return Masked(kinds, kind_of)


def _hashes(skeletons: Skeletons, watched: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """For each line, a 64-bit hash of its watched variables; 0 if it has none."""
    lines = np.flatnonzero(watched)
    counts = np.diff(skeletons.firsts)[lines]
    line = np.repeat(lines, counts)
    place = np.arange(len(line)) - np.repeat(np.cumsum(counts) - counts, counts)
    chosen = watched[line] >> np.minimum(place, _LAST_BIT).astype(np.uint64) & 1 != 0
    line, place = line[chosen], place[chosen]
    variable = skeletons.firsts[line] + place
    starts = skeletons.starts[variable]
    lengths = skeletons.ends[variable] - starts
    lengths[lengths > MAX_CODE] = 0  # no code, whatever it is

    eights = np.ndarray(len(skeletons.data) - 7, "<u8", skeletons.data, strides=(1,))
    hashes = _mixed(place.astype(np.uint64) + 1)
    for offset in range(0, lengths.max(initial=0), 8):
        part = eights[starts + offset] & _LOW_BYTES[np.clip(lengths - offset, 0, 8)]
        hashes = _mixed(hashes ^ part)
    sums = np.zeros(len(watched), np.uint64)
    np.add.at(sums, line, hashes)
    return sums


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64."""
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)
