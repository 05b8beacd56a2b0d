"""The second pass: findings are merged, and cut down to a budget of tokens."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rootward.analysis.compression.findings import is_log, is_severe, left_out, records_in
from rootward.analysis.compression.ledger import Ledger
from rootward.analysis.compression.marking import MAX_EXAMPLE
from rootward.analysis.compression.selection import Item, Tier, ranked
from rootward.analysis.compression.tokens import estimate
from rootward.analysis.compression.wording import Wording, closing
from rootward.errors import BadInput
from rootward.events.contexts import Context, Finding, LeftOut
from rootward.events.telemetry import Level

MIN_TOKENS = 32
_MAX_FINDINGS = 20_000
_ROUTINE_LINES = 5
_WIDTHS = (50, 100, 160, 260, 500, MAX_EXAMPLE)
_ROUTINE_WIDTH = 100


class Digest(NamedTuple):
    """`findings` are those of the lines of `text`, in their order. It ends with no line break."""

    text: str
    findings: list[Finding]
    left_out: LeftOut


def digest(contexts: Sequence[Context], max_tokens: int | None) -> Digest:
    """Merges stored contexts; one that is given twice counts once. Raises as `check_budget`."""
    ledger = Ledger(_MAX_FINDINGS)
    distinct = {(one.stream, one.id): one for one in contexts}
    for context in sorted(distinct.values(), key=lambda one: (one.from_ns, one.id)):
        ledger.left_out += context.left_out
        for finding in context.findings:
            ledger.add(finding)
    return digest_of(ledger.findings.values(), max_tokens, ledger.left_out)


def check_budget(max_tokens: int | None) -> None:
    if max_tokens is not None and max_tokens < MIN_TOKENS:
        raise BadInput(
            f"a budget of {max_tokens} tokens is too small to say anything; "
            f"allow at least {MIN_TOKENS}"
        )


def digest_of(
    findings: Iterable[Finding], max_tokens: int | None, dropped: LeftOut | None = None
) -> Digest:
    """`dropped` is what an earlier pass had no room for."""
    check_budget(max_tokens)
    findings, dropped = list(findings), dropped or LeftOut()
    items, wording = ranked(findings), Wording(findings)
    series = sum(not is_log(one) for one in findings)
    heading = wording.heading(records_in(findings) + dropped.records, series)
    routine = [at for at, item in enumerate(items) if item.tier is Tier.ROUTINE]
    wanted = items[: routine[_ROUTINE_LINES]] if len(routine) > _ROUTINE_LINES else items
    lines = {at: wording.line(item, _widest(item)) for at, item in enumerate(wanted)}
    whole = _assemble(heading, lines, items, dropped)
    if max_tokens is None or _cost(whole.text) <= max_tokens:
        return whole
    everything = dropped + left_out([item.finding for item in items])
    # "none" may be longer than the number that it stands for.
    room = max_tokens - _cost(closing(everything)) - 2
    heading, lines = _fit(heading, wanted, wording, room)
    best = _assemble(heading, lines, items, dropped, brief=room < 0)
    # Rather than lose a severe finding, do without the heading and the decorations, then with a
    # brief last line, and then without one if that leaves nothing out.
    brief_room = max_tokens - _cost(closing(everything, brief=True))
    for space, brief in (room, False), (brief_room, True), (max_tokens, True):
        if best.left_out.severe == dropped.severe:
            break
        bare = _assemble("", _fit_bare(wanted, wording, space), items, dropped, brief)
        # A brief last line does not say that severe findings are missing.
        honest = not brief or not bare.left_out.severe or not any(map(is_severe, best.findings))
        if honest and _worth(bare) > _worth(best) and _cost(bare.text) <= max_tokens:
            best = bare
    return best


def _worth(one: Digest) -> tuple[int, int]:
    errors = sum(finding.level >= Level.ERROR for finding in one.findings)
    return errors, sum(map(is_severe, one.findings))


def _widest(item: Item) -> int:
    return _ROUTINE_WIDTH if item.tier is Tier.ROUTINE and is_log(item.finding) else MAX_EXAMPLE


def _cost(line: str) -> int:
    return estimate(line + "\n")


def _fit(
    heading: str, items: list[Item], wording: Wording, room: int
) -> tuple[str, dict[int, str]]:
    """Severe lines go in short, and are widened once all are in. What is left is for the rest."""
    page = _Page(items, wording, room)
    severe = [at for at, item in enumerate(items) if item.tier <= Tier.NOTABLE]
    # The most important line has first claim, even before the heading.
    for at in severe[:1]:
        if not page.put(at, _WIDTHS[1]):
            page.put(at, _WIDTHS[0])
    if _cost(heading) <= page.room:
        page.room -= _cost(heading)
    else:
        heading = ""
    complete = page.fill(Tier.ERROR, _WIDTHS[1]) and page.fill(Tier.NOTABLE, _WIDTHS[1])
    page.widen(_WIDTHS[2:4])
    if complete and page.fill(Tier.RARE, _WIDTHS[1]):
        page.widen(_WIDTHS[2:])
        page.fill(Tier.ROUTINE, _ROUTINE_WIDTH)
    page.widen(_WIDTHS[2:])
    return heading, page.lines


def _fit_bare(items: list[Item], wording: Wording, room: int) -> dict[int, str]:
    """As many severe lines as can be. What is left gives them back their width and decorations."""
    page = _Page(items, wording, room, bare=True)
    if page.fill(Tier.ERROR, _WIDTHS[0]) and not page.fill(Tier.NOTABLE, _WIDTHS[0]):
        # If warnings are cut short anyway, a few more are not worth the errors' times and places.
        page = _Page(items, wording, room, bare=True)
        page.fill(Tier.ERROR, _WIDTHS[0])
        page.widen(_WIDTHS[1:2])
        page.decorate()
        page.bare = True
        page.fill(Tier.NOTABLE, _WIDTHS[0])
        return page.lines
    page.widen(_WIDTHS[1:2])
    page.decorate()
    return page.lines


class _Page:
    def __init__(self, items: list[Item], wording: Wording, room: int, bare: bool = False) -> None:
        self.lines: dict[int, str] = {}
        self.room = room
        self.bare = bare
        self._items, self._wording = items, wording
        self._widths: dict[int, int] = {}

    def put(self, at: int, width: int) -> bool:
        """Adds a line, or replaces it, if there is room."""
        item = self._items[at]
        line = self._wording.line(item, width, self.bare and is_severe(item.finding))
        extra = _cost(line) - (_cost(self.lines[at]) if at in self.lines else 0)
        if extra > self.room:
            return False
        self.lines[at], self._widths[at] = line, width
        self.room -= extra
        return True

    def fill(self, tier: Tier, width: int) -> bool:
        """Whether all of the tier went in."""
        waiting = [
            at for at, item in enumerate(self._items) if item.tier is tier and at not in self.lines
        ]
        placed = [self.put(at, width) or self.put(at, _WIDTHS[0]) for at in waiting]
        return all(placed)

    def decorate(self) -> None:
        self.bare = False
        for at in list(self.lines):
            self.put(at, self._widths[at])

    def widen(self, widths: Sequence[int]) -> None:
        for width in widths:
            for at in list(self.lines):
                if self._widths[at] < width <= _widest(self._items[at]):
                    self.put(at, width)


def _assemble(
    heading: str, lines: dict[int, str], items: list[Item], dropped: LeftOut, brief: bool = False
) -> Digest:
    """In order of first appearance, with the routine last."""
    order = sorted(lines, key=lambda at: (items[at].tier is Tier.ROUTINE, items[at].finding.first))
    missing = dropped + left_out([one.finding for at, one in enumerate(items) if at not in lines])
    last = closing(missing, brief) if missing.findings else ""
    text = "\n".join(filter(None, [heading, *(lines[at] for at in order), last]))
    return Digest(text, [items[at].finding for at in order], missing)
