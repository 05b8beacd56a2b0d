"""The marks by which a header gives a level."""

from functools import lru_cache

from rootward.events.telemetry import Level
from rootward.formats.log_text import LEVEL_WORDS, level_named

# Too common in prose to be looked for in a message, but plain enough in a column of levels.
WORDS = LEVEL_WORDS | {
    word: level
    for level, words in {
        Level.DEBUG: "dbug debu trce trac trc vrb",
        Level.INFO: "log note system config success",
        Level.ERROR: "erro eror fail failure",
        Level.FATAL: "fata crt",
    }.items()
    for word in words.split()
}
_SYSLOG = (*[Level.FATAL] * 3, Level.ERROR, Level.WARNING, Level.INFO, Level.INFO, Level.DEBUG)
_SIGNS = {
    sign: level
    for level, signs in {
        Level.DEBUG: "VTD.-",
        Level.INFO: "IN*",
        Level.WARNING: "W#",
        Level.ERROR: "E",
        Level.FATAL: "FAC",
    }.items()
    for sign in signs
}


def level_marked(mark: str) -> Level:
    """A word, a letter, a sign, or a syslog priority."""
    if mark.isdecimal() and len(mark) <= 3:
        return _SYSLOG[int(mark) % 8]
    return WORDS.get(mark.lower().rstrip("12345")) or _SIGNS.get(mark, Level.UNKNOWN)


def level_numbered(number: float) -> Level:
    """Up to 7 as syslog counts, and from 10 as JSON loggers do: 30 is info and 50 an error."""
    if 0 <= number < 8:
        return _SYSLOG[int(number)]
    return Level(max(int(number) // 10 - 1, 1)) if 10 <= number < 70 else Level.UNKNOWN


@lru_cache(maxsize=256)
def level_of_field(text: str) -> Level:
    """Of a field or a column of its own: a word, a letter or a number."""
    if (digits := text.strip().removesuffix(".0")).isdecimal() and len(digits) <= 3:
        return level_numbered(int(digits))
    return level_marked(text.strip()) or level_named(text)


def level_of_status(status: str) -> Level:
    """Of an HTTP request."""
    return {"5": Level.ERROR, "4": Level.WARNING}.get(status[:1], Level.INFO)
