"""The first pass: overlapping windows over log records, each record counted once.

A record is masked and judged before it enters. What a window adds is neighbourhood: an error is
tied to the change, or the other error, that came before it in the same window. Thanks to the
overlap, a record at the start of a window's new part still has its past in view.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from rootward.analysis.compression.entities import addresses_in
from rootward.analysis.compression.findings import FEW, MAX_VALUES, RARE, note
from rootward.analysis.compression.ledger import Ledger
from rootward.analysis.compression.marking import Entry, Marked, mark
from rootward.analysis.masking_bulk import BulkMasker
from rootward.events.contexts import Finding, FindingKind, Place
from rootward.events.telemetry import Level
from rootward.settings.model import CompressorSettings

_WARNING, _ERROR = int(Level.WARNING), int(Level.ERROR)
_SAMPLED = 1000  # records of a severe finding whose values are looked at
_MAX_NAMES = 8
_NAME = re.compile(r"(?<![A-Za-z0-9])(?![a-f]+\d*\b)[A-Za-z]{3,60}\d{0,2}(?![A-Za-z0-9])")


@dataclass
class Compression:
    """Work in progress. The first `merged` records of `window` are in the ledger already."""

    ledger: Ledger
    window_tokens: int
    overlap_tokens: int
    window: list[Marked] = field(default_factory=list)
    tokens: int = 0
    merged: int = 0

    @staticmethod
    def start(settings: CompressorSettings, limit: int | None = None) -> "Compression":
        size = settings.window_tokens
        return Compression(
            Ledger(limit or settings.max_patterns), size, int(size * settings.overlap)
        )

    def add(self, record: Marked) -> None:
        step = self.window_tokens - self.overlap_tokens
        if record.tokens > step:  # a record is never cut in two
            record.tokens = step
        if self.tokens + record.tokens > self.window_tokens:
            self._slide()
        self.window.append(record)
        self.tokens += record.tokens

    def finish(self) -> Ledger:
        self._slide()
        return self.ledger

    def _slide(self) -> None:
        window = self.window
        before = _lead_ups(window)
        for at in range(self.merged, len(window)):
            _merge(self.ledger, window[at], before.get(at))
        start = 0
        while self.tokens > self.overlap_tokens:
            self.tokens -= window[start].tokens
            start += 1
        del window[:start]
        self.merged = len(window)


def compress_logs(entries: Iterable[Entry], settings: CompressorSettings) -> Ledger:
    compression = Compression.start(settings)
    for record in mark(entries, BulkMasker()):
        compression.add(record)
    return compression.finish()


def _lead_ups(window: list[Marked]) -> dict[int, Marked]:
    """For the position of each error, the last change before it, or else the last other error."""
    before: dict[int, Marked] = {}
    change: Marked | None = None
    error: Marked | None = None
    for at, record in enumerate(window):
        if record.variant.concern >= _ERROR:
            if (earlier := change or error) and earlier.variant.id != record.variant.id:
                before[at] = earlier
            error = record
        elif record.variant.change:
            change = record
    return before


def _place_if_new(ledger: Ledger, record: Marked) -> Place | None:
    """What happens all the time explains nothing."""
    finding = ledger.findings.get(record.variant.id)
    is_new = finding and finding.count <= (RARE if record.variant.change else 1)
    return Place(record.time_ns, record.file, record.line) if is_new else None


def _merge(ledger: Ledger, record: Marked, before: Marked | None) -> None:
    variant, place = record.variant, Place(record.time_ns, record.file, record.line)
    finding = ledger.findings.get(variant.id)
    if finding is None:
        kind = FindingKind.CHANGE if variant.change else FindingKind.LOG
        about = variant.id, kind, variant.service, variant.level, variant.concern
        ledger.add(Finding(*about, 0, place, place, variant.pattern, codes=variant.codes))
        finding = ledger.findings[variant.id]
    last = finding.last
    later = place.time_ns > last.time_ns or (
        place.time_ns == last.time_ns and place.line > last.line
    )
    if finding.count and later:
        finding.last = place
    elif not finding.count or place < finding.first:
        finding.first, finding.example, finding.component = place, record.text, record.component
        finding.after = _place_if_new(ledger, before) if before else None
    finding.count += 1
    if finding.count <= FEW or (variant.concern >= _WARNING and finding.count <= _SAMPLED):
        _note_values(finding, record)


def _note_values(finding: Finding, record: Marked) -> None:
    """What masking hides, but a reader needs."""
    if len(finding.addresses) < MAX_VALUES:
        note(finding.addresses, addresses_in(record.text))
    if record.host:
        note(finding.hosts, [record.host])
    if len(finding.words) < _MAX_NAMES and record.text is not finding.example:
        known = set(_NAME.findall(finding.example))
        note(
            finding.words,
            (one for one in _NAME.findall(record.text) if one not in known),
            _MAX_NAMES,
        )
