"""What a metric measures, by the conventions of Prometheus, cadvisor and OpenTelemetry."""

import re
from collections.abc import Mapping
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple


class Role(StrEnum):
    UNKNOWN = "unknown"
    IGNORED = "ignored"
    CPU_SHARE = "cpu_share"  # of the limit
    MEMORY_SHARE = "memory_share"
    THROTTLED_SHARE = "throttled_share"
    CPU = "cpu"
    MEMORY = "memory"
    THROTTLED_PERIODS = "throttled_periods"
    CPU_LIMIT = "cpu_limit"
    MEMORY_LIMIT = "memory_limit"
    CPU_QUOTA = "cpu_quota"  # in each period
    CPU_PERIOD = "cpu_period"
    PERIODS = "periods"
    LATENCY = "latency"
    ERROR_SHARE = "error_share"
    SUCCESS_SHARE = "success_share"
    TRAFFIC = "traffic"
    RETRANSMITS = "retransmits"
    OOM_KILLS = "oom_kills"


class Meaning(NamedTuple):
    role: Role
    scale: float = 1.0  # into a share from 0 to 1, cores or bytes


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%")
_PERCENT = {"%", "percent", "percentage", "pct"}
_SHARE = _PERCENT | {"utilization", "utilisation", "util", "ratio", "share", "fraction"}
_MEMORY = {"memory", "mem", "rss", "heap"}
_NOT_USE = {
    *("idle", "free", "available", "cache", "cached", "buffered", "swap", "steal", "iowait"),
    *("request", "requests", "shares", "failcnt", "failures", "faults", "virtual", "committed"),
    *("count", "load", "mapped", "reservation", "capacity", "allocatable"),
}
_LATENCY = {"latency", "duration", "rt", "responsetime"}
_TRAFFIC = {
    *("rps", "qps", "tps", "workload", "throughput", "requests", "traffic", "ops"),
    *("receive", "transmit", "rx", "tx"),
}
_KNOWN = {
    *("cpu", "limit", "throttled", "rate", "success", "error", "errors", "response", "client"),
    *("usage", "use", "used", "total", "time", "bytes", "seconds", "cores", "avg", "max", "p"),
    *("node", "pod", "container", "server", "network", "http"),
}.union(_SHARE, _MEMORY, _NOT_USE, _LATENCY, _TRAFFIC)
_ANY_KNOWN = "|".join(sorted(_KNOWN, key=lambda word: (-len(word), word)))
_KNOWN_TO_THE_END = re.compile(rf"(?:{_ANY_KNOWN})(?=(?:{_ANY_KNOWN})*$)")
_RUN_TOGETHER = re.compile(r"([a-z]{1,48}|[A-Z]{1,48})\d* ?(?:[(\[]|$)")
_SIZES = {"ki": 2**10, "mi": 2**20, "gi": 2**30, "kb": 1e3, "mb": 1e6, "gb": 1e9, "m": 1e-3}
_SHARES = {role for role in Role if role.endswith("_share")}


def meaning_of(
    name: str, unit: str, labels: str, on_node: bool, declared: Mapping[str, str]
) -> Meaning:
    """`declared` maps patterns of names to roles. `on_node` says the entity is itself a node."""
    role = next((Role(r) for glob, r in declared.items() if fnmatchcase(name, glob)), None)
    return _meaning(name, unit, labels, on_node, role)


@lru_cache(maxsize=4096)
def _meaning(name: str, unit: str, labels: str, on_node: bool, role: Role | None) -> Meaning:
    words = {word.lower() for word in _WORD.findall(f"{name} {unit}")} | _run_together(name)
    pairs = (label.partition("=") for label in labels.split(","))
    states = {value for key, _, value in pairs if key.rpartition(".")[2] in ("state", "mode")}
    if match := re.search(r"\bresource=(cpu|memory)", labels):
        words = words - {"resource"} | {match[1]}
    is_declared = role is not None
    if role is None:
        is_nodes = "node" in words and not on_node  # shared by every pod there
        role = Role.UNKNOWN if is_nodes else _role(words, states)
    if role not in _SHARES:
        size = unit.lower().removesuffix("y").replace("ib", "i")
        return Meaning(role, _SIZES.get(size, 1.0) if words & {"cpu", *_MEMORY} else 1.0)
    # OpenTelemetry and Prometheus write shares from 0 to 1; tables mostly write use in percent.
    is_use = role in (Role.CPU_SHARE, Role.MEMORY_SHARE) and not is_declared
    is_fraction = unit == "1" or "." in name or bool(words & {"ratio", "share", "fraction"})
    return Meaning(role, 0.01 if words & _PERCENT or (is_use and not is_fraction) else 1.0)


def _run_together(name: str) -> set[str]:
    """A database's export makes CPUUSAGE or cpuusage of CpuUsage."""
    letters = match[1].lower() if (match := _RUN_TOGETHER.match(name)) else ""
    words = _KNOWN_TO_THE_END.findall(letters)
    return set(words) if "".join(words) == letters else set()


def _role(words: set[str], states: set[str]) -> Role:
    if "oom" in words and words & {"kill", "kills", "killed", "events"}:
        return Role.OOM_KILLS
    # Retransmissions and retries are abbreviated in many ways.
    if "tcp" in words and any(word.startswith("ret") for word in words):
        return Role.RETRANSMITS
    return _usual_role(words, states)


def _usual_role(words: set[str], states: set[str]) -> Role:
    if "cpu" in words or words & {"throttled", "throttling"}:
        return Role.IGNORED if (words | states) & _NOT_USE else _cpu_role(words)
    if words & _MEMORY:
        if (words | states) & _NOT_USE:
            return Role.IGNORED
        if words & _SHARE:
            return Role.MEMORY_SHARE
        return Role.MEMORY_LIMIT if words & {"limit", "limits"} else Role.MEMORY
    if words & (_SHARE | {"rate"}) and words & {"success", "availability"}:
        return Role.SUCCESS_SHARE
    if words & (_SHARE | {"rate"}) and words & {"error", "errors", "failure"}:
        return Role.ERROR_SHARE
    is_part = bool(words & {"bucket", "count", "sum", "gc", "client"})  # or not its own
    if (words & _LATENCY or {"response", "time"} <= words) and not is_part:
        return Role.LATENCY
    is_trouble = words & {"error", "errors", "failed", "dropped", "pending", "waiting", "queued"}
    return Role.TRAFFIC if words & _TRAFFIC and not is_trouble else Role.UNKNOWN


def _cpu_role(words: set[str]) -> Role:
    if words & {"throttled", "throttling"}:
        if "periods" in words:  # OpenTelemetry's throttling_data.periods counts them all
            return Role.THROTTLED_PERIODS if "throttled" in words else Role.PERIODS
        return Role.THROTTLED_SHARE if words & _SHARE else Role.UNKNOWN
    if words & _SHARE:
        return Role.CPU_SHARE
    by_word = {
        "periods": Role.PERIODS,
        "period": Role.CPU_PERIOD,
        "quota": Role.CPU_QUOTA,
        "limit": Role.CPU_LIMIT,
        "limits": Role.CPU_LIMIT,
        "cfs": Role.THROTTLED_SHARE,  # the scheduler that throttles, with nothing else said of it
    }
    return next((role for word, role in by_word.items() if word in words), Role.CPU)
