"""Any value of any event or state comes back from the codec, and damage to it is only refused."""

import dataclasses
import random
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Union, get_args, get_origin, get_type_hints

import numpy as np
import pytest

from rootward.events.codec import Decoder, Undecodable, encode, frame, unframe
from rootward.events.table import Table, columns_of
from rootward.runtime.catalogue import RECORDS
from rootward.times import LATEST
from tests.fuzz.damage import damaged

VALUES = {
    NoneType: [None],
    bool: [False, True],
    int: [0, 1, -1, 64, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)],
    float: [0.0, 0.1, -1.0, 5e-324, 1e308, float("inf")],
    str: ["", "0", "null", "\0\n", "café 连接 \U0001f600", "a" * 200],
    bytes: [b"", b"\xc3\x01\0\xff"],
}

each_record = pytest.mark.parametrize("kind", RECORDS, ids=lambda kind: kind.__name__)


def any_value(hint, chance, depth=0):
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any_value(chance.choice(arguments), chance, depth)
    if origin in (list, dict):
        size = chance.randrange(3 if depth < 3 else 2)
        items = [any_value(arguments[-1], chance, depth + 1) for _ in range(size)]
        return items if origin is list else {chance.choice(VALUES[str]): one for one in items}
    if hint in VALUES or issubclass(hint, Enum):
        return chance.choice(VALUES.get(hint) or list(hint))
    if issubclass(hint, Table):
        return any_table(hint, chance)
    hints = get_type_hints(hint)
    names = (field.name for field in dataclasses.fields(hint))
    return hint(**{name: any_value(hints[name], chance, depth) for name in names})


def any_table(kind, chance):
    def cells(column):
        if column.is_text or column.dtype == "<f8":
            return VALUES[str if column.is_text else float]
        return [0, 1, LATEST if column.dtype == "<i8" else np.iinfo(column.dtype).max]

    size = chance.randrange(4)
    columns = {name: chance.choices(cells(one), k=size) for name, one in columns_of(kind).items()}
    return kind.from_columns(size, **columns)


@each_record
def test_any_value_comes_back(kind):
    chance, decoder = random.Random(kind.__name__), Decoder(RECORDS)
    records = [any_value(kind, chance) for _ in range(12)]
    body = frame(map(encode, records))
    again = [decoder.decode(payload) for payload in unframe(body)]
    assert again == records
    assert frame(map(encode, again)) == body  # as 1 == 1.0 == True


@each_record
def test_damage_is_refused_or_gives_a_whole_record(kind):
    chance, decoder = random.Random(kind.__name__), Decoder([kind])
    payload = encode(any_value(kind, chance))
    with pytest.raises(Undecodable):
        decoder.decode(payload[:-1])
    for _ in range(30):
        with suppress(Undecodable):
            assert encode(decoder.decode(damaged(payload, chance)))
