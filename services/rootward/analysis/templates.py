"""Learns which masked lines are one message with different names in it.

Masking finds what is variable by its form. A name such as "alice" looks like any other word, and
shows itself only by varying while the rest of the line does not.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rootward.analysis.masking import VARIABLE, codes_in
from rootward.analysis.masking_words import tells_outcome

_TOKEN = re.compile(r"(<\*>|\w(?:[\w.$/-]*\w)?)")
# A name and a variable in one, as in worker[<*>]: variable as a whole, if a sibling has one there.
_COMPOUND = re.compile(r"(?<!\w)\w++(?:\(<\*>\)|\[<\*>\]|#<\*>)|<\*>[$#]\w++")
_RUN = re.compile(r"<\*>(?:[ ,]*+<\*>)++")

# How many different words it takes to show that a place is variable.
_AS_VALUE, _AFTER_CUE, _ANYWHERE, _LIKE_EVENT, _NEVER = 2, 3, 5, 12, 1 << 62
_CUES = frozenset(
    {"as", "at", "by", "for", "from", "of", "on", "to"}
    | {"account", "client", "customer", "group", "host", "name", "tenant", "user", "username"}
    | {"container", "database", "device", "file", "node", "pod", "queue", "server", "service"}
    | {"table", "topic"}
)
_EVENT_KEYS = frozenset(
    {"action", "err", "error", "event", "level", "message", "msg", "op", "reason", "result"}
    | {"outcome", "state", "status"}
)
_TRUTH = frozenset({"true", "false"})
_ROUNDS = 3


class Learned(NamedTuple):
    text: str
    members: list[int]  # positions in the input


@dataclass(slots=True)
class _Row:
    tokens: tuple[str, ...]
    gaps: list[str]  # what stands before each token, and after the last
    members: list[int]

    def mask(self, place: int) -> None:
        self.tokens = (*self.tokens[:place], VARIABLE, *self.tokens[place + 1 :])

    def text(self) -> str:
        pieces = map(str.__add__, self.gaps, (*self.tokens, ""))
        return _RUN.sub(VARIABLE, "".join(pieces))


def learn(lines: Iterable[tuple[int, str]]) -> list[Learned]:
    """Groups (level, masked line) pairs. Lines of different levels are never grouped."""
    alike: dict[tuple[int, int], list[_Row]] = defaultdict(list)
    for index, (level, masked) in enumerate(lines):
        parts = _TOKEN.split(masked)
        alike[level, len(parts)].append(_Row(tuple(parts[1::2]), parts[::2], [index]))

    rows = [(level, row) for (level, _), some in alike.items() for row in _generalised(some)]
    texts = {(level, row.text()) for level, row in rows}

    # Lines with the same words are one message, however many variables stand between the words.
    same_words: dict[tuple[object, ...], list[tuple[str, list[int]]]] = defaultdict(list)
    for level, row in rows:
        text = row.text()
        if (level, plainer := _COMPOUND.sub(_unless_outcome, text)) in texts:
            text = plainer
        words = [token for token in _TOKEN.findall(text) if token != VARIABLE]
        same_words[level, bool(row.tokens), *words].append((text, row.members))
    return [
        Learned(
            max((text.count(VARIABLE), text) for text, _ in group)[1],
            sorted(member for _, members in group for member in members),
        )
        for group in same_words.values()
    ]


def _unless_outcome(compound: re.Match[str]) -> str:
    return compound[0] if tells_outcome(compound[0]) else VARIABLE


def _generalised(rows: list[_Row]) -> list[_Row]:
    """`rows` are of one length."""
    rows = _merged(rows)
    for _ in range(_ROUNDS):
        before = len(rows)
        for place in range(len(rows[0].tokens)):
            if len(rows) > 1 and _mask_one_place(rows, place):
                rows = _merged(rows)
        if len(rows) > 1 and _mask_several_places(rows):
            rows = _merged(rows)
        if len(rows) == before:
            break
    return rows


def _merged(rows: list[_Row]) -> list[_Row]:
    distinct: dict[tuple[str, ...], _Row] = {}
    for row in rows:
        if (kept := distinct.setdefault(row.tokens, row)) is not row:
            kept.members += row.members
            kept.gaps = min(kept.gaps, row.gaps)  # whichever came first
    return list(distinct.values())


def _mask_one_place(rows: list[_Row], place: int) -> bool:
    if len({row.tokens[place] for row in rows}) == 1:
        return False
    siblings: dict[tuple[str, ...], list[_Row]] = defaultdict(list)
    for row in rows:
        siblings[row.tokens[:place] + row.tokens[place + 1 :]].append(row)
    changed = False
    for rest, group in siblings.items():
        if len(group) > 1:
            changed |= _mask_if_variable(group, place, len(rest) - rest.count(VARIABLE))
    return changed


def _mask_several_places(rows: list[_Row]) -> bool:
    """For names that vary together, so that no two lines differ in only one of them."""
    seen = Counter(token for row in rows for token in set(row.tokens))
    siblings: dict[tuple[str, ...], list[_Row]] = defaultdict(list)
    for row in rows:
        rest = tuple(
            VARIABLE if _may_be_name(row, place, seen[token]) else token
            for place, token in enumerate(row.tokens)
        )
        siblings[rest].append(row)
    changed = False
    for rest, group in siblings.items():
        if len(group) == 1:
            continue
        places = [at for at in range(len(rest)) if len({row.tokens[at] for row in group}) > 1]
        constants = len(rest) - rest.count(VARIABLE)
        if constants >= len(places):
            for place in places:
                changed |= _mask_if_variable(group, place, constants)
    return changed


def _may_be_name(row: _Row, place: int, rows_with_it: int) -> bool:
    if row.tokens[place] == VARIABLE:
        return True
    return _evidence_needed(row, place) <= (_ANYWHERE if rows_with_it <= 2 else _AFTER_CUE)


def _mask_if_variable(group: Sequence[_Row], place: int, constants: int) -> bool:
    if not constants:
        return False
    named = [row for row in group if row.tokens[place] != VARIABLE]
    needs = [(row, _evidence_needed(row, place)) for row in named]
    names = len({row.tokens[place] for row, need in needs if need <= _ANYWHERE})
    # A sibling that has a variable here by its form counts for two names.
    evidence = names + 2 * (len(named) < len(group))
    changed = False
    for row, need in needs:
        if evidence >= (need if constants > 1 or need == _AS_VALUE else 2 * need):
            row.mask(place)
            changed = True
    return changed


def _evidence_needed(row: _Row, place: int) -> int:
    word, before, after = row.tokens[place], row.gaps[place], row.gaps[place + 1]
    key = row.tokens[place - 1] if place else ""
    assigned = "=" in before or ":" in before
    if word.lower() in _TRUTH:
        return _NEVER if tells_outcome(key) or key.lower() in _EVENT_KEYS else _AS_VALUE
    if tells_outcome(word) or (word.isupper() and codes_in(word)):
        return _NEVER
    if after.startswith("=") or (assigned and key.lower() in _EVENT_KEYS):
        return _LIKE_EVENT
    if "=" in before and (not before.endswith(" ") or before.endswith(" = ")):
        return _AS_VALUE
    if word.isupper() or (len(word) > 5 and word.endswith(("ed", "ing"))):
        return _LIKE_EVENT  # a state or a verb
    if "." in word and not after.startswith("("):
        return _AS_VALUE if place else _AFTER_CUE
    enclosed = before.endswith(("(", "[", "'", '"')) and after.startswith((")", "]", "'", '"'))
    return _AFTER_CUE if enclosed or key.lower() in _CUES else _ANYWHERE
