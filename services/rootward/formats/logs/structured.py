"""Lines of named fields: JSON and logfmt."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.levels import (
    level_of_field,
    level_of_status,
)
from rootward.formats.logs.lines import cleaned
from rootward.formats.logs.record import Record
from rootward.formats.names import span_number, trace_text

# Case and punctuation do not count. Of several keys with one role, the earlier here wins.
_KEYS = {
    "body": "message msg body shortmessage textpayload log text event m mt",
    "time": "timestamp time ts t datetime date asctime eventtime timeunixnano timemillis "
    "instantepochsecond tdate timelocal timeiso8601 starttime realtimetimestamp",
    "level": "level severity severitytext levelname loglevel lvl l s priority",
    "host": "hostname",
    "component": "logger loglogger loggername component sourcecontext category "
    "syslogidentifier module target caller",
    "service": "servicename service resourceservicename app appname application",
    "trace": "traceid oteltraceid ddtraceid",
    "span": "spanid otelspanid ddspanid",
    "namespace": "kubernetesnamespacename k8snamespacename",
    "pod": "kubernetespodname k8spodname podname",
}
# These name the writer only in the company of a process id; elsewhere they name what it speaks of.
_BESIDE_A_PID = {"host": "host", "name": "component"}
_ABOUT_THE_WRITER = re.compile(
    r"pid|tid|thread(?:id|name|priority)?|process(?:id|name|threadname)"
    r"|instant(?:epochsecond|nanoofsecond)|timestamp|timemillis"
    r"|endofbatch|loggerfqcn|level(?:value|no)|severitynumber|traceflags|ecsversion|v"
)
_STATUS = re.compile(r"(?:http)?(?:response|resp)?status(?:code)?|responsecode")
_ROLES = {
    key: (role, rank) for role, keys in _KEYS.items() for rank, key in enumerate(keys.split())
}
_MAX_DEPTH = 4

_KEY = r"[A-Za-z_@][\w.@/-]*+"
_VALUE = r'"(?:[^"\\]++|\\.)*+"|[^\s"]*+'
_PAIR = re.compile(rf"({_KEY})=({_VALUE})")
_PAIRS = re.compile(rf"(?:{_KEY}=(?:{_VALUE})(?: ++|$)){{2,}}+")
_JSON = json.JSONDecoder(strict=False)
_NEEDS_QUOTES = re.compile(r"\s|^$")


def json_object(line: str) -> dict[str, Any] | None:
    try:
        value = _JSON.decode(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def structured(line: str, number: int, calendar: Calendar) -> Record | None:
    """None unless the line is all fields, and one of them is a message, a time or a level."""
    if line.startswith("{"):
        found = json_object(line)
        if found and dict in map(type, found.values()):
            found = dict(_flat(found, "", _MAX_DEPTH))
    elif _PAIRS.fullmatch(line):
        pairs = _PAIR.findall(line)
        found = {key: _unquoted(value) if value[:1] == '"' else value for key, value in pairs}
        if len(found) < len(pairs):
            found = _with_repeats(pairs)
    else:
        return None
    return _record(found, number, calendar) if found else None


def has_message(fields: dict[str, Any]) -> bool:
    return "body" in _plan(tuple(fields))[0]


def _flat(fields: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if isinstance(value, dict) and depth:
            yield from _flat(value, f"{prefix}{key}.", depth - 1)
        else:
            yield prefix + key, value


def _unquoted(value: str) -> str:
    if "\\" not in value:
        return value[1:-1]
    try:
        return str(_JSON.decode(value))
    except ValueError:
        return value[1:-1]


def _with_repeats(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for at, (key, value) in enumerate(pairs):
        found[f"{key}.{at}" if key in found else key] = (
            _unquoted(value) if value[:1] == '"' else value
        )
    return found


@lru_cache(maxsize=512)
def _plan(keys: tuple[str, ...]) -> tuple[dict[str, str], list[str], list[str]]:
    """The key for each role, the keys for the header, and those that follow the message."""
    plain = {key: re.sub(r"[\W_]+", "", key.lower()) for key in keys}
    roles: dict[str, str] = {}
    for _, key in sorted((_ROLES[plain[key]][1], key) for key in keys if plain[key] in _ROLES):
        roles.setdefault(_ROLES[plain[key]][0], key)
    for key in keys:
        if plain[key] in _BESIDE_A_PID and "pid" in plain.values():
            roles.setdefault(_BESIDE_A_PID[plain[key]], key)
    named = set(roles.values())
    header = [key for key in keys if key in named or _ABOUT_THE_WRITER.fullmatch(plain[key])]
    in_header = set(header)
    rest = [key for key in keys if key not in in_header]
    for key in keys:
        if _STATUS.fullmatch(plain[key]):
            roles.setdefault("status", key)
        elif plain[key] == "instantnanoofsecond":
            roles["nanoseconds"] = key
    return roles, [key for key in header if key != roles.get("body")], rest


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _pairs(fields: dict[str, Any], keys: list[str]) -> list[str]:
    pairs = []
    for key in keys:
        if (value := fields[key]) is not None:
            text = value if type(value) is str else _text(value)
            pairs.append(f'{key}="{text}"' if _NEEDS_QUOTES.search(text) else f"{key}={text}")
    return pairs


def _record(fields: dict[str, Any], number: int, calendar: Calendar) -> Record | None:
    roles, header, rest = _plan(tuple(fields))
    text = {role: _text(fields[key]) for role, key in roles.items()}
    time_ns = calendar.time_of(fields[roles["time"]]) if "time" in roles else None
    level = level_of_field(text.get("level", ""))
    if time_ns is None and not level and "body" not in roles:
        return None
    if time_ns is not None and text.get("nanoseconds", "").isdecimal():
        time_ns += int(text["nanoseconds"][:9])
    # A field that was not what its name promised, such as time=12ms, is part of the message.
    for role, understood in (("time", time_ns is not None), ("level", level)):
        if role in roles and not understood:
            header, rest = [key for key in header if key != roles[role]], [*rest, roles[role]]
    if not level and re.fullmatch(r"[1-5]\d\d", text.get("status", "")):
        level = level_of_status(text["status"])
    message = text.get("body", "").rstrip()
    body = " ".join([message, *_pairs(fields, rest)] if message else _pairs(fields, rest))
    return Record(
        number,
        1,
        time_ns,
        level,
        text.get("host", ""),
        text.get("component", ""),
        writable(" ".join([*_pairs(fields, header), ""])),
        writable(body),
        text.get("service", ""),
        trace_text(text["trace"]) if "trace" in text else "",
        span_number(text["span"]) if "span" in text else 0,
        text.get("namespace", ""),
        text.get("pod", ""),
    )


def writable(text: str) -> str:
    """JSON can spell colour codes, NULs, and half a surrogate pair, which UTF-8 cannot."""
    return cleaned(text if text.isascii() else text.encode(errors="replace").decode())
