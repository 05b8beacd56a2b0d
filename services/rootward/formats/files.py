"""From paths to telemetry, alerts and cluster state, with a report on each file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

from rootward.errors import BadInput, TooLarge
from rootward.events.alerts import Alert
from rootward.formats import archives
from rootward.formats.cluster.reader import read_cluster
from rootward.formats.cluster.sighting import Sighting
from rootward.formats.decoded import Rejection
from rootward.formats.json_files import read_json
from rootward.formats.logs.quoted_lines import read_quoted_log
from rootward.formats.logs.table import read_log
from rootward.formats.reading import Content, Reading
from rootward.formats.tables.reader import read_table
from rootward.formats.text import TextFile

MAX_PROBLEMS = 5

# Tried in order. Each answers None for another's file, and raises BadInput for a near miss,
# which is reported if no later one takes the file.
READERS: list[Callable[[TextFile, tzinfo], Reading | None]] = [
    read_cluster,
    read_json,
    read_quoted_log,
    read_table,
    read_log,
]
EXPECTED = (
    "OTLP, Jaeger, Zipkin or alert JSON, a log, Kubernetes objects or their description, "
    "or a CSV table of spans, logs or metrics with a header row"
)


@dataclass
class FileReport:
    name: str
    read_as: str = ""  # such as "CSV spans"; empty if the file was not understood
    rows: int = 0  # spans, log records, metric points, alerts and Kubernetes objects
    objects: int = 0  # the last of those
    bad_rows: int = 0
    problems: list[Rejection] = field(default_factory=list)  # of the first few bad rows
    notes: tuple[str, ...] = ()  # what had to be assumed
    failure: str = ""  # why it was not understood, or not read to its end


def read_files(
    paths: Iterable[Path],
    zone: tzinfo,
    keep: Callable[[Content], None],
    on_file: Callable[[str], None] | None = None,
) -> Iterator[FileReport]:
    """Hands everything readable to `keep`, a chunk at a time, in the order of the files.

    Raises BadInput for a path that does not exist. Trouble with a file goes into its report.
    """
    for member in archives.members(paths):
        report = FileReport(_printable(member.name))
        if isinstance(member, archives.Unreadable):
            report.failure = _printable(member.reason)
        else:
            if on_file:
                on_file(report.name)
            try:
                with closing(TextFile(report.name, member.data)) as file:
                    _read(_recognise(file, zone), keep, report)
            except BadInput as error:
                report.failure = str(error)
            except OSError as error:
                report.failure = f"cannot be read: {error.strerror or error}"
            report.failure = _printable(member.damage or report.failure)
        yield report


def _recognise(file: TextFile, zone: tzinfo) -> Reading:
    if not file.head.strip():
        raise BadInput(f"is empty; expected {EXPECTED}")
    if file.is_binary:
        raise BadInput(f"is not text, nor gzip, xz, bzip2, tar or zip; expected {EXPECTED}")
    near_miss = None
    for reader in READERS:
        try:
            if reading := reader(file, zone):
                return reading
        except TooLarge:
            raise
        except BadInput as error:
            near_miss = near_miss or error
    raise near_miss or BadInput(f"is not understood; expected {EXPECTED}")


def _read(reading: Reading, keep: Callable[[Content], None], report: FileReport) -> None:
    report.read_as, report.notes = reading.read_as, tuple(reading.notes)
    for piece in reading.pieces:
        if isinstance(piece, Rejection):
            report.bad_rows += 1
            if len(report.problems) < MAX_PROBLEMS:
                report.problems.append(Rejection(piece.where, _printable(piece.reason)))
        else:
            report.rows += 1 if isinstance(piece, Alert) else len(piece)
            report.objects += len(piece) if isinstance(piece, Sighting) else 0
            keep(piece)
    report.notes = tuple(reading.notes)


def _printable(text: str) -> str:
    """Names may hold terminal escapes, or bytes that are no text at all."""
    return "".join(char if char.isprintable() else "?" for char in text)
