"""The streaming miner: counts log lines by pattern, in bounded memory."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from rootward.analysis.codes import is_failure
from rootward.analysis.masking import VARIABLE, pattern_id
from rootward.analysis.masking_bulk import BulkMasker
from rootward.analysis.masking_words import tells_failure
from rootward.analysis.templates import learn
from rootward.events.telemetry import Level

OTHER_CODES = "other codes"
_MAX_VARIANTS = 64
_MAX_IDS = 32
_LEVELS = len(Level)
_MAX_ALIASES = 50_000


@dataclass(slots=True, eq=False)
class Template:
    """Lines that are one message."""

    text: str
    numbers: list[int]  # what `Miner.add_all` returned for its lines
    pattern_ids: list[str]  # of its first few masked lines
    levels: dict[int, int] = field(default_factory=dict)  # lines by level
    variants: dict[str, int] = field(default_factory=dict)  # lines by status or error code
    overflow: bool = False  # it holds the unrelated lines that there was no room for

    @property
    def id(self) -> str:
        """The id of its masked line, if it has just one."""
        return pattern_id(self.text)

    @property
    def count(self) -> int:
        return sum(self.levels.values())

    @property
    def level(self) -> Level:
        return Level(max(self.levels))

    def count_code(self, code: str, lines: int) -> None:
        # HTTP statuses are few, so there is always room for one more.
        is_http = len(code) == len("status 500") and code.startswith("status ")
        if len(self.variants) >= _MAX_VARIANTS and code not in self.variants and not is_http:
            code = OTHER_CODES
        self.variants[code] = self.variants.get(code, 0) + lines

    def absorb(self, other: "Template") -> None:
        for level, lines in other.levels.items():
            self.levels[level] = self.levels.get(level, 0) + lines
        if len(self.pattern_ids) < _MAX_IDS:
            self.pattern_ids = list(dict.fromkeys(self.pattern_ids + other.pattern_ids))[:_MAX_IDS]
        for code, lines in other.variants.items():
            self.count_code(code, lines)


class Miner:
    """Holds at most `max_patterns` patterns between calls.

    At the bound, patterns of one template become one. If that frees too little, the least
    valuable go to a catch-all for their level, which keeps their counts and codes. Each such move
    is told to `moved(old number, new number)`.
    """

    def __init__(self, max_patterns: int, moved: Callable[[int, int], None] | None = None) -> None:
        self._max_patterns = max_patterns
        self._moved = moved
        self._masker = BulkMasker()
        self._held: list[Template] = []
        self._by_masked: dict[str, Template] = {}
        self._next_number = 0

    def add_all(self, bodies: Sequence[str], levels: Sequence[int]) -> list[int]:
        """Counts lines, and returns the number of each one's pattern. Numbers count up from 0."""
        kinds, kind_of = self._masker.classify(bodies)
        keys = kind_of * _LEVELS + np.frombuffer(bytes(levels), np.uint8)
        lines = np.bincount(keys)
        present = np.flatnonzero(lines)
        numbers = np.empty_like(lines)
        kind, level = np.divmod(present, _LEVELS)
        found = map(kinds.__getitem__, kind.tolist())
        numbers[present] = list(map(self._count, found, level.tolist(), lines[present].tolist()))
        self._keep_bound()
        added: list[int] = numbers[keys].tolist()
        return added

    def templates(self) -> list[Template]:
        """What has been learned so far, most frequent first. Later lines may regroup it."""
        found = []
        for text, members in self._groups():
            numbers = [member.numbers[0] for member in members]
            template = Template(text, numbers, [], overflow=members[0].overflow)
            for member in members:
                template.absorb(member)
            found.append(template)
        return sorted(found, key=lambda one: (-one.count, one.text))

    def _count(self, kind: tuple[str, tuple[str, ...]], level: int, lines: int) -> int:
        text, codes = kind
        pattern = self._by_masked.get(text)
        # A line that was grouped with others does not bring another level among them.
        if pattern is None or (level not in pattern.levels and pattern.text != text):
            pattern = self._hold(text)
        pattern.levels[level] = pattern.levels.get(level, 0) + lines
        for code in codes:
            pattern.count_code(code, lines)
        return pattern.numbers[0]

    def _hold(self, text: str) -> Template:
        pattern = self._by_masked[text] = Template(text, [self._next_number], [pattern_id(text)])
        self._next_number += 1
        self._held.append(pattern)
        return pattern

    def _groups(self) -> list[tuple[str, list[Template]]]:
        patterns = [one for one in self._held if not one.overflow]
        groups: dict[str, list[Template]] = {}
        for text, members in learn((max(one.levels), one.text) for one in patterns):
            while text in groups:  # the same words at another level; ids must differ
                text += f" ({patterns[members[0]].level.name.lower()})"
            groups[text] = [patterns[member] for member in members]
        return [*groups.items(), *((one.text, [one]) for one in self._held if one.overflow)]

    def _keep_bound(self) -> None:
        if len(self._held) > self._max_patterns:
            self._make_room()

    def _make_room(self) -> None:
        homes: dict[Template, Template] = {}
        kept, others = [], {}
        for text, (first, *rest) in self._groups():
            first.text = text
            for pattern in (first, *rest):
                homes[pattern] = first
            for pattern in rest:
                self._move(pattern, first)
            if first.overflow:
                others[first.level] = first
            else:
                kept.append(first)

        # Half is freed, so that the cost of learning is spread over as many new patterns.
        room = min(self._max_patterns // 2, self._max_patterns - _LEVELS)
        kept = _most_valuable_first(kept) if len(kept) > room else kept
        for pattern in kept[room:]:
            if home := others.get(pattern.level):
                self._move(pattern, home)
            else:
                others[pattern.level] = pattern
                pattern.text = f"{VARIABLE} (other lines, level {pattern.level.name.lower()})"
                pattern.overflow = True

        self._held = [*kept[:room], *others.values()]
        staying = set(kept[:room])
        aliases = self._by_masked if len(self._by_masked) < _MAX_ALIASES else {}
        self._by_masked = {
            text: homes[one] for text, one in aliases.items() if homes[one] in staying
        } | {one.text: one for one in kept[:room]}

    def _move(self, pattern: Template, home: Template) -> None:
        home.absorb(pattern)
        if self._moved:
            self._moved(pattern.numbers[0], home.numbers[0])


def _most_valuable_first(patterns: list[Template]) -> list[Template]:
    """The most frequent and the most alarming, by turns.

    A flood of shapes usually comes from one statement, so they begin alike. Among lines that are
    equally alarming, those that begin like few others go first, and then the older.
    """
    beginnings = Counter(_beginning(one) for one in patterns)

    def alarm(one: Template) -> tuple[bool, int, int, bool, int]:
        failed = tells_failure(one.text) or any(map(is_failure, one.variants))
        severe = one.level >= Level.ERROR or (failed and one.level == Level.UNKNOWN)
        return not severe, beginnings[_beginning(one)], -one.level, not failed, one.numbers[0]

    alarming = sorted(patterns, key=alarm)
    frequent = sorted(alarming, key=lambda one: -one.count)
    turns = (one for pair in zip(alarming, frequent, strict=True) for one in pair)
    return list(dict.fromkeys(turns))


def _beginning(pattern: Template) -> str:
    return pattern.text.replace(VARIABLE, "").lstrip().partition(" ")[0]
