"""Seeded ways to damage a sample."""

import json
import re

from tests.support.wire import AWKWARD, places

_PIECE = re.compile(r"\w+|\s+|.", re.DOTALL)
_TOKENS = [
    *"\"',;:|\t\n\r\0 -+.{}[]()<>=/\\#&*!%$@\ufeff\xa0\x1b²٣\N{KELVIN SIGN}\N{IDEOGRAPHIC SPACE}",
    *["", "nan", "inf", "1e999", "1e308", "-1", "0", "9" * 18, "9" * 19, "9" * 400, "9" * 5000],
    *["0001-01-01T00:00:00+23:59", "9999-12-31 23:59:59-23:59", "01/02/24", "1,234", "5ms"],
    *["2199-12-31T23:59:99Z", "1970-01-01 00:00:00", "Feb 29", "null", "true", "[]", "{}"],
    *["time", "value", "\\ud800", "\\u0000", "\n  ", "\n\n", "\n- ", "!!set ", "!!binary ", "? "],
]


def damaged(sample, chance):
    """Text stays text, and bytes stay bytes. A JSON document becomes text."""
    if isinstance(sample, bytes):
        return _flipped(sample, chance)
    if isinstance(sample, str):
        return _edited(sample, chance)
    if chance.random() < 0.2:
        return _edited(json.dumps(sample, indent=chance.choice([None, 1])), chance)
    return json.dumps(_regrafted(sample, chance))


def _flipped(sample, chance):
    data = bytearray(sample)
    for _ in range(chance.randint(0, 3)):
        data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
    return bytes(data[: chance.randrange(4 * len(data))])


def _edited(sample, chance):
    parts = _PIECE.findall(sample) if chance.random() < 0.8 else sample.splitlines(keepends=True)
    for _ in range(chance.randint(1, 4)):
        at, token = chance.randrange(len(parts)), chance.choice(_TOKENS)
        edits = [token, token, parts[at] + token, chance.choice(parts), parts[at] * 3, ""]
        if chance.random() < 0.15:  # a layout is learned from what most lines have
            new = chance.choice(edits)
            parts = [new if part == parts[at] else part for part in parts]
        else:
            parts[at] = chance.choice(edits)
    return "".join(parts[: chance.randrange(10 * len(parts))])


def _regrafted(document, chance):
    holder = [json.loads(json.dumps(document))]
    for _ in range(chance.randint(1, 3)):
        (parent, key), (donor, part) = chance.choices(list(places(holder)), k=2)
        others = [json.loads(json.dumps(donor[part])), [], {}, [None], [parent[key]]]
        parent[key] = chance.choice(chance.choice([AWKWARD, _TOKENS, others]))
    return holder[0]


def stretched(sample, chance, characters):
    """With a long run of one thing, on which a parser that backtracks or copies takes for ever."""
    parts = _PIECE.findall(sample if isinstance(sample, str) else json.dumps(sample))
    at = chance.randrange(len(parts))
    near = "".join(parts[at : at + chance.choice([1, 1, 2, 3, 8, 40])])
    unit = chance.choice([near, near, near, " ", "\n", "1", "a", chance.choice(_TOKENS) or "-"])
    parts[at] = unit * (characters // len(unit)) + chance.choice([parts[at], "!", ""])
    return "".join(parts)
