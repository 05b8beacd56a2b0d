"""Dates and times, as people and programs spell them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from rootward.errors import BadInput
from rootward.times import LATEST, from_datetime

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# In hours. The names without a number mean different things in different countries.
ZONE_NAMES: dict[str, float | None] = {
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "EST": -5,
    "EDT": -4,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    **dict.fromkeys(("CST", "CDT", "IST", "BST")),
}

_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
_WEEKDAY = rf"(?:(?:{'|'.join(WEEKDAYS)})[a-z]{{0,6}},? )?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?:(?:t|_|:|,? (?:@ |at )?)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,12}))?)? ?(?P<half>[ap]m)?)?"
)
_OFFSET = r"[+-]\d\d?(?::?\d\d)?"
_NAME = "|".join(["z", *map(str.lower, ZONE_NAMES)])
# After an offset Go writes the zone's name; Java and JavaScript add it in brackets.
_ZONE = (
    rf" ?(?:(?:z|utc|gmt)?(?P<offset>{_OFFSET})(?: [a-z]{{3,5}})?|(?P<zone>{_NAME}))?"
    r"(?:\[[\w/+-]+\]|(?<=\d{4}) \([a-z ]+\))?"
)
_SPELLINGS = [
    re.compile(date if "<zone>" in date else date + _ZONE, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)" + _CLOCK,
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\." + _YEAR + _CLOCK,
        r"(?P<either>\d\d?)[-/](?P<other>\d\d?)[-/]" + _YEAR + _CLOCK,
        rf"{_WEEKDAY}(?P<day>\d\d?)\.?[-/ ]{_MONTH},?[-/ ]{_YEAR}{_CLOCK}",
        rf"{_WEEKDAY}{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}}){_CLOCK}",
        rf"{_WEEKDAY}{_MONTH} (?P<day>\d\d?){_CLOCK}{_ZONE} (?P<year>\d{{4}})",  # as `date` prints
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
    hour, minute, second = (int(part[name] or 0) for name in ("hour", "minute", "second"))
    if part.get("half") and hour <= 12:
        hour = hour % 12 + (12 if part["half"] == "pm" else 0)
    try:
        named = zone_of(part["offset"] or part["zone"])
        date = full_year(part["year"]), month, day
        moment = datetime(*date, hour, minute, second, tzinfo=named or zone)
    except ValueError:
        raise ValueError("is not a date and time that exists") from None
    if part["zone"] and not named and moment.tzname() != part["zone"].upper():
        raise ValueError("may have one of several zones; set timezone to the one that is meant")
    return in_range(from_datetime(moment) + int(part["fraction"][:9].ljust(9, "0")))


def in_range(time_ns: int) -> int:
    if not 0 <= time_ns <= LATEST:
        raise ValueError("lies outside the years 1970 to 2200")
    return time_ns


def _day_then_month(part: dict[str, str], day_first: bool | None) -> tuple[int, int]:
    if "either" not in part:
        month = part["month"]
        return int(part["day"]), int(month) if month.isdigit() else MONTHS.index(month) + 1
    first, second = int(part["either"]), int(part["other"])
    if day_first is None:
        if first != second and max(first, second) <= 12:
            raise ValueError("may have the day or the month first; write it as 2026-01-05")
        day_first = first > 12
    return (first, second) if day_first else (second, first)


def full_year(text: str) -> int:
    return int(text) + (0 if len(text) > 2 else 1900 if int(text) >= 70 else 2000)


def zone_of(mark: str) -> tzinfo | None:
    """Of Z, an offset, or a name with one meaning. Raises ValueError for an offset past a day."""
    if re.fullmatch(_OFFSET, mark, re.ASCII):
        digits = mark[1:].replace(":", "")
        hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
        size = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(-size if mark[0] == "-" else size)
    ahead = 0 if mark.upper() == "Z" else ZONE_NAMES.get(mark.upper())
    return None if ahead is None else timezone(timedelta(hours=ahead))
