"""Finds the headers in a sample of lines.

Lines are grouped by where their time stands and how it is spelled. From there the header grows by
one field at a time, for as long as nearly all the lines agree on the next.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from rootward.formats.logs import fields
from rootward.formats.logs.fields import GAP, NEARLY_ALL, Context, Field, share
from rootward.formats.logs.layout import REQUEST, Layout
from rootward.formats.logs.stamps import (
    EPOCH,
    ISO,
    MONTH_FIRST,
    SPELLINGS,
    TIME_OF_DAY,
    Spelling,
    unnamed,
)

_MAX_COLUMNS_BEFORE = 6
_MAX_FIELDS = 14
_COLUMN = r"\[[^\[\]]{0,99}+\][ \t]*+|[A-Z]{4,5}(?=\[)|[^\s|]{1,199}+(?: *+\| *+|[ \t]++)"
# A syslog priority, or a level's letter, may be joined to the time.
_PRIORITY = r"<(?P<level>\d{1,3})> ?"
_LETTER = r"(?P<level>[IWEF])(?=\d{4}(?:\d{4})? )"
_OPENINGS = (r"[\[(]?+", _PRIORITY, _LETTER)
_CLOSING = rf"(?:[\])]:?[ \t]*+|[,:]?{GAP}|(?=\|))"
_UPTIME = r"\[ *+\d{1,9}\.\d{6}\] "
_NAMED_GROUP = re.compile(r"\(\?P<(\w+)>")

_RFC_5424 = (
    rf"<(?P<level>\d{{1,3}})>1 {ISO.pattern} (?:-|(?P<host>\S++)) (?:-|(?P<component>\S++)) "
    r'\S++ \S++ (?:-|(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*+")*+\])++)(?: |$)'
)

# How many columns stand before the time, what opens it, and its spelling.
_Place = tuple[int, str, Spelling]


@cache
def _stamp_finder() -> re.Pattern[str]:
    """Each spelling is a group, after a group for each opening."""
    openings = "|".join(f"({unnamed(opening)})" for opening in reversed(_OPENINGS))
    stamps = "|".join(f"({unnamed(spelling.pattern)})" for spelling in SPELLINGS)
    return re.compile(f"(?:{openings})(?:{stamps}){_CLOSING}", re.ASCII)


def _place(line: str) -> _Place | None:
    finder, column = _stamp_finder(), re.compile(_COLUMN)
    at = len(line) - len(line.lstrip(" "))
    for before in range(_MAX_COLUMNS_BEFORE + 1):
        if match := finder.match(line, at):
            opening, stamp = (n for n, text in enumerate(match.groups()) if text is not None)
            return before, _OPENINGS[-1 - opening], SPELLINGS[stamp - len(_OPENINGS)]
        if not (match := column.match(line, at)):
            break
        at = match.end()
    return None


def layouts(lines: list[str], enough: float) -> Iterator[Layout]:
    """The commonest first. A header that is not self-evident must be on `enough` of the lines."""
    places: dict[_Place | None, list[str]] = defaultdict(list)
    standard = []
    for line in lines:
        if line.startswith("<") and re.match(_RFC_5424, line, re.ASCII):
            standard.append(line)
        else:
            places[_place(line)].append(line)
    if standard:
        yield Layout(_RFC_5424, ISO, standard, carries=True)
    timeless = places.pop(None, [])
    for place, group in sorted(places.items(), key=lambda item: -len(item[1])):
        if place and (layout := _timed(place, group, len(group) >= enough)):
            yield layout
        else:
            timeless += group
    yield from _timeless(timeless)


def _timed(place: _Place, lines: list[str], is_common: bool) -> Layout | None:
    before, opening, spelling = place
    stamp = opening + spelling.pattern + _CLOSING
    whole = re.compile(" *+" + f"((?>{_COLUMN}))" * before + unnamed(stamp), re.ASCII)
    matches = list(filter(None, map(whole.match, lines)))
    if not matches:
        return None
    rests = [match.string[match.end() :] for match in matches]
    columns = [[match[at + 1].strip(" \t|") for match in matches] for at in range(before)]
    if columns and sum(1 for rest in rests if REQUEST.match(rest)) > len(rests) / 2:
        lead = f"(?>{_COLUMN}){{{before}}}"
        return Layout(f" *+{lead}{stamp}", spelling, lines, of_requests=True, is_message=True)
    if columns and not _are_header(columns, spelling, is_common):
        return None
    if spelling is EPOCH and not is_common:
        return None
    header = _Header(" *+" + _lead(columns) + stamp, rests)
    header.at.syslog_time, header.at.in_columns = spelling is MONTH_FIRST, before > 1
    header.grow()
    requests = sum(1 for rest in header.rests if REQUEST.search(rest))
    return Layout(
        header.pattern(),
        spelling,
        lines,
        carries=header.carries,
        of_requests=not header.has_level and requests > len(header.rests) / 2,
    )


def _level_field(column: list[str]) -> Field | None:
    padded = [f"{value} " for value in column]
    fits = (one for one in fields.LEVELS if share(re.compile(one.pattern), padded) >= NEARLY_ALL)
    return next(fits, None)


def _are_header(columns: list[list[str]], spelling: Spelling, is_common: bool) -> bool:
    """Whether what stands before a time is header, and not a sentence that mentions one."""
    prose = [share(fields.PROSE, column) > 0.5 for column in columns]
    has_level = any(map(_level_field, columns))
    if not _level_field(columns[-1]) and share(fields.LEADS_ON, columns[-1]) > 0.5:
        return False
    if spelling is EPOCH:  # or just a number
        return not (has_level and len(columns) > 1) and not (prose[0] and columns[0][0].islower())
    if is_common:
        return len(columns) == 1 or sum(prose) <= 1
    return not any(prose) and (has_level or (len(columns) == 1 and spelling is not TIME_OF_DAY))


def _lead(columns: list[list[str]]) -> str:
    """The first column may be somebody's label for the line, so it gets no role but a level."""
    parts, roles = [], {"host": fields.HOST, "component": fields.PROGRAM}
    for at, column in enumerate(columns):
        role = next(iter(roles), "")
        if level := _level_field(column):
            parts.append(level.pattern + r"(?:\| *+)?")
        elif at and role and share(roles[role], column) > 0.5:
            parts.append(rf"(?P<{role}>[^\s|]++)[ \t|]++")
            del roles[role]
        else:
            parts.append(f"(?>{_COLUMN})")
    return "".join(parts)


