"""`rootward compress`: what matters in a log file or a table of metrics, one finding a line."""

import os
from argparse import Namespace
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from io import BytesIO

import numpy as np

from rootward.analysis.compression.digest import check_budget, digest_of
from rootward.analysis.compression.ledger import Ledger
from rootward.analysis.compression.marking import Entry
from rootward.analysis.compression.metrics import Course, series_name
from rootward.analysis.compression.windows import compress_logs
from rootward.cli.text import notice, one_line, printable
from rootward.errors import BadInput
from rootward.events.telemetry import Metrics
from rootward.formats.decoded import Rejection
from rootward.formats.logs import open_log, read_records
from rootward.formats.reading import Piece
from rootward.formats.tables.reader import read_table
from rootward.formats.text import TextFile
from rootward.formats.timestamps import zone_named
from rootward.settings.load import load


def run(options: Namespace) -> None:
    check_budget(options.max_tokens)
    settings = load(os.environ)
    zone = zone_named(settings.timezone)
    with open_log(options.file) as file:
        if pieces := _metrics_table(file, zone):
            ledger = _compress_metrics(pieces, settings.compressor.max_patterns)
        else:
            ledger = compress_logs(_entries(file, zone), settings.compressor)
        # Before leaving, which raises for a damaged archive: what was read is still worth having.
        result = digest_of(ledger.findings.values(), options.max_tokens, ledger.left_out)
        print(printable(result.text))
    if ledger.left_out.findings:
        notice("Not every finding fitted in memory. To keep more, raise compressor.max_patterns.")


def _entries(file: TextFile, zone: tzinfo) -> Iterator[Entry]:
    name = file.name
    for one in read_records(file, zone):
        where = one.time_ns or 0, name, one.line, one.service
        yield Entry(one.body, one.level, *where, one.component, one.host or one.pod)


def _metrics_table(file: TextFile, zone: tzinfo) -> Iterator[Piece] | None:
    """Judged by a copy of the file's start, since standard input cannot be read twice."""
    head = file.head.rpartition("\n")[0] or file.head
    try:
        sample = read_table(TextFile(file.name, BytesIO(head.encode(errors="replace"))), zone)
        if sample is None or not isinstance(next(sample.pieces, None), Metrics):
            return None
    except BadInput:
        return None  # a log line with commas in it may look like a table's header
    reading = read_table(file, zone)
    for note in reading.notes if reading else ():
        notice(note)
    return reading.pieces if reading else None


def _compress_metrics(pieces: Iterable[Piece], limit: int) -> Ledger:
    courses: dict[tuple[str, str], Course] = {}
    bad_rows = 0
    for piece in pieces:
        if isinstance(piece, Rejection):
            if not bad_rows:
                notice(f"skipped {piece.where}: {one_line(piece.reason)}")
            bad_rows += 1
        elif isinstance(piece, Metrics):
            for point in piece.pick(np.argsort(piece.time_ns, kind="stable")).rows():
                key = point.service, series_name(point)
                if key not in courses:
                    if len(courses) == limit:
                        raise BadInput(
                            f"the table has more than {limit:,} series; "
                            "raise compressor.max_patterns"
                        )
                    courses[key] = Course(*key)
                courses[key].add(point)
    if bad_rows > 1:
        notice(f"skipped {bad_rows:,} bad rows in all")
    findings = filter(None, (course.report() for course in courses.values()))
    return Ledger(limit, {finding.id: finding for finding in findings})
