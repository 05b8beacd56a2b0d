"""Derives a dataclass's Avro schema, and converts its values to and from Avro's data model."""

import dataclasses
import inspect
from collections.abc import Callable
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from rootward.events.table import Table, columns_of

NAMESPACE = "rootward"
_PRIMITIVES: dict[Any, str] = {
    NoneType: "null",
    bool: "boolean",
    int: "long",
    float: "double",
    str: "string",
    bytes: "bytes",
}


def _fields(record: Any) -> list[tuple[dataclasses.Field[Any], Any]]:
    hints = get_type_hints(record, include_extras=True)
    return [(field, hints[field.name]) for field in dataclasses.fields(record)]


def schema_of(hint: Any, defined: set[type] | None = None) -> Any:
    """`defined` holds the named types already spelled out, which Avro allows only once."""
    defined = set() if defined is None else defined
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return {"type": "bytes", "packed": arguments[1].dtype}
    if origin in (Union, UnionType):
        null_first = sorted(arguments, key=lambda member: member is not NoneType)
        return [schema_of(member, defined) for member in null_first]
    if origin is list:
        return {"type": "array", "items": schema_of(arguments[0], defined)}
    if origin is dict:
        return {"type": "map", "values": schema_of(arguments[1], defined)}
    if hint in _PRIMITIVES:
        return _PRIMITIVES[hint]
    name = f"{NAMESPACE}.{hint.__name__}"
    if hint in defined:
        return name
    defined.add(hint)
    if issubclass(hint, Enum):
        # With a default, an old reader survives a symbol that was added later.
        symbols = [member.value for member in hint]
        return {"type": "enum", "name": name, "symbols": symbols, "default": symbols[0]}
    fields = [
        {"name": field.name, "type": schema_of(of, defined), **_default(field, of)}
        for field, of in _fields(hint)
    ]
    doc = " ".join(inspect.cleandoc(hint.__doc__).split())
    return {"type": "record", "name": name, "doc": doc, "fields": fields}


def _default(field: dataclasses.Field[Any], hint: Any) -> dict[str, Any]:
    if get_origin(hint) is Annotated:
        return {"default": ""}  # a column that an older writer lacked reads as zeros
    if field.default_factory is not dataclasses.MISSING:
        return {"default": converter(hint).to_avro(field.default_factory())}
    if field.default is not dataclasses.MISSING:
        return {"default": converter(hint).to_avro(field.default)}
    return {}


class Converter(NamedTuple):
    to_avro: Callable[[Any], Any]
    from_avro: Callable[[Any], Any]


_UNCHANGED = Converter(lambda value: value, lambda value: value)


@cache
def converter(hint: Any) -> Converter:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return _union(arguments)
    if origin in (list, dict):
        return _collection(origin, converter(arguments[-1]))
    if hint in _PRIMITIVES:
        return _UNCHANGED
    if issubclass(hint, Enum):
        return Converter(lambda member: member.value, hint)
    return _table(hint) if issubclass(hint, Table) else _record(hint)


def _collection(kind: Any, item: Converter) -> Converter:
    if item is _UNCHANGED:
        return _UNCHANGED
    if kind is list:
        return Converter(
            lambda items: list(map(item.to_avro, items)),
            lambda items: list(map(item.from_avro, items)),
        )
    return Converter(
        lambda items: {key: item.to_avro(value) for key, value in items.items()},
        lambda items: {key: item.from_avro(value) for key, value in items.items()},
    )


def _union(members: tuple[Any, ...]) -> Converter:
    """fastavro spells a union's named member as the pair (name, value)."""
    named = {f"{NAMESPACE}.{one.__name__}": one for one in members if one not in _PRIMITIVES}
    if not named:
        return _UNCHANGED

    def to_avro(value: Any) -> Any:
        if type(value) in _PRIMITIVES:
            return value
        name = f"{NAMESPACE}.{type(value).__name__}"
        member = converter(named[name]).to_avro(value)
        return member if isinstance(value, list) else (name, member)  # an array has no name

    def from_avro(value: Any) -> Any:
        if isinstance(value, tuple):
            return converter(named[value[0]]).from_avro(value[1])
        if isinstance(value, list):
            return converter(named[f"{NAMESPACE}.list"]).from_avro(value)
        return value

    return Converter(to_avro, from_avro)


def _record(record: Any) -> Converter:
    fields = {field.name: converter(hint) for field, hint in _fields(record)}
    changed = [(name, *field) for name, field in fields.items() if field is not _UNCHANGED]

    def to_avro(value: Any) -> dict[str, Any]:
        datum = {name: getattr(value, name) for name in fields}
        for name, convert, _ in changed:
            datum[name] = convert(datum[name])
        return datum

    def from_avro(datum: dict[str, Any]) -> Any:
        values = {name: datum[name] for name in fields}
        for name, _, convert in changed:
            values[name] = convert(values[name])
        return record(**values)

    return Converter(to_avro, from_avro)


def _table(kind: type[Table]) -> Converter:
    dtypes = {name: np.dtype(column.dtype) for name, column in columns_of(kind).items()}

    def to_avro(table: Table) -> dict[str, Any]:
        packed = {n: np.asarray(getattr(table, n), dtype).tobytes() for n, dtype in dtypes.items()}
        return {"strings": table.strings, **packed}

    def from_avro(datum: dict[str, Any]) -> Table:
        arrays: dict[str, Any] = {
            name: np.frombuffer(packed, dtype)
            for name, dtype in dtypes.items()
            if (packed := datum[name])
        }
        if len(arrays) < len(dtypes):
            size = max(map(len, arrays.values()), default=0)
            arrays = {name: np.zeros(size, dtype) for name, dtype in dtypes.items()} | arrays
        table = kind(datum["strings"], **arrays)
        table.check()
        return table

    return Converter(to_avro, from_avro)