def _timeless(lines: list[str]) -> Iterator[Layout]:
    """Without a time, a header begins with a level, or with the seconds since boot."""
    if booted := [line for line in lines if re.match(_UPTIME, line)]:
        yield Layout(_UPTIME, None, booted)
    for start in fields.LEADING:
        pattern = re.compile(" ?" + start.pattern, re.ASCII)  # levels may be aligned to the right
        matches = list(filter(None, map(pattern.match, lines)))
        if matches and start.fits([match[1] for match in matches], Context()):
            header = _Header(pattern.pattern, [match.string[match.end() :] for match in matches])
            header.at.closed, header.at.last = start.closes, start
            header.grow()
            yield Layout(header.pattern(), None, [])
            lines = [line for line in lines if not pattern.match(line)]


class _Header:
    """Grows from `start`, which every line has. A line may end its header after any step."""

    def __init__(self, start: str, rests: list[str]) -> None:
        self.rests = rests
        self.at = Context(has_level="(?P<level>" in start)
        self.carries = not self.at.has_level
        self._steps = [start]

    @property
    def has_level(self) -> bool:
        return any("(?P<level>" in step for step in self._steps)

    def grow(self) -> None:
        at, rests, unsure = self.at, self.rests, ""
        for _ in range(_MAX_FIELDS):
            if (found := self._next(rests)) is None:
                return
            field, matches = found
            values = [match[1] for match in matches]
            rests = [match.string[match.end() :] for match in matches]
            is_firm = field.is_firm(values, at)
            pattern = self._with_role(field, values)
            if field is fields.PROGRAM_TAG and at.words:
                # Syslog always names the host, but not always a program.
                self._steps.append(re.sub("<guess>|<name>", "<host>", unsure))
                unsure = ""
            unsure += pattern
            if is_firm:
                self._steps.append(unsure)
                self.rests, self.carries, unsure = rests, field is fields.PROGRAM_TAG, ""
                at.words = []
            elif field is fields.WORD:
                at.words.append(values)
            # "] - " ends a header, where "INFO - " and "1 --- " only part its fields.
            ends = field is fields.SEPARATOR and at.has_level and at.last is fields.BRACKETS
            is_level = "(?P<level>" in pattern
            at.closed = field.closes or ends or (at.closed and not is_level)
            at.has_level |= is_level
            at.syslog_time &= not is_level
            at.has_name |= "(?P<component>" in pattern
            at.last = field

    def _next(self, rests: list[str]) -> tuple[Field, list[re.Match[str]]] | None:
        for field in fields.FIELDS:
            # A level after the time, or a program after syslog's host, may be on fewer lines.
            is_evident = field in fields.LEVELS and self.at.last is None
            is_evident |= (
                field is fields.PROGRAM_TAG and self.at.syslog_time and bool(self.at.words)
            )
            needed = len(rests) * (0.3 if is_evident else NEARLY_ALL)
            matches = list(filter(None, map(re.compile(field.pattern, re.ASCII).match, rests)))
            if len(matches) >= needed and field.fits([match[1] for match in matches], self.at):
                return field, matches
        return None

    def _with_role(self, field: Field, values: list[str]) -> str:
        """A field that may hold anything is a host or a name by the look of its values."""
        if "(?P<guess>" not in field.pattern:
            return field.pattern
        if field is fields.WORD and share(fields.HOST, values) > 0.5:
            return field.pattern.replace("<guess>", "<host>")
        if not fields.names_a_component(values):
            return field.pattern
        if field is not fields.BRACKETS:
            self.at.has_name |= field is not fields.WORD
        return field.pattern.replace("<guess>", "<name>")

    def pattern(self) -> str:
        """One expression, in which each role is given to one group."""
        text = "(?:".join(self._steps) + ")?+" * (len(self._steps) - 1)
        names = _NAMED_GROUP.findall(text)
        chosen = {names.index(name): name for name in names if name not in ("guess", "name")}
        if "component" not in names and "name" in names:
            # The name that is nearest to the message is the most exact.
            chosen[len(names) - 1 - names[::-1].index("name")] = "component"
        groups = (f"(?P<{chosen[at]}>" if at in chosen else "(?:" for at in range(len(names)))
        return _NAMED_GROUP.sub(lambda _: next(groups), text)
