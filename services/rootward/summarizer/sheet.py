"""Counts rows that agree in service, subject and so on, and collects the result as tallies."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.groups import Groups, Rows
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

    def __init__(self, first_texts: Iterable[str]) -> None:
        self._texts = list(dict.fromkeys(["", *first_texts]))
        self._position = {text: word for word, text in enumerate(self._texts)}
        self._parts: list[dict[str, NDArray[Any]]] = []

    def word(self, text: str) -> int:
        if (word := self._position.get(text)) is None:
            word = self._position[text] = len(self._texts)
            self._texts.append(text)
        return word

    def where(self, words: Words, holds: Callable[[str], bool]) -> Rows:
        """The rows of whose text it holds. It is asked once for each distinct one."""
        is_wanted = np.zeros(len(self._texts), bool)
        used = np.bincount(words).nonzero()[0]
        is_wanted[used] = [holds(self._texts[word]) for word in used.tolist()]
        return np.flatnonzero(is_wanted[words])

    def words(self, table: Table, column: Words, rewrite: Callable[[str], str] = str) -> Words:
        words = table.map_texts(column, lambda texts: map(self.word, map(rewrite, texts)))
        return words.astype(np.uint32)

    def joined(self, first: Words, second: Words) -> Words:
        """For each row, the two texts with a space between."""
        texts, size = self._texts, len(self._texts)
        keys, inverse = np.unique(first.astype(np.int64) * size + second, return_inverse=True)
        words = [self.word(f"{texts[key // size]} {texts[key % size]}") for key in keys.tolist()]
        return np.array(words, np.uint32)[inverse]

    def count(self, measure: Measure, ledger: Ledger, rows: Rows, **columns: NDArray[Any]) -> None:
        """`columns` (subject, bucket and so on) have a value for each of `rows`."""
        due = ledger.due[rows]
        rows = rows[due]
        if not len(rows):
            return
        columns = {name: column[due] for name, column in columns.items()}
        columns |= {"window_ns": ledger.window_ns[rows], "service": ledger.service[rows]}
        groups = Groups(*columns.values())
        self._parts.append(
            {name: column[groups.one_of_each] for name, column in columns.items()}
            | {
                "measure": np.full(len(groups.one_of_each), measure),
                "number": groups.sizes(),
                "example": groups.least_but_zero(ledger.trace[rows]),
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
