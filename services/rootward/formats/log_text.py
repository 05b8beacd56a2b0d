"""What the text of a log line says about itself: its level, and whether Docker wrapped it."""

import json
import re

from rootward.events.telemetry import Level

LEVEL_WORDS = {
    word: level
    for level, words in {
        Level.DEBUG: "trace debug dbg verbose fine finer finest",
        Level.INFO: "info inf information informational notice",
        Level.WARNING: "warn warning wrn",
        Level.ERROR: "error err severe",
        Level.FATAL: "fatal ftl critical crit panic emerg emergency alert",
    }.items()
    for word in words.split()
}
_LETTERS = dict(zip("DIWEF", list(Level)[1:], strict=True))
_START_CHARACTERS = 120
_WORD = "|".join(LEVEL_WORDS)
# In lower case, a word is a level only where it is set off: "retrying after error" has none.
_LEVEL_WORD = re.compile(
    rf"(?<![\w./=-])({_WORD.upper()})(?![\w/=-]|\.\w)"
    rf"|(?i:(?:\[ ?|\[\w+:|<|\||\t|(?:level|lvl|severity)\"? ?[=:] ?\"?)({_WORD})(?=[]>|\t\",]| *$)"
    rf"|(?:level|lvl|severity)[=:] ?({_WORD})\b"
    rf"|^[\d\s:.,/TZ+-]*+({_WORD})(?::|\t| -))"
    r"|^([IWEF])\d{4} \d\d:",  # klog
    re.ASCII,
)
# Colours and cursor movements, also as syslog spells their escape character.
_COLOUR = re.compile(r"(?:\x1b|#033)\[[\d;?]*+[A-Za-z]")
_JSON = json.JSONDecoder(strict=False)


def level_named(name: str) -> Level:
    """The level that a field of its own gives, such as "warn" or "E"."""
    name = name.strip()
    return LEVEL_WORDS.get(name.lower()) or _LETTERS.get(name.upper(), Level.UNKNOWN)


def level_in(text: str) -> Level:
    """The level that the first level word near the start of a line gives."""
    match = _LEVEL_WORD.search(uncoloured(text[:_START_CHARACTERS]))
    return level_named(match[match.lastindex or 0]) if match else Level.UNKNOWN


def uncoloured(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text or "#033[" in text else text


def unwrapped(text: str) -> str:
    """What the program wrote, if `text` is a line of Docker's json-file log; else `text`."""
    if not (text.startswith("{") and '"log"' in text and '"stream"' in text):
        return text
    try:
        line = _JSON.decode(text).get("log")
    except (ValueError, RecursionError):
        return text
    return line.rstrip() if isinstance(line, str) else text
