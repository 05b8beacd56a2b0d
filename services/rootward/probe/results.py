"""From what the tools read to results: redacted, within a budget of tokens, and fit to be sent."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

from rootward.adapters.bus import MAX_MESSAGE_BYTES
from rootward.analysis.compression.digest import MIN_TOKENS
from rootward.analysis.compression.probes import compress_result
from rootward.analysis.compression.tokens import estimate
from rootward.analysis.compression.wording import plain
from rootward.analysis.redaction import redact
from rootward.events.probes import MAX_TOKENS, Outcome, StepResult
from rootward.probe.quotes import line_of, quotes_of
from rootward.probe.reading import Reading, cut
from rootward.settings.model import Settings

PARTIAL = "Partial: absence proves nothing."
# At four bytes a character, the raw text of MAX_STEPS takes half a message, and objects a third.
_MAX_RAW = 2**16
_OBJECT_BYTES = MAX_MESSAGE_BYTES // 3
_SHORTEST_LINE_TOKENS = 16
_MAX_REASON = 600
_MAX_TITLE = 200


def without_result(outcome: Outcome, title: str, reason: str, status: int = 0) -> StepResult:
    return StepResult(outcome, _short(title, _MAX_TITLE), _short(reason, _MAX_REASON), "", status)


def result_of(title: str, reading: Reading, max_tokens: int, settings: Settings) -> StepResult:
    budget = min(max(max_tokens, MIN_TOKENS), MAX_TOKENS)
    safe = cache(redact)  # logs repeat themselves
    logs = [entry._replace(body=safe(entry.body)) for entry in reading.logs]
    lines = list(map(line_of, logs)) or [redact("\n".join(reading.lines))]
    warning = [PARTIAL] if reading.gaps else []
    summary = [_short(one, _MAX_REASON) for one in (*reading.gaps, *reading.summary)]
    raw = "\n".join(filter(None, [*warning, *summary, *lines]))
    total = len(logs) + reading.skipped
    if settings.probe.compress:
        text = _compressed(warning, summary, "\n".join(lines), budget, settings)
    else:
        text = _head(raw, budget)
        room = len(text) - sum(len(one) + 1 for one in (*warning, *summary))
        logs = logs[: bisect_right(list(accumulate(len(one) + 1 for one in lines)), room + 1)]
        total = len(logs)
    return StepResult(
        Outcome.PARTIAL if reading.gaps else Outcome.OK,
        _short(title, _MAX_TITLE),
        text,
        _ends(raw),
        reading.status,
        quotes_of(logs, total),
        [replace(one, message=_short(one.message, _MAX_REASON)) for one in reading.culprits],
        reading.objects,
    )


def fitting_one_message(results: Sequence[StepResult]) -> Iterator[StepResult]:
    """An object is given whole or not at all, since its digest is compared."""
    room = _OBJECT_BYTES
    for result in results:
        sizes = list(accumulate(len(repr(one).encode()) for one in result.objects))
        kept = bisect_right(sizes, room)
        room -= sizes[kept - 1] if kept else 0
        if kept < len(sizes):
            text = f"{PARTIAL}\nOnly {kept} of {len(sizes)} objects fit; ask for fewer."
            yield replace(result, outcome=Outcome.PARTIAL, text=text, objects=result.objects[:kept])
        else:
            yield result


def _compressed(
    warning: list[str], summary: list[str], body: str, budget: int, settings: Settings
) -> str:
    """As much of the summary as fits its share. The rest of it is compressed with the body."""
    kept, waiting = list(warning), deque(summary)
    room = budget - sum(estimate(line + "\n") for line in kept)
    spared = budget // 4 if body else 0
    while waiting and room - spared >= _SHORTEST_LINE_TOKENS:
        line = waiting.popleft()
        if estimate(line + "\n") > room - spared:
            line = _head(line, room - spared - estimate(" ...\n")) + " ..."
        kept.append(line)
        room -= estimate(line + "\n")
    body = "\n".join(filter(None, [*waiting, body]))
    if body and room >= MIN_TOKENS:
        kept.append(compress_result("result", body, room, settings.compressor).text)
    elif body:
        kept.append(_head(body, room))
    return "\n".join(filter(None, kept))


def _head(text: str, tokens: int) -> str:
    """No token stands for more than a few characters."""
    lengths = range(min(len(text), 8 * max(tokens, 0)) + 1)
    return text[: max(0, bisect_right(lengths, tokens, key=lambda n: estimate(text[:n])) - 1)]


def _ends(raw: str) -> str:
    """A table says most at its start, and a log at its end."""
    if len(raw) <= _MAX_RAW:
        return raw
    half = _MAX_RAW // 2 - 30
    return f"{raw[:half]}\n... {len(raw) - 2 * half} characters left out ...\n{raw[-half:]}"


def _short(text: str, characters: int) -> str:
    return plain(redact(cut(text, 10 * characters)))[:characters]
