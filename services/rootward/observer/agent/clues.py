"""Turns what a probe found into signals, so that it moves the ranking as any evidence does.

They have no baseline, and so are kept weaker than a confirmed change: they decide where the
detector has little to say.
"""

import re
from collections.abc import Iterator
from math import log2

from rootward.events.probes import Culprit, Quote, StepResult
from rootward.events.windows import PROBED, Signal, SignalKind
from rootward.observer.state import Case
from rootward.times import LATEST

_MOST = 3
_LEAST_EVENTS = 2
_STRONGEST_LOG, _STRONGEST_TRACE = 10.0, 20.0
_ALWAYS_SLOW = 4.5  # less than names a kind: it may have been so all along
_ABOUT_TIME = re.compile(r"slow|latenc|time[sd ]*out|timing out|duration|\bhang|\blag|p9\d", re.I)


def clues_in(step: StepResult, case: Case, now_ns: int) -> Iterator[Signal]:
    quotes = sorted(step.quotes, key=lambda one: -one.count)[:_MOST]
    yield from (_from_quote(one, now_ns) for one in quotes if one.count >= _LEAST_EVENTS)
    is_about_time = any(one.kind is SignalKind.LATENCY for one in case.signals.values()) or any(
        _ABOUT_TIME.search(f"{one.name} {one.summary}") for one in case.alerts.values()
    )
    for one in sorted(step.culprits, key=lambda one: -one.traces)[: 2 * _MOST]:
        if one.traces >= _LEAST_EVENTS and (is_about_time or not one.seconds):
            yield _from_culprit(one, now_ns)


def _from_quote(quote: Quote, now_ns: int) -> Signal:
    return Signal(
        SignalKind.LOG_ERRORS,
        quote.service,
        "",
        quote.text,
        score=min(_STRONGEST_LOG, 2 * log2(1 + quote.count)),
        confirmed=False,
        since_ns=quote.first_ns or now_ns,
        last_ns=now_ns,
        expires_ns=LATEST,
        before=None,
        after=quote.count / max(quote.total, quote.count),
        unit="share",
        events=quote.count,
        total=quote.total,
        facet=f"{PROBED}{quote.text[:80]}",
    )


def _from_culprit(one: Culprit, now_ns: int) -> Signal:
    share = one.traces / max(one.total, one.traces)
    if one.seconds:
        kind = SignalKind.SLOW_DEPENDENCY if one.peer else SignalKind.SELF_TIME
        score, after, unit = _ALWAYS_SLOW * min(1.0, 0.5 + share), one.seconds, "s"
    else:
        kind = SignalKind.LOST_CALLS if one.peer else SignalKind.OWN_ERRORS
        score, after, unit = min(_STRONGEST_TRACE, 4 * log2(1 + one.traces)), share, "share"
    return Signal(
        kind,
        one.service,
        one.peer or one.operation,
        one.message,
        score=score,
        confirmed=False,
        since_ns=one.first_ns or now_ns,
        last_ns=now_ns,
        expires_ns=LATEST,
        before=None,
        after=after,
        unit=unit,
        events=one.traces,
        total=one.total,
        trace_id=one.example,
        facet=PROBED,
    )
