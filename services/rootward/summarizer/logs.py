"""Counts log records by pattern and level, and failed logins by source."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.levels import severity
from rootward.analysis.logins import failed_login_source, may_be_failed_login
from rootward.analysis.masking import codes_in, log_pattern
from rootward.analysis.masking_bulk import BulkMasker
from rootward.events.telemetry import Level, Logs
from rootward.events.windows import Measure
from rootward.summarizer.sheet import Ledger, Sheet, Words

_WORTH_BULK, _AT_ONCE = 50, 4096  # lines


def count_logs(
    sheet: Sheet, ledger: Ledger, logs: Logs, masker: BulkMasker
) -> tuple[Words, NDArray[np.uint8]]:
    """Returns each record's pattern and level. A level that it lacked is judged from its words."""
    pattern = logs.map_texts(logs.body, partial(_patterns, sheet, masker)).astype(np.uint32)
    level, unsaid = logs.level.copy(), logs.level == Level.UNKNOWN
    level[unsaid] = logs.map_text(logs.body[unsaid], lambda body: severity(Level.UNKNOWN, body))

    rows, source = _failed_logins(sheet, logs, pattern)
    sheet.count(Measure.FAILED_LOGIN, ledger, rows, subject=source)
    level[rows] = Level.WARNING  # someone else's mistake, and no error of the service

    # Codes are masked, but to be new as a 503 it must be told from the usual 500.
    errors = np.flatnonzero(level >= Level.ERROR)
    codes = sheet.words(logs, logs.body[errors], _codes_text)
    pattern[errors[codes != 0]] = sheet.joined(pattern[errors[codes != 0]], codes[codes != 0])

    instance, everything = sheet.words(logs, logs.instance), np.arange(len(logs))
    sheet.count(Measure.LOG, ledger, everything, subject=pattern, bucket=level, instance=instance)
    return pattern, level


def _patterns(sheet: Sheet, masker: BulkMasker, bodies: list[str]) -> Iterator[int]:
    if len(bodies) < _WORTH_BULK:
        yield from map(sheet.word, map(log_pattern, bodies))
        return
    for start in range(0, len(bodies), _AT_ONCE):
        kinds, kind_of = masker.classify(bodies[start : start + _AT_ONCE])
        yield from np.array([sheet.word(masked) for masked, _ in kinds])[kind_of].tolist()


def _codes_text(body: str) -> str:
    codes = codes_in(body)
    return f"[{', '.join(codes[:3])}]" if codes else ""


def _failed_logins(sheet: Sheet, logs: Logs, pattern: Words) -> tuple[NDArray[np.int64], Words]:
    rows = sheet.where(pattern, may_be_failed_login)
    lines = zip(logs.texts(logs.header[rows]), logs.texts(logs.body[rows]), strict=True)
    source = np.array([sheet.word(failed_login_source(*line)) for line in lines], np.uint32)
    return rows[source != 0], source[source != 0]
