"""Dates and times, as people and programs spell them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from rootward.errors import BadInput
from rootward.times import LATEST, from_datetime

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?:(?:t|_|:|,? (?:@ |at )?)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,12}))?)? ?(?P<half>[ap]m)?)?"
)
# Go writes an offset and then the zone's name; Java adds the name in brackets.
_ZONE = r" ?(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?(?: [a-z]{3,5})?)?(?:\[[\w/+-]+\])?"
_SPELLINGS = [
    re.compile(date + _ZONE, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)" + _CLOCK,
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\." + _YEAR + _CLOCK,
        r"(?P<either>\d\d?)[-/](?P<other>\d\d?)[-/]" + _YEAR + _CLOCK,
        rf"{_WEEKDAY}(?P<day>\d\d?)\.?[-/ ]{_MONTH},?[-/ ]{_YEAR}{_CLOCK}",
        rf"{_WEEKDAY}{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}}){_CLOCK}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)[t ]?"
        r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:\.(?P<fraction>\d{1,9}))?",
    )
]
_EITHER_ORDER = re.compile(r"\s*(\d\d?)[-/](\d\d?)[-/]\d\d", re.ASCII)


def zone_named(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadInput(
            f"the timezone setting {name!r} is not a known zone; use a name such as Europe/Berlin"
        ) from None


def day_and_month(text: str) -> tuple[int, int] | None:
    """The first two numbers of a date such as 01/02/2024, of which either may be the day."""
    match = _EITHER_ORDER.match(text)
    return (int(match[1]), int(match[2])) if match else None


def parse_date(text: str, zone: tzinfo, *, day_first: bool | None = None) -> int:
    """Nanoseconds since 1970. `zone` is for text that names none.

    Raises ValueError, whose message completes a sentence that begins with the text.
    """
    tidy = " ".join(text.lower().replace("\N{MINUS SIGN}", "-").split())
    match = next(filter(None, (spelling.fullmatch(tidy) for spelling in _SPELLINGS)), None)
    if match is None:
        raise ValueError("is not a time such as 2026-01-05T10:02:15Z or 1767607335")
    part = match.groupdict("")
    day, month = _day_then_month(part, day_first)
    year = int(part["year"])
    if len(part["year"]) == 2:
        year += 1900 if year >= 70 else 2000
    hour, minute, second = (int(part[name] or 0) for name in ("hour", "minute", "second"))
    if part.get("half") and hour <= 12:
        hour = hour % 12 + (12 if part["half"] == "pm" else 0)
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=_zone(part) or zone)
    except ValueError:
        raise ValueError("is not a date and time that exists") from None
    return in_range(from_datetime(moment) + int(part["fraction"][:9].ljust(9, "0")))


def in_range(time_ns: int) -> int:
    if not 0 <= time_ns <= LATEST:
        raise ValueError("lies outside the years 1970 to 2200")
    return time_ns


def _day_then_month(part: dict[str, str], day_first: bool | None) -> tuple[int, int]:
    if "either" not in part:
        month = part["month"]
        return int(part["day"]), int(month) if month.isdigit() else _MONTHS.index(month) + 1
    first, second = int(part["either"]), int(part["other"])
    if day_first is None:
        if first != second and max(first, second) <= 12:
            raise ValueError("may have the day or the month first; write it as 2026-01-05")
        day_first = first > 12
    return (first, second) if day_first else (second, first)


def _zone(part: dict[str, str]) -> tzinfo | None:
    if not part["offset"]:
        return UTC if part["utc"] else None
    digits = part["offset"].split()[0][1:].replace(":", "")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
    return timezone(-offset if part["offset"][0] == "-" else offset)
