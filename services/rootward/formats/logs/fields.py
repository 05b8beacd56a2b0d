"""What the fields of a header look like, and where each is believed.

A pattern takes the space after its field. Its first group is the value that `fits` judges.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from rootward.formats.logs.levels import WORDS, level_marked
from rootward.formats.logs.stamps import EPOCH, SPELLINGS, TIME_OF_DAY, unnamed

NEARLY_ALL = 0.9
# In fewer lines, a field has to speak for itself.
_SEVERAL = 3

GAP = r"(?:[ \t]++|$)"
_LOWER = "|".join(sorted(WORDS, key=lambda word: word not in ("info", "warn", "error", "debug")))
_UPPER = _LOWER.upper()
_AFTER_LEVEL = rf"(?:[:,]?{GAP}|(?=[|\[]))"
# A code, an address or a word of failure is the message, even where a name usually stands.
_CODE = r"[A-Z]{1,8}[-_]?\d{3,}|E[A-Z]{4,}|\d+\.\d+\.\d+\.\d+(?::\d+)?"
_PART = r"[^\s:=\"|\[\]]"
_NAME = (
    rf"(?!(?:{_CODE}|(?i:error|fatal|panic|warning|failed|timeout))[: ])"
    rf"[A-Za-z_/]{_PART}*+(?::++{_PART}++)*+(?<!Error)(?<!Exception)"
)
_IN_BRACKETS = r"[^\[\]]{0,200}+(?:\[[^\[\]]{0,99}+\][^\[\]]{0,200}+){0,3}+"
_DATED = "|".join(unnamed(one.pattern) for one in SPELLINGS if one not in (TIME_OF_DAY, EPOCH))

PROSE = re.compile(r"[A-Za-z][a-z]*[:,]?")
HOST = re.compile(r"(?=.*\d)[A-Za-z][\w.:/@-]*|\d+(?:\.\d+){3}")
PROGRAM = re.compile(r"[A-Za-z][\w.$/-]*")
# What a sentence says before a time or a level that it is about.
LEADS_ON = re.compile(r"at|on|in|is|of|to|by|as|for|from|with|since|until|status|state|.*[=:]")
_SOURCE = re.compile(r".*(?:\.[A-Z][\w$]*(?:[#:]\d+|\.\w+)?|\.\w+:\d+)")
_THREAD = re.compile(r"main|MainThread|.*\d.*")
_IDS = re.compile(r"\S*|(?:pid|tid|thread)\b.*|(?:(?:\S*\d\S*|-|None)(?: +|$))+", re.IGNORECASE)


def share(pattern: re.Pattern[str], values: list[str]) -> float:
    return sum(1 for value in values if pattern.fullmatch(value)) / len(values)


@dataclass
class Context:
    """What has been read of the header so far."""

    syslog_time: bool = False
    in_columns: bool = False  # several stood before the time
    has_level: bool = False
    has_name: bool = False
    closed: bool = False  # by a mark that usually ends a header
    last: "Field | None" = None
    # The values of bare columns, which are the message unless more header follows them.
    words: list[list[str]] = field(default_factory=list)

    @property
    def prose(self) -> int:
        return sum(share(PROSE, column) > 0.5 for column in self.words)


Test = Callable[[list[str], Context], bool]


def _always(_values: list[str], _context: Context) -> bool:
    return True


def _never(_values: list[str], _context: Context) -> bool:
    return False


class Field(NamedTuple):
    pattern: str
    fits: Test
    is_firm: Test = _always  # else it is header only if a firm field follows
    closes: bool = False


def _level_fits(_values: list[str], at: Context) -> bool:
    if at.has_level or at.prose > 2:
        return False
    return not at.words or share(LEADS_ON, at.words[-1]) < 0.5


def _known_level_fits(values: list[str], at: Context) -> bool:
    return _level_fits(values, at) and any(map(level_marked, values))


def _plain_level_fits(values: list[str], at: Context) -> bool:
    """A sentence may begin with "Error", but a column of levels has calmer ones too."""
    calm = any(value.lower() in ("info", "debug", "warn", "notice") for value in values)
    return calm and _level_fits(values, at) and not at.prose


def _letter_fits(values: list[str], at: Context) -> bool:
    evident = len(set(values)) > 1 or at.last in (NUMBER, BRACKETS)
    return evident and not (at.has_level or at.words or at.closed)


def _sign_fits(values: list[str], at: Context) -> bool:
    return at.last is None and not at.has_level and not {"*", "#"}.isdisjoint(values)


def _is_open(_values: list[str], at: Context) -> bool:
    return not (at.closed or at.words)


def _name_fits(values: list[str], at: Context) -> bool:
    if share(_SOURCE, values) > 0.5:
        return not at.closed and not at.prose
    one_word = len(set(values)) == 1 and values[0].istitle() and values[0].isalpha()
    enough = len(values) >= _SEVERAL or at.last is LETTER
    return _is_open(values, at) and not at.has_name and enough and not one_word


def _program_fits(values: list[str], at: Context) -> bool:
    if at.has_name or at.closed or len(at.words) > 1:
        return False
    if not at.words and sum(" " in value for value in values) > len(values) / 2:
        return False  # the first word is a host
    if any(value.endswith("]") for value in values):
        return True
    return bool(at.words) and (at.syslog_time or not (at.has_level or at.prose))


def _cell_fits(values: list[str], at: Context) -> bool:
    is_message = at.has_name and share(PROSE, values) > 0.5
    return _is_open(values, at) and len(values) >= _SEVERAL and not is_message


def _brackets_are_firm(values: list[str], at: Context) -> bool:
    """[main] and [req-7f3a - -] are header; [client 10.0.0.1] and [404] begin a message."""
    if at.words or share(_IDS, [value.strip() for value in values]) < 0.5:
        return False
    if all(value.isdecimal() for value in values):
        return not at.has_level or not all(re.fullmatch(r"[1-5]\d\d", one) for one in values)
    return len(values) >= _SEVERAL


def names_a_component(values: list[str]) -> bool:
    values = [value.strip() for value in values]
    return share(PROGRAM, values) > 0.5 and share(_THREAD, values) < 0.5


LEVEL_IN_BRACKETS = Field(
    rf"[\[<(] *(?:[\w-]*:)?(?P<level>(?i:{_LOWER})) *[\]>)]:?[ \t]*+", _level_fits
)
LEVEL_IN_CAPITALS = Field(rf"(?P<level>{_UPPER}){_AFTER_LEVEL}", _level_fits)
LEVELS = (LEVEL_IN_BRACKETS, LEVEL_IN_CAPITALS)
# With these a header may begin though it has no time.
LEADING = (
    Field(rf"(?P<level>{_UPPER}):(?P<component>[A-Za-z_][\w.]*+):", _level_fits, closes=True),
    *LEVELS,
    Field(rf"(?P<level>(?i:{_LOWER})){_AFTER_LEVEL}", _plain_level_fits),
)
LETTER = Field(rf"\[?(?P<level>[VTDINWEFAC])\]?(?:{GAP}|/)", _letter_fits)
# As in "sshd[42]: ", "Some App[42] (detail): ", "kernel: " and "syslogd 1.4.1: ".
PROGRAM_TAG = Field(
    r"((?P<component>[^\s:\[]++(?:(?: [^\s:\[]++){1,3}+(?=\[\d))?+)(?:\[\d++\])?+)"
    rf"(?: \([^()]{{0,200}}+\)| \d[\d.]*+)?:{GAP}",
    _program_fits,
    closes=True,
)
SEPARATOR = Field(
    rf"(-{{1,3}}(?={GAP})|::?(?= )|=?>(?= )|\||\](?= ))[ \t]*+", lambda _, at: not at.words
)
BRACKETS = Field(
    rf"\[(?!(?:{_CODE})\]) *+(?P<guess>{_IN_BRACKETS})\](?::?[ \t]++(?=.)|(?=\[))",
    lambda _, at: not at.closed,
    _brackets_are_firm,
)
NUMBER = Field(
    r"([#-]?\d{1,10}+|0x[\da-f]++)(?:[ \t]++|(?=\]))",
    lambda _, at: not at.closed,
    lambda _, at: at.in_columns and at.last is None,
)
WORD = Field(
    r"(?P<guess>\S++)[ \t]++", lambda _, at: not at.closed and len(at.words) < 4, is_firm=_never
)

# The first that fits is taken.
FIELDS = (
    # "ERROR:  ", beside "DETAIL:  " and the like, perhaps after a user and a database.
    Field(r"(?:\S*@\S* )?(?P<level>[A-Z]{3,9}\d?):  (?! )", _known_level_fits, closes=True),
    *LEADING,
    LETTER,
    Field(r"(?P<level>[.*#-]) ", _sign_fits, closes=True),
    Field(rf"\[?({_DATED})\]?{GAP}", lambda _, at: not (at.closed or at.prose)),
    # A process, its thread, and perhaps a connection.
    Field(r"(\d++#\d++): (?:\*\d++ )?", _is_open, closes=True),
    Field(
        r"\[?(?i:trace[_.]?id)[:=] ?(?P<trace>[\da-f]{16,32}+),? "
        rf"(?i:span[_.]?id)[:=] ?(?P<span>[\da-f]{{16}})\]?{GAP}",
        lambda _, at: not at.words,
        closes=True,
    ),
    # A class and a line at the end of the thread's brackets.
    Field(r"\[(?:[^:]{0,99}+:){1,12}(?P<component>[\w$.]++)@\d++\] - ", _is_open, closes=True),
    SEPARATOR,
    Field(r"(?P<component>[\w.$]++)\[\d++\]$", _is_open, closes=True),
    PROGRAM_TAG,
    # Set off by padding, a name may hold anything.
    Field(rf"(?P<component>[A-Za-z_]\S*+) ++:{GAP}", _name_fits, closes=True),
    Field(rf"(?P<component>{_NAME})(?: *+\d++\))? *+[:\]]{GAP}", _name_fits, closes=True),
    Field(rf"(?P<component>{_NAME})(?: [*(#]\S*+)? ++- ", _name_fits, closes=True),
    Field(r"(?P<guess>[^\s|=]{1,99}+)(?: *+\| *+|\t(?!\{))", _cell_fits),
    Field(
        rf"(?P<component>{_NAME})  ++(?=\S)",
        lambda values, at: at.has_level and _name_fits(values, at),
        closes=True,
    ),
    BRACKETS,
    Field(
        r"(?P<component>[A-Za-z_]\w*+(?:\.[\w$]++)++(?<!Error)(?<!Exception)(?:[#:]\d++)?) ++",
        lambda values, at: at.has_level and not at.has_name and _is_open(values, at),
        lambda values, _: share(_SOURCE, values) > 0.5,
    ),
    NUMBER,
    WORD,
)
