"""Writes the file of `analyze --html`."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from rootward.analysis.compression.marking import Entry, mark
from rootward.analysis.masking_bulk import BulkMasker
from rootward.cli.outputs import require_a_place_for
from rootward.console import memory_json
from rootward.console.pages.log_pages import RAW_LINES
from rootward.console.pages.rendering import report
from rootward.console.pages.words import Json
from rootward.errors import BadInput
from rootward.events.telemetry import Batch, Level, Log, Logs
from rootward.times import from_datetime

_LONGEST_LINE = 4000


def check(path: Path, inputs: Sequence[Path]) -> None:
    """Before the analysis, which may be long."""
    require_a_place_for(path, "give --html a file such as incident.html")
    is_data = (
        path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm")
    )
    if is_data or path.resolve() in map(Path.resolve, inputs):
        raise BadInput(f"--html would overwrite {path}; give it a file such as incident.html")


def write(
    path: Path, dossiers: Sequence[Json], events: Iterable[object], sources: Sequence[str]
) -> None:
    """`events` are those that were analysed, once more."""
    logs = [dossier["logs"] for dossier in dossiers if dossier["logs"]]
    _add_raw_lines([finding for one in logs for finding in one["findings"]], events)
    try:
        path.write_text(report(dossiers, sources), encoding="utf-8", newline="\n")
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}; choose another --html") from error


def _add_raw_lines(findings: Sequence[Json], events: Iterable[object]) -> None:
    """The first few of each finding, as its `lines`."""
    for finding in findings:
        finding["lines"] = []
    wanting = [(one, _since_ns(one)) for one in findings if one["kind"] in ("log", "change")]
    masker = BulkMasker()
    for event in events:
        if not wanting:
            break
        if not (isinstance(event, Batch) and isinstance(event.rows, Logs)):
            continue
        services = {finding["service"] for finding, _ in wanting}
        rows = event.rows.pick(event.rows.time_ns >= min(since for _, since in wanting)).rows()
        logs = [log for log in rows if log.service in services and log.body.strip()]
        entries = (Entry(log.body, log.level, service=log.service) for log in logs)
        alike: dict[tuple[str, str, str], list[Log]] = {}
        for log, marked in zip(logs, mark(entries, masker), strict=True):
            level = Level(marked.variant.level).name.lower()
            alike.setdefault((log.service, marked.variant.pattern, level), []).append(log)
        for finding, since_ns in wanting:
            found = alike.get((finding["service"], finding["pattern"], finding["level"]), [])
            found = [log for log in found if log.time_ns >= since_ns]
            for log in found[: RAW_LINES - len(finding["lines"])]:
                short = log._replace(body=log.body[:_LONGEST_LINE])
                finding["lines"].append(memory_json.hit(short, event.stream))
        wanting = [
            (one, at) for one, at in wanting if len(one["lines"]) < min(RAW_LINES, one["count"])
        ]


def _since_ns(finding: Json) -> int:
    first = finding["first"]["time"]
    return from_datetime(datetime.fromisoformat(first)) if first else 0
