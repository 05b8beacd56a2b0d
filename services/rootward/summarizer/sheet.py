"""Counts rows that agree in service, subject and so on, and collects the result as tallies."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.traces import Rows, mix, run_starts
from rootward.events.table import Table, columns_of
from rootward.events.windows import Measure, Tallies

Words = NDArray[np.uint32]


class Ledger(NamedTuple):
    """For each row of a table: where it is booked, and whether it is booked now."""

    due: NDArray[np.bool_]
    window_ns: NDArray[np.int64]
    service: Words
    trace: Words


class Sheet:
    """Its words are positions in one dictionary, whichever table their text came from."""

    def __init__(self) -> None:
        self._position = {"": 0}
        self._texts = [""]
        self._parts: list[dict[str, NDArray[Any]]] = []

    def word(self, text: str) -> int:
        if (word := self._position.get(text)) is None:
            word = self._position[text] = len(self._texts)
            self._texts.append(text)
        return word

    def text(self, word: int) -> str:
        return self._texts[word]

    def words(self, table: Table, column: Words, rewrite: Callable[[str], str] = str) -> Words:
        return table.map_text(column, lambda text: self.word(rewrite(text))).astype(np.uint32)

    def joined(self, first: Words, second: Words) -> Words:
        """For each row, the two texts with a space between."""
        texts = self._texts
        _, rows, inverse = np.unique(mix(first, second), return_index=True, return_inverse=True)
        pairs = zip(first[rows].tolist(), second[rows].tolist(), strict=True)
        return np.array([self.word(f"{texts[a]} {texts[b]}") for a, b in pairs], np.uint32)[inverse]

    def count(self, measure: Measure, ledger: Ledger, rows: Rows, **columns: NDArray[Any]) -> None:
        """`columns` (subject, bucket and so on) have a value for each of `rows`."""
        due = ledger.due[rows]
        rows = rows[due]
        if not len(rows):
            return
        columns = {name: column[due] for name, column in columns.items()}
        columns |= {"window_ns": ledger.window_ns[rows], "service": ledger.service[rows]}
        keys = mix(*columns.values())
        order = np.argsort(keys)
        starts = np.flatnonzero(run_starts(keys[order]))
        # Subtracting one wraps the empty trace id round to the top, so a real one is preferred.
        example = np.minimum.reduceat(ledger.trace[rows[order]] - np.uint32(1), starts)
        self._parts.append(
            {name: column[order[starts]] for name, column in columns.items()}
            | {
                "measure": np.full(len(starts), measure),
                "number": np.diff(starts, append=len(keys)),
                "example": example + np.uint32(1),
            }
        )

    def tallies(self) -> Tallies:
        if not self._parts:
            return Tallies.of([])
        arrays: dict[str, Any] = {
            name: np.concatenate(
                [part.get(name, np.zeros(len(part["number"]), int)) for part in self._parts]
            ).astype(column.dtype)
            for name, column in columns_of(Tallies).items()
        }
        return Tallies(self._texts, **arrays).take(slice(None))
