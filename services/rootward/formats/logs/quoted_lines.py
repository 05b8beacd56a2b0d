"""A log that passed through a script or an API as JSON: an array of lines, or one long string."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import tzinfo
from io import BytesIO

from rootward.formats.logs.table import read_log
from rootward.formats.reading import Piece, Reading
from rootward.formats.text import TextFile

MAX_CHARACTERS = 2**26
_BEGINNING = re.compile(r'\s*+(?:\[\s*+)?"')


def read_quoted_log(file: TextFile, zone: tzinfo) -> Reading | None:
    if not _BEGINNING.match(file.head):
        return None
    try:
        value = json.loads(file.from_start().read(MAX_CHARACTERS))
    except (ValueError, RecursionError):
        return None
    lines = value if isinstance(value, list) else [value]
    if not all(isinstance(line, str) for line in lines):
        return None
    text = "".join(line.removesuffix("\n") + "\n" for line in lines)
    plain = TextFile(file.name, BytesIO(text.encode(errors="replace")))
    if not (reading := read_log(plain, zone)):
        plain.close()
        return None
    return reading._replace(pieces=_then_closed(reading.pieces, plain))


def _then_closed(pieces: Iterator[Piece], file: TextFile) -> Iterator[Piece]:
    with closing(file):
        yield from pieces
