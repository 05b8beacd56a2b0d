"""Log records as lines of a result, and the errors among them."""

from collections import defaultdict
from collections.abc import Sequence

from rootward.analysis.compression.marking import Entry, Marked, mark
from rootward.analysis.masking_bulk import BulkMasker
from rootward.events.probes import Quote
from rootward.events.telemetry import Level
from rootward.probe.reading import cut
from rootward.times import clock

_MAX_QUOTES = 10
_MAX_RECORD = 8000
_MAX_NAME = 253
_LEVELS = {level.value: f"{level.name} " for level in Level if level}


def entry_of(time_ns: int, service: str, level: int, body: str) -> Entry:
    return Entry(cut(body, _MAX_RECORD), level, time_ns, service=service[:_MAX_NAME])


def line_of(entry: Entry) -> str:
    return f"{clock(entry.time_ns)} {entry.service} {_LEVELS.get(entry.level, '')}{entry.body}"


def only_errors(entries: Sequence[Entry]) -> list[Entry]:
    numbered = [entry._replace(line=at) for at, entry in enumerate(entries)]
    return [entries[one.line] for one in _errors(numbered)]


def quotes_of(entries: Sequence[Entry], total: int) -> list[Quote]:
    """The most frequent first, each in the words of its first record."""
    alike: defaultdict[str, list[Marked]] = defaultdict(list)
    for one in _errors(entries):
        alike[one.variant.id].append(one)
    return [
        Quote(first.variant.service, first.text, 1 + len(rest), total, first.time_ns)
        for first, *rest in sorted(alike.values(), key=len, reverse=True)[:_MAX_QUOTES]
    ]


def _errors(entries: Sequence[Entry]) -> list[Marked]:
    return [one for one in mark(entries, BulkMasker()) if one.variant.concern >= Level.ERROR]
