"""A time as someone types it in a command or a query."""

import re
from datetime import tzinfo

from rootward.formats.timestamps import in_range, parse_date
from rootward.times import DAY, HOUR, SECOND

_UNITS = {"s": SECOND, "m": 60 * SECOND, "h": HOUR, "d": DAY, "w": 7 * DAY}
_AGE_PART = r"(\d{1,9}(?:\.\d{1,9})?) ?([smhdw])"
_AGE = re.compile(rf"(?:now-|-)?(?:{_AGE_PART})+(?: ago)?", re.ASCII)
_EPOCH = re.compile(r"0|\d{9,10}(\.\d*)?|\d{13}|\d{16}|\d{19}", re.ASCII)
# An unescaped + in a URL's query arrives as a space.
_OFFSET_WITHOUT_PLUS = re.compile(r"(T\d\d:\d\d(?::[\d.]+)?) (\d\d:?\d\d)$", re.ASCII)


def parse_moment(text: str, zone: tzinfo) -> int:
    """A date, or a number of s, ms, us or ns since 1970. Raises ValueError as `parse_date` does."""
    text = text.strip()
    if _EPOCH.fullmatch(text):
        whole, _, fraction = text.partition(".")
        return in_range(int((whole.zfill(10) + fraction).ljust(19, "0")[:19]))
    return parse_date(_OFFSET_WITHOUT_PLUS.sub(r"\1+\2", text), zone)


def parse_duration(text: str) -> int:
    """Such as 90m or 1h30m. Raises ValueError."""
    if not re.fullmatch(rf"(?:{_AGE_PART})+", text.strip(), re.ASCII):
        raise ValueError("is not a length of time such as 30m, 2h or 1d")
    return _length_ns(text)


def _length_ns(text: str) -> int:
    return sum(round(float(count) * _UNITS[unit]) for count, unit in re.findall(_AGE_PART, text))


def parse_moment_or_age(text: str, zone: tzinfo, now_ns: int) -> int:
    """Also `now`, and ages such as 15m and 1h30m."""
    text = text.strip()
    if text == "now" or _AGE.fullmatch(text):
        return max(0, now_ns - _length_ns(text))
    return parse_moment(text, zone)
