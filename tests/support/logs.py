"""Reads a raw log made by a test."""

from datetime import UTC, datetime
from io import BytesIO

from rootward.formats.logs import read_records
from rootward.formats.text import TextFile
from rootward.times import from_datetime, iso

NOW = from_datetime(datetime(2024, 6, 1, tzinfo=UTC))


def records(content, zone=UTC):
    """Of text, bytes or a list of lines, as they would be read on 1 June 2024."""
    if isinstance(content, list):
        content = "".join(f"{line}\n" for line in content)
    data = content.encode() if isinstance(content, str) else content
    return list(read_records(TextFile("cart.log", BytesIO(data)), zone, now_ns=NOW))


def times(content, zone=UTC):
    return [iso(record.time_ns) for record in records(content, zone)]


def bodies(content):
    return [record.body for record in records(content)]
