"""Names the series that the detector measures, and says which of them shows a signal."""

from zlib import crc32

from rootward.events.incidents import Trend
from rootward.events.windows import Signal, SignalKind

# Counts in a window.
REQUESTS, ERROR_LOGS = "requests", "error_logs"
# Of a window's requests.
P95, ERROR_SHARE = "p95", "error_share"

_OF_A_SUBJECT = {
    SignalKind.GAP: "Time lost between {service} and {subject}, mean",
    SignalKind.SELF_TIME: "Time of {subject} spent in {service} itself, mean",
    SignalKind.SLOW_DEPENDENCY: "Latency of calls to {subject}, mean",
    SignalKind.OWN_ERRORS: "Spans of {subject} in which a failure begins",
    SignalKind.LOST_CALLS: "Calls to {subject} that fail unanswered",
    SignalKind.ENDS_EARLY: "Spans of {subject} that end early",
    SignalKind.STEP_FAILS: "Spans of {subject} that run into an error",
}
_UNITS = {"s": "s", "share": "share", "cores": "cores", "bytes": "bytes", "By": "bytes"}
_UNITS |= {"/s": "1/s", "1/s": "1/s", "": ""}

STANDARD = {
    P95: ("Latency, 95th percentile", "s"),
    ERROR_SHARE: ("Failed requests", "share"),
    REQUESTS: ("Requests", "1/s"),
    ERROR_LOGS: ("Errors logged", "1/s"),
}


def series_id(*parts: str) -> str:
    """Short, since a metric's labels may be long and every window repeats them."""
    return f"{crc32(chr(0).join(parts).encode(errors='replace')):08x}"


def standard(service: str, series: str) -> Trend:
    return Trend(service, series, *STANDARD[series])


def trend_of(signal: Signal) -> Trend | None:
    kind, service = signal.kind, signal.service
    if kind in (SignalKind.LOG_ERRORS, SignalKind.LOG_BURST):
        return standard(service, ERROR_LOGS)
    if kind is SignalKind.SILENCE:
        return standard(signal.subject or service, REQUESTS)
    if kind is SignalKind.ERROR_RATE and not signal.subject:
        return standard(service, ERROR_SHARE)
    if not signal.series:
        return None
    if kind in _OF_A_SUBJECT:
        title = _OF_A_SUBJECT[kind].format(service=service, subject=signal.subject)
        return Trend(service, signal.series, title, signal.unit)
    title = signal.subject or f"Latency of {signal.step or 'requests'}, typical"
    title += f" of {signal.instance}" if signal.instance else ""
    title += "" if signal.unit in _UNITS else f" ({signal.unit})"
    return Trend(service, signal.series, title, _UNITS.get(signal.unit, ""), signal.before)
