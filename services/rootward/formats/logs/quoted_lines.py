"""A log that a script or an API gave as JSON: an array of lines or records, or one string."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import tzinfo
from io import BytesIO

from rootward.errors import TooLarge
from rootward.formats.logs.structured import has_message
from rootward.formats.logs.table import read_log
from rootward.formats.reading import Piece, Reading
from rootward.formats.text import TextFile

MAX_CHARACTERS = 2**26
# A table's first cell may be quoted too, but more follows it.
_BEGINNING = re.compile(r'\s*+(?:\[\s*+["{]|"(?:[^"\\\n]++|\\.)*+(?:"\s*+|\\?)\Z)')


def read_quoted_log(file: TextFile, zone: tzinfo) -> Reading | None:
    if not _BEGINNING.match(file.head):
        return None
    if not (lines := _lines(file)):
        return None
    text = "".join(line.removesuffix("\n") + "\n" for line in lines)
    plain = TextFile(file.name, BytesIO(text.encode(errors="replace")))
    if not (reading := read_log(plain, zone)):
        plain.close()
        return None
    return reading._replace(pieces=_then_closed(reading.pieces, plain))


def _lines(file: TextFile) -> list[str]:
    whole = file.from_start().read(MAX_CHARACTERS + 1)
    if len(whole) > MAX_CHARACTERS and _is_one_value(file.head):
        raise TooLarge(
            f"is one JSON array or string of more than {MAX_CHARACTERS // 2**20} MiB; "
            "if it is a log, write a line for each record, as `jq -cr '.[]? // .'` does"
        )
    try:
        value = json.loads(whole)
        records = value if isinstance(value, list) else [value]
        if all(isinstance(one, dict) for one in records) and any(map(has_message, records)):
            return [json.dumps(one, ensure_ascii=False) for one in records]
    except (ValueError, RecursionError):
        return []
    return records if all(isinstance(one, str) for one in records) else []


def _is_one_value(head: str) -> bool:
    """Whether the first value outlasts the first line of a log, which may begin with "[" too."""
    first, _, rest = head.lstrip().partition("\n")
    return not rest or first.rstrip().endswith(("[", "{", ","))


def _then_closed(pieces: Iterator[Piece], file: TextFile) -> Iterator[Piece]:
    with closing(file):
        yield from pieces
