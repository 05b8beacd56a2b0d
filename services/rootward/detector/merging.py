"""Adds up the tallies that differ only in which partition counted them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rootward.analysis.groups import Groups
from rootward.events.windows import Tallies, Tally

_KEY = [name for name in Tally._fields if name not in ("number", "example")]


def merged(tables: Sequence[Tallies]) -> Tallies:
    """Windows are built row by row, and should cost no more with more partitions."""
    table = Tallies.concat(tables)
    if len(tables) < 2 or not len(table):
        return table
    groups = Groups(*(getattr(table, name) for name in _KEY))
    by_text = np.array(sorted(range(len(table.strings)), key=table.strings.__getitem__), np.uint32)
    place = by_text.argsort().astype(np.uint32)
    example = by_text[groups.least_but_zero(place[table.example])]
    return replace(
        table.pick(groups.one_of_each), number=groups.sums(table.number), example=example
    )
