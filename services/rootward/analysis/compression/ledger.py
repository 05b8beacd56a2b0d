"""A bounded set of findings."""

from dataclasses import dataclass, field

from rootward.analysis.compression.findings import (
    MANY_WORDINGS,
    RARE,
    absorb,
    copy_of,
    folded,
    kindred,
    left_out,
)
from rootward.events.contexts import Finding, FindingKind, LeftOut


@dataclass
class Ledger:
    """Every record that was added is counted once, in a finding or in `left_out`."""

    limit: int
    findings: dict[str, Finding] = field(default_factory=dict)
    left_out: LeftOut = field(default_factory=LeftOut)

    def add(self, finding: Finding) -> None:
        if known := self.findings.get(finding.id):
            absorb(known, finding)
            return
        if len(self.findings) >= self.limit:
            self._make_room()
        self.findings[finding.id] = copy_of(finding)

    def _make_room(self) -> None:
        """Down to half, so that it is seldom needed."""
        findings = [one for kin in kindred(self.findings.values()) for one in _fewer(kin)]
        room = self.limit // 2
        # The commonest stay whatever they are: forgotten, they would come back looking rare.
        findings.sort(key=lambda one: -one.count)
        common = [one for one in findings[: room // 2] if one.count > RARE]
        rest = sorted(findings[len(common) :], key=_worth)
        room -= len(common)
        self.findings = {one.id: one for one in [*common, *rest[:room]]}
        self.left_out += left_out(rest[room:])


def _fewer(kin: list[Finding]) -> list[Finding]:
    alike: dict[object, list[Finding]] = {}
    for one in kin:
        alike.setdefault((one.level, one.concern, one.kind, *one.codes), []).append(one)
    return [
        one
        for wordings in alike.values()
        for one in ([folded(wordings)] if len(wordings) > MANY_WORDINGS else wordings)
    ]


def _worth(finding: Finding) -> tuple[object, ...]:
    ordinary = finding.kind is FindingKind.LOG
    return -finding.concern, -finding.level, ordinary, finding.count, finding.first, finding.id
