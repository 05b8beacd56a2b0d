"""`kubectl cluster-info dump`, in which lists of objects alternate with the containers' logs."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import tzinfo
from functools import partial
from io import StringIO
from tempfile import SpooledTemporaryFile
from typing import IO

from rootward.events.telemetry import Logs
from rootward.formats.cluster.documents import sightings
from rootward.formats.cluster.pasted import is_tool_message
from rootward.formats.logs.origin import Origin
from rootward.formats.logs.table import read_known_log
from rootward.formats.names import workload_of
from rootward.formats.reading import Piece
from rootward.formats.text import MAX_WHOLE_CHARACTERS, TextFile, too_large

START = "==== START logs for container "
_HEADING = re.compile(rf"{START}(\S+) of pod ([^/\s]+)/(\S+) ====")
_END = "==== END logs for container "
_LAST_WORDS = "Cluster info dumped to "
_BYTES_IN_MEMORY = 2**24


def pieces(file: TextFile, zone: tzinfo, notes: list[str]) -> Iterator[Piece]:
    """Also of a file that has only objects, or only logs."""
    lines = enumerate(_lines(file.from_start()), 1)
    held, first = StringIO(), 0
    for number, line in lines:
        if heading := _HEADING.match(line):
            yield from sightings(held.getvalue(), first)
            held = StringIO()
            container, namespace, pod = heading.groups()
            origin = Origin(workload_of(pod), pod, namespace)
            with SpooledTemporaryFile(_BYTES_IN_MEMORY) as log:
                _copy_section(lines, log)
                yield from _log(f"{file.name}/{pod}.{container}", log, origin, zone, notes)
        elif not line.startswith(_LAST_WORDS):
            first = first if held.tell() else number
            if held.tell() + len(line) > MAX_WHOLE_CHARACTERS:
                raise too_large()
            held.write(line)
    yield from sightings(held.getvalue(), first)


def _lines(text: IO[str]) -> Iterator[str]:
    """A line past the limit comes in parts, of which the first is past it too."""
    return iter(partial(text.readline, MAX_WHOLE_CHARACTERS + 1), "")


def _copy_section(lines: Iterator[tuple[int, str]], log: IO[bytes]) -> None:
    for _, line in lines:
        text, end, _ = line.partition(_END)  # a log may lack its last line break
        if not is_tool_message(text):
            log.write(text.encode(errors="replace"))
        if end:
            break
    log.seek(0)


def _log(
    name: str, data: IO[bytes], origin: Origin, zone: tzinfo, notes: list[str]
) -> Iterator[Logs]:
    with closing(TextFile(name, data)) as file:
        tables, assumed = read_known_log(file, zone, origin)
        yield from tables
        notes += (note for note in assumed if note not in notes)
