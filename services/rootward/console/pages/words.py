"""Times, numbers and names as a page says them."""

from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from rootward.texts import entity_name, spelled_out

Json = dict[str, Any]

_STATUSES = {"awaiting_approval": "needs approval", "escalated": "needs a person"}
_STAGES = {
    "awaiting_approval": "needs approval",
    "committed": "applied and kept",
    "stale": "withdrawn",
    "handed_over": "left to a person",
}
_VERDICTS = {
    "right": "The cause was right",
    "wrong": "The cause was wrong",
    "false": "False alarm: nothing was wrong",
    "none": "A note was left",
}


def visible(text: str) -> str:
    return spelled_out(text.replace("\r\n", "\n"), but="\t\n")


def status(name: str) -> str:
    return _STATUSES.get(name, name)


def stage(name: str) -> str:
    return _STAGES.get(name, name.replace("_", " "))


def verdict(name: str) -> str:
    return _VERDICTS.get(name, name)


def entity(blamed: Json) -> str:
    return entity_name(blamed["kind"], blamed["namespace"], blamed["name"])


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def clock(time: str) -> str:
    return time[11:19]


def moment(time: str) -> str:
    return f"{time[:10]} {clock(time)} UTC"


def between(earlier: str, later: str) -> str:
    return duration(seconds(later) - seconds(earlier))


def duration(length_s: float) -> str:
    minutes, rest_s = divmod(max(0, round(length_s)), 60)
    hours, rest_min = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    if hours:
        return f"{hours} h {rest_min} min"
    return f"{minutes} min" if minutes else f"{rest_s} s"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def quantity(value: float, unit: str) -> str:
    if unit == "share":
        return f"{_number(100 * value)}%"
    if unit == "s" and 0 < abs(value) < 1:
        return f"{_number(1000 * value)} ms"
    if unit == "bytes":
        power = min(4, max(0, int(abs(value)).bit_length() - 1) // 10)
        return f"{_number(value / 1024**power)} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"
    return f"{_number(value)}/s" if unit == "1/s" else f"{_number(value)} {unit}".rstrip()


def segment(name: str) -> str:
    return quote(name, safe="", errors="replace")


def link(path: str, **query: str | None) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def is_web_address(url: str) -> bool:
    """An alert's link comes from outside, and another scheme could run a script."""
    return url.lower().startswith(("http://", "https://"))


def sentence(text: str | None) -> str:
    """Of one of Rootward's messages, which begin in lower case and have no full stop."""
    text = text or ""
    return text[:1].upper() + text[1:] + "." * text[-1:].isalnum()
