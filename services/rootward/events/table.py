"""Rows held as columns: packed arrays and one string dictionary, so numpy needs no loop."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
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
        texts = (value for name, value in values.items() if columns[name].is_text)
        distinct = dict.fromkeys(chain([""], *([t] if isinstance(t, str) else t for t in texts)))
        position = dict(zip(distinct, range(len(distinct)), strict=True))
        arrays: dict[str, Any] = {}
        for name, column in columns.items():
            value = values.get(name, "" if column.is_text else 0)
            if isinstance(value, str | int | float):
                item = position[value] if column.is_text else value
                arrays[name] = np.full(size, item, column.dtype)
            elif column.is_text:
                arrays[name] = np.fromiter(map(position.__getitem__, value), column.dtype, size)
            else:
                arrays[name] = np.asarray(value, column.dtype)
        return cls(_encodable(list(distinct)), **arrays)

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
        distinct = dict.fromkeys(chain.from_iterable(table.strings for table in tables))
        position = dict(zip(distinct, range(len(distinct)), strict=True))
        moves = [np.fromiter(map(position.__getitem__, t.strings), "<u4") for t in tables]
        arrays: dict[str, Any] = {
            name: np.concatenate(
                [
                    move[getattr(table, name)] if column.is_text else getattr(table, name)
                    for table, move in zip(tables, moves, strict=True)
                ]
            )
            for name, column in columns_of(cls).items()
        }
        return cls(list(distinct), **arrays)

    def pick(self, rows: NDArray[Any] | slice) -> Self:
        """The given rows, sharing this table's whole dictionary. Quicker than `take`."""
        arrays = {name: getattr(self, name)[rows] for name in columns_of(type(self))}
        return type(self)(self.strings, **arrays)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """The given rows (positions, a mask or a slice), with only the strings they use."""
        columns = columns_of(type(self))
        arrays = {name: getattr(self, name)[rows] for name in columns}
        texts = [name for name, column in columns.items() if column.is_text]
        used = np.zeros(len(self.strings), bool)
        used[0] = True
        for name in texts:
            used[arrays[name]] = True
        move = (np.cumsum(used) - 1).astype("<u4")
        arrays.update({name: move[arrays[name]] for name in texts})
        return type(self)([self.strings[at] for at in np.flatnonzero(used).tolist()], **arrays)

    def texts(self, column: NDArray[np.uint32]) -> list[str]:
        return list(map(self.strings.__getitem__, column.tolist()))

    def distinct(self, column: NDArray[np.uint32]) -> list[str]:
        return self.texts(np.flatnonzero(np.bincount(column)).astype(np.uint32))

    def map_text(
        self, column: NDArray[np.uint32], function: Callable[[str], int]
    ) -> NDArray[np.int64]:
        """`function` of each row's text, called once for each distinct one."""
        used = np.bincount(column) > 0
        results = np.zeros(len(used), np.int64)
        results[used] = np.fromiter(map(function, self.distinct(column)), np.int64)
        return results[column]

    def rows(self) -> Iterator[Any]:
        columns = columns_of(type(self))
        lists = [
            self.texts(array) if columns[name].is_text else array.tolist()
            for name in self.Row._fields
            for array in [getattr(self, name)]
        ]
        return map(self.Row._make, zip(*lists, strict=True))

    def check(self) -> None:
        """Raises ValueError unless the columns fit each other and the dictionary."""
        if self.strings[:1] != [""]:
            raise ValueError("the string dictionary must begin with the empty string")
        for name, column in columns_of(type(self)).items():
            array = getattr(self, name)
            if len(array) != len(self):
                raise ValueError(f"column {name} has {len(array)} rows, not {len(self)}")
            if column.is_text and len(array) and array.max() >= len(self.strings):
                raise ValueError(f"column {name} points outside the string dictionary")

    def __len__(self) -> int:
        return len(getattr(self, next(iter(columns_of(type(self))))))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table) or type(other) is not type(self):
            return NotImplemented
        return list(self.rows()) == list(other.rows())
