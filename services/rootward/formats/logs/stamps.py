"""How logs spell a time. A spelling comes in parts, so that most is parsed once a minute."""

import re
from typing import NamedTuple

from rootward.formats.timestamps import MONTHS, WEEKDAYS, ZONE_NAMES

_MONTH = rf"(?P<month>(?i:{'|'.join(MONTHS)})[a-z]{{0,6}})"
_WEEKDAY = rf"(?:(?P<weekday>(?i:{'|'.join(WEEKDAYS)}))[a-z]{{0,6}},? )?"
_YEAR = r"(?P<year>(?:19|2[01])\d\d)"
_CLOCK = r"(?P<hour>\d\d?)[:.](?P<minute>\d\d?)"
_COLON_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)"
_FRACTION = r"(?:[.,:](?P<fraction>\d{1,9}+)\d*+)?+"
_ZONE = (
    r"(?:(?= ?[Z+-]| ?[A-Z]{1,3}[TCMK]\b)"  # a quick way past what follows
    r"(?: ?(?P<half>[AP]M)\b)?+"
    r"(?P<offset>Z| ?[+-][01]\d:?[0-5]\d\b|(?:[+-]| \+)[01]\d\b)?+"
    rf"(?: (?P<zone>{'|'.join(ZONE_NAMES)})\b)?+)?+"
)
_GROUP = re.compile(r"\(\?P<\w+>")


def unnamed(pattern: str) -> str:
    return _GROUP.sub("(?:", pattern)


class Spelling(NamedTuple):
    to_minute: str
    seconds: str = r"(?:[:.](?P<second>\d\d?))?+"
    after: str = _ZONE

    @property
    def pattern(self) -> str:
        """With the groups to_minute, second, fraction and after."""
        return (
            f"(?P<to_minute>{unnamed(self.to_minute)}){self.seconds}{_FRACTION}"
            f"(?P<after>{unnamed(self.after)})"
        )


_NEEDS_SECONDS = r":(?P<second>\d\d)"
ISO = Spelling(rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:[T_:-]|,? {{1,2}}){_CLOCK}")
MONTH_FIRST = Spelling(
    rf"{_WEEKDAY}{_MONTH} {{1,2}}(?P<day>\d\d?),? (?:{_YEAR},? )?{_COLON_CLOCK}",
    _NEEDS_SECONDS,
    _ZONE + r"(?: (?P<late_year>(?:19|20)\d\d)\b)?+",
)
DAY_FIRST = Spelling(rf"{_WEEKDAY}(?P<day>\d\d?)[-/ ]{_MONTH}(?:[-/ ]{_YEAR})?[ :]{_COLON_CLOCK}")
ANY_ORDER = Spelling(
    rf"(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<c>\d{{4}}|\d\d)(?:-|,? ){_COLON_CLOCK}"
)
TIME_OF_DAY = Spelling(_COLON_CLOCK, _NEEDS_SECONDS)
# Seconds, or thousandths of them and so on, from 2001 to 2033.
EPOCH = Spelling(r"1\d{9}(?:\d{3}){0,3}", "(?P<second>)", "")
SPELLINGS = (
    ISO,
    MONTH_FIRST,
    DAY_FIRST,
    ANY_ORDER,
    Spelling(
        r"(?P<year>20\d\d|[0-3]\d)(?P<month>0[1-9]|1[012])(?P<day>[0-3]\d)[T _-]"
        r"(?P<hour>[012]\d)(?P<minute>[0-5]\d)",
        r"(?P<second>[0-6]\d)",
    ),
    Spelling(
        r"(?P<year>20\d\d|[0-3]\d(?=\d{4}))(?P<month>1[012]|0?[1-9])(?P<day>\d\d?)"
        r"(?:[T_-]| {1,2})(?P<hour>\d\d?):(?P<minute>\d\d?)",
        r":(?P<second>\d\d?)",
    ),
    Spelling(rf"(?P<month>[01]\d)[-/.]?(?P<day>[0-3]\d)[ /]{_COLON_CLOCK}", _NEEDS_SECONDS),
    TIME_OF_DAY,
    EPOCH,
)
