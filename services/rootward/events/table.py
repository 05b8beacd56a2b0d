"""Rows held as columns: packed arrays and one string dictionary, so numpy needs no loop."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count, repeat
from typing import Annotated, Any, ClassVar, NamedTuple, Self, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray


class Column(NamedTuple):
    dtype: str
    is_text: bool = False


Int64 = Annotated[NDArray[np.int64], Column("<i8")]
UInt64 = Annotated[NDArray[np.uint64], Column("<u8")]
UInt8 = Annotated[NDArray[np.uint8], Column("u1")]
Float64 = Annotated[NDArray[np.float64], Column("<f8")]
# Positions in the table's `strings`. Position 0 is always the empty string.
Text = Annotated[NDArray[np.uint32], Column("<u4", is_text=True)]


def _columns_of(table: type) -> dict[str, Column]:
    hints = get_type_hints(table, include_extras=True)
    return {
        name: hint.__metadata__[0] for name, hint in hints.items() if get_origin(hint) is Annotated
    }


columns_of: Callable[[type], dict[str, Column]] = cache(_columns_of)


def _numbering() -> defaultdict[str, int]:
    """Gives each string that is looked up the next position, without leaving C."""
    return defaultdict(count(1).__next__, {"": 0})


def _used(column: NDArray[np.uint32]) -> NDArray[np.intp]:
    return np.bincount(column).nonzero()[0]


def _encodable(strings: list[str]) -> list[str]:
    """JSON can spell half a surrogate pair, which UTF-8, and so Avro, cannot."""
    try:
        "".join(strings).encode()
    except UnicodeEncodeError:
        return [text.encode(errors="replace").decode() for text in strings]
    return strings


@dataclass(frozen=True, eq=False)
class Table:
    """Subclasses declare their columns, and `Row`: a named tuple with the same fields."""

    Row: ClassVar[Any]
    strings: list[str]

    @classmethod
    def from_columns(cls, size: int, **values: Any) -> Self:
        """Each value is a sequence of `size` items, or one item for all rows.

        Text columns take strings. A column that is left out is zero or empty.
        """
        columns = columns_of(cls)
        if unknown := values.keys() - columns.keys():
            raise TypeError(f"{cls.__name__} has no column {min(unknown)}")
        position = _numbering()
        arrays: dict[str, Any] = {}
        for name in dict.fromkeys([*values, *columns]):
            column = columns[name]
            value = values.get(name, "" if column.is_text else 0)
            if isinstance(value, str | int | float):
                item = position[str(value)] if column.is_text else value
                arrays[name] = np.full(size, item, column.dtype)
            elif column.is_text:
                arrays[name] = np.fromiter(map(position.__getitem__, value), column.dtype, size)
            else:
                arrays[name] = np.asarray(value, column.dtype)
        return cls(_encodable(list(position)), **arrays)

    @classmethod
    def of(cls, rows: Iterable[tuple[Any, ...]]) -> Self:
        """From `Row`s, or plain tuples with every field in that order."""
        rows = list(rows)
        if not rows:
            return cls.from_columns(0)
        by_name = dict(zip(cls.Row._fields, zip(*rows, strict=True), strict=True))
        return cls.from_columns(len(rows), **by_name)

    @classmethod
    def concat(cls, tables: Sequence[Self]) -> Self:
        """Equal strings get equal positions, so text columns can be compared as numbers."""
        if not tables:
            return cls.from_columns(0)
        position, sizes = _numbering(), [len(table.strings) for table in tables]
        strings = chain.from_iterable(table.strings for table in tables)
        move = np.fromiter(map(position.__getitem__, strings), "<u4", sum(sizes))
        first = np.repeat(np.cumsum(sizes) - sizes, list(map(len, tables)))
        arrays: dict[str, Any] = {}
        for name, column in columns_of(cls).items():
            array = np.concatenate([getattr(table, name) for table in tables])
            arrays[name] = move[first + array] if column.is_text else array
        return cls(list(position), **arrays)

    def with_columns(self, **values: Sequence[Any] | NDArray[Any]) -> Self:
        """The same rows, with these columns in place of theirs. Text columns take strings."""
        columns, position = columns_of(type(self)), _numbering()
        numbers = np.fromiter(map(position.__getitem__, self.strings), "<u4", len(self.strings))
        arrays: dict[str, Any] = {}
        for name, column in columns.items():
            if name not in values:
                kept = getattr(self, name)
                arrays[name] = numbers[kept] if column.is_text else kept
            elif column.is_text:
                numbered = map(position.__getitem__, values[name])
                arrays[name] = np.fromiter(numbered, "<u4", len(self))
            else:
                arrays[name] = np.asarray(values[name], column.dtype)
        return type(self)(_encodable(list(position)), **arrays)

    def pick(self, rows: NDArray[Any] | slice) -> Self:
        """The given rows, sharing this table's whole dictionary. Quicker than `take`."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = rows.nonzero()[0]  # or each column would search the mask again
        arrays = {name: getattr(self, name)[rows] for name in columns_of(type(self))}
        return type(self)(self.strings, **arrays)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """The given rows (positions, a mask or a slice), with only the strings they use."""
        columns, picked = columns_of(type(self)), self.pick(rows)
        arrays = {name: getattr(picked, name) for name in columns}
        texts = [name for name, column in columns.items() if column.is_text]
        positions = np.array([arrays[name] for name in texts], np.intp)
        used = np.zeros(len(self.strings), bool)
        used[0] = used[positions] = True
        kept = used.nonzero()[0]
        move = np.empty(len(used), "<u4")
        move[kept] = np.arange(len(kept))
        arrays.update(zip(texts, move[positions], strict=True))
        return type(self)(self.texts(kept), **arrays)

    def texts(self, column: NDArray[np.integer[Any]]) -> list[str]:
        return list(map(self.strings.__getitem__, column.tolist()))

    def distinct(self, column: NDArray[np.uint32]) -> list[str]:
        return self.texts(_used(column))

    def map_text(
        self, column: NDArray[np.uint32], function: Callable[[str], int]
    ) -> NDArray[np.int64]:
        """`function` of each row's text, called once for each distinct one."""
        return self.map_texts(column, lambda texts: map(function, texts))

    def map_texts(
        self, column: NDArray[np.uint32], function: Callable[[list[str]], Iterable[int]]
    ) -> NDArray[np.int64]:
        """The same, for a `function` that takes all the distinct texts at once."""
        used = _used(column)
        results = np.empty(len(self.strings), np.int64)
        results[used] = np.fromiter(function(self.texts(used)), np.int64, len(used))
        return results.take(column)

    def rows(self) -> Iterator[Any]:
        columns = columns_of(type(self))
        lists = [
            self.texts(array) if columns[name].is_text else array.tolist()
            for name in self.Row._fields
            for array in [getattr(self, name)]
        ]
        return map(tuple.__new__, repeat(self.Row), zip(*lists, strict=True))

    def check(self) -> None:
        """Raises ValueError unless the columns fit each other and the dictionary."""
        if self.strings[:1] != [""]:
            raise ValueError("the string dictionary must begin with the empty string")
        size, texts = len(self), {}
        for name, column in columns_of(type(self)).items():
            array = getattr(self, name)
            if len(array) != size:
                raise ValueError(f"column {name} has {len(array)} rows, not {size}")
            if column.is_text:
                texts[name] = array
        if size and np.concatenate(list(texts.values())).max() >= len(self.strings):
            name = max(texts, key=lambda name: texts[name].max())
            raise ValueError(f"column {name} points outside the string dictionary")

    def __len__(self) -> int:
        return len(getattr(self, next(iter(columns_of(type(self))))))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table) or type(other) is not type(self):
            return NotImplemented
        return list(self.rows()) == list(other.rows())
