"""Raw log files, in whatever format they turn out to have."""

import re
from collections.abc import Iterator
from datetime import UTC, tzinfo

from rootward.formats.log_text import level_in
from rootward.formats.logs.opening import open_log
from rootward.formats.logs.record import Record
from rootward.formats.text import TextFile

__all__ = ["Record", "open_log", "read_records"]

_HEADER = re.compile(r".{0,160}?\d\d:\d\d:\d\d\S* (?:.{0,120}?(?:: | - ))?|")


def read_records(file: TextFile, zone: tzinfo = UTC) -> Iterator[Record]:
    for number, line in enumerate(file.from_start(), 1):
        match = _HEADER.match(line)
        header = match[0] if match else ""
        yield Record(
            number, 1, None, level_in(line), "", "", header, line[len(header) :].rstrip("\n")
        )
