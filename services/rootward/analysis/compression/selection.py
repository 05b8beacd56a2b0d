"""Which findings share a line, and which lines matter most."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import groupby, zip_longest
from typing import NamedTuple

from rootward.analysis.compression.findings import (
    RARE,
    folded,
    is_log,
    is_rare,
    is_severe,
    kindred,
    records_in,
)
from rootward.events.contexts import Finding, FindingKind
from rootward.events.telemetry import Level

_RARE_SHARE = 1 / 20_000
_ODD_SHARE = 1 / 20  # of its template, below which a wording or a code stands out
_MAX_SET_APART = 4


class Tier(IntEnum):
    ERROR = 0
    NOTABLE = 1  # warnings, failures logged as routine, changes, and metrics that moved
    RARE = 2
    ROUTINE = 3


class Item(NamedTuple):
    """A line to be. `among` counts its template's records, if it is a small part of them."""

    finding: Finding
    tier: Tier
    rare: bool
    variants: dict[str, int]
    among: int


def ranked(findings: Sequence[Finding]) -> list[Item]:
    """Most important first. Each finding is part of exactly one item."""
    rare = max(RARE, int(records_in(findings) * _RARE_SHARE))
    items = [item for kin in kindred(findings) for item in _items(kin, rare)]
    items.sort(key=lambda item: item.tier)
    tiers = groupby(items, lambda item: item.tier)
    return [item for _, tier in tiers for item in _taking_turns(list(tier))]


def _items(kin: list[Finding], rare: int) -> Iterator[Item]:
    total = sum(one.count for one in kin)
    by_level: dict[object, list[Finding]] = {}
    for one in kin:
        by_level.setdefault((one.level, one.concern, one.kind), []).append(one)
    for alike in by_level.values():
        for part in _parts(alike, rare):
            finding = folded(part)
            variants: Counter[str] = Counter()
            for one in part:
                variants.update(dict.fromkeys(one.codes, one.count))
            among = total if finding.count <= total * _ODD_SHARE else 0
            # Templates are guesses, so a wording stays rare whatever it was grouped with.
            holds_rare = is_log(finding) and any(is_rare(one, rare) for one in part)
            tier = _tier(finding, holds_rare, bool(among))
            yield Item(finding, tier, holds_rare, dict(variants.most_common()), among)


def _parts(alike: list[Finding], rare: int) -> list[list[Finding]]:
    """Rare wordings and codes are set apart from the common ones, with an example of their own."""
    codes: Counter[tuple[str, ...]] = Counter()
    for one in alike:
        codes[tuple(one.codes)] += one.count
    odd_codes = [one for one in alike if codes[tuple(one.codes)] <= rare]
    for odd in [one for one in alike if one.count <= rare], odd_codes:
        if len(odd) <= _MAX_SET_APART and sum(one.count for one in odd) * 4 <= codes.total():
            apart = {one.id for one in odd}
            common = [one for one in alike if one.id not in apart]
            if odd and not is_severe(odd[0]):
                return [common, odd]
            return [common, *([one] for one in odd)]
    return [alike]


def _tier(finding: Finding, rare: bool, odd: bool) -> Tier:
    # A 500 among 200s is an error at whatever level the access log is written.
    if finding.level >= Level.ERROR or (finding.concern >= Level.ERROR and odd):
        return Tier.ERROR
    if finding.concern >= Level.WARNING or finding.kind is FindingKind.METRIC:
        return Tier.NOTABLE
    if finding.kind is FindingKind.CHANGE and (rare or finding.count <= 10 * RARE):
        return Tier.NOTABLE
    return Tier.RARE if rare else Tier.ROUTINE


def _taking_turns(items: list[Item]) -> list[Item]:
    """The rarest, the earliest and the commonest in turn, so that no sort crowds out another."""
    logs = [item for item in items if is_log(item.finding)]
    commonest = sorted(logs, key=lambda item: -item.finding.count)
    metrics = [item for item in items if not is_log(item.finding)]
    queues = [commonest, sorted(metrics, key=lambda item: -item.finding.size)]
    if items[0].tier is not Tier.ROUTINE:
        rarest = sorted(logs, key=lambda item: (item.finding.count, -item.finding.level))
        earliest = sorted(logs, key=lambda item: item.finding.first)
        changes = [item for item in earliest if item.finding.kind is FindingKind.CHANGE]
        queues = [rarest, earliest[:1], changes, *queues]
    if items[0].tier is Tier.RARE:
        queues = [rarest]
    turns = (item for turn in zip_longest(*queues) for item in turn if item)
    return list({item.finding.id: item for item in turns}.values())
