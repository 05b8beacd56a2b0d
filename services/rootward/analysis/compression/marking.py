"""Masks and judges each log record, once, and names the finding that it belongs to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rootward.analysis.codes import is_failure
from rootward.analysis.compression.entities import shorten, tells_of_change
from rootward.analysis.compression.stacks import gist
from rootward.analysis.levels import severity
from rootward.analysis.masking import pattern_id
from rootward.analysis.masking_bulk import BulkMasker
from rootward.events.telemetry import Level

MAX_EXAMPLE = 1500
_MAX_NAME = 100
_MAX_CODES = 8
_WHOLE_PATTERN = 250  # a longer one may have lost its end
_BATCH_RECORDS = 2048
_BATCH_CHARACTERS = 2**20
_INFO, _WARNING, _ERROR = int(Level.INFO), int(Level.WARNING), int(Level.ERROR)


class Entry(NamedTuple):
    """A log record, from wherever it came. A time or line that is not known is 0."""

    body: str
    level: int = Level.UNKNOWN
    time_ns: int = 0
    file: str = ""
    line: int = 0
    service: str = ""
    component: str = ""
    host: str = ""


@dataclass(frozen=True)
class Variant:
    """What the records of one finding have in common, and that finding's id."""

    id: str
    service: str
    pattern: str
    codes: list[str]
    level: int
    concern: int
    change: bool


@dataclass(slots=True)
class Marked:
    """A record as a window holds it."""

    variant: Variant
    text: str
    tokens: int
    time_ns: int
    file: str
    line: int
    component: str
    host: str


def mark(entries: Iterable[Entry], masker: BulkMasker) -> Iterator[Marked]:
    """Blank records are skipped."""
    for batch in _batches(entries):
        patterns, all_codes = masker.mask([entry.body for entry in batch])
        for entry, pattern, codes in zip(batch, patterns, all_codes, strict=True):
            text, level, time_ns, file, line, service, component, host = entry
            several_lines = "\n" in text
            if several_lines:
                text, exceptions = gist(text)
                pattern = f"{pattern} {exceptions}".rstrip()
            judged = _INFO
            if level < _WARNING and (several_lines or _may_alarm(pattern)):
                judged = severity(Level.UNKNOWN, text)
            if len(text) > MAX_EXAMPLE:
                text = shorten(text, MAX_EXAMPLE)
            variant = _variant(service, pattern, codes, level, judged)
            tokens = len(text) // 2 + 1  # `estimate` gives more, but is too slow for every record
            component, host = component[-_MAX_NAME:], host[:_MAX_NAME]
            yield Marked(variant, text, tokens, time_ns, file, line, component, host)


def _batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    characters = 0
    for entry in entries:
        if entry.body and not entry.body.isspace():
            batch.append(entry)
            characters += len(entry.body)
            if len(batch) == _BATCH_RECORDS or characters > _BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
    yield batch


@lru_cache(maxsize=8192)
def _may_alarm(pattern: str) -> bool:
    """If not, its records need not be read one by one, as "0 errors" and "5 errors" must."""
    return len(pattern) > _WHOLE_PATTERN or severity(Level.UNKNOWN, pattern) > Level.INFO


@lru_cache(maxsize=8192)
def _variant(service: str, pattern: str, codes: tuple[str, ...], own: int, judged: int) -> Variant:
    codes = codes[:_MAX_CODES]
    judged = max([judged, *map(_level_of_code, codes)])
    level = int(own or judged)
    # A program that calls a record a warning knows best; one that calls it routine may not.
    concern = level if level >= _WARNING else int(min(judged, _ERROR))
    if any(code.startswith("status 5") and len(code) == len("status 500") for code in codes):
        concern = max(concern, _ERROR)
    id = pattern_id("\0".join([service, pattern, f"{level}{concern}", *codes]))
    return Variant(id, service, pattern, list(codes), level, concern, tells_of_change(pattern))


def _level_of_code(code: str) -> int:
    kind, _, value = code.partition(" ")
    if not is_failure(code) or kind == "signal" or code == "SIGTERM":
        return _INFO
    if kind == "status":  # other than HTTP's, a status may mean anything
        return {"4": _WARNING, "5": _ERROR}.get(value[0], _INFO) if len(value) == 3 else _INFO
    return _WARNING if kind == "code" else _ERROR
