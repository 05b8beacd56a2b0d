"""What a metric measures, judged by its name and unit."""

import re
from functools import lru_cache
from typing import NamedTuple

from rootward.events.windows import SignalKind

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%")
_PERCENT = {"%", "percent", "percentage", "pct"}
_SHARE = {"utilization", "utilisation", "util", "ratio"}
_NOT_OWN_USE = {"node", "idle", "free", "available", "throttled", "request", "steal", "iowait"}


class Meaning(NamedTuple):
    kind: SignalKind
    scale: float = 1.0  # turns a value into a share of the limit


@lru_cache(maxsize=4096)
def meaning_of(name: str, unit: str, labels: str) -> Meaning:
    words = {word.lower() for word in _WORD.findall(f"{name} {unit}")}
    states = {label.partition("=")[2] for label in labels.split(",")}
    if words & (_PERCENT | _SHARE) and not (words | states) & _NOT_OWN_USE:
        # OpenTelemetry and Prometheus write shares from 0 to 1; tables mostly write percent.
        is_fraction = not words & _PERCENT and (unit == "1" or "." in name or "ratio" in words)
        scale = 1.0 if is_fraction else 0.01
        if "cpu" in words:
            return Meaning(SignalKind.CPU, scale)
        if words & {"memory", "mem"}:
            return Meaning(SignalKind.MEMORY, scale)
    return Meaning(SignalKind.METRIC)
