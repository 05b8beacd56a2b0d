"""Adding findings up, and telling the severe from the routine."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rootward.analysis.redaction import redact
from rootward.analysis.templates import learn
from rootward.events.contexts import Context, Finding, FindingKind, LeftOut
from rootward.events.telemetry import Level

RARE = 2  # records; in a large input, more
FEW = 6  # records that are rare too, if masking made one wording of several
MAX_VALUES = 6
MAX_WORDS = 40
# More rare wordings of one template than this are a variable, such as a user's name.
MANY_WORDINGS = 12
_WORD = re.compile(r"\w(?:[\w.$/-]*\w)?")


def is_severe(finding: Finding) -> bool:
    return finding.concern >= Level.WARNING


def is_rare(finding: Finding, rare: int = RARE) -> bool:
    return finding.count <= (max(rare, FEW) if finding.words else rare)


def is_log(finding: Finding) -> bool:
    return finding.kind in (FindingKind.LOG, FindingKind.CHANGE)


def records_in(findings: Iterable[Finding]) -> int:
    return sum(one.count for one in findings if is_log(one))


def left_out(findings: Sequence[Finding]) -> LeftOut:
    return LeftOut(len(findings), sum(map(is_severe, findings)), records_in(findings))


def note(values: list[str], more: Iterable[str], limit: int = MAX_VALUES) -> None:
    for value in more:
        if len(values) < limit and value not in values:
            values.append(value)


def copy_of(finding: Finding) -> Finding:
    addresses, hosts, words = list(finding.addresses), list(finding.hosts), list(finding.words)
    return replace(finding, addresses=addresses, hosts=hosts, words=words)


def absorb(finding: Finding, other: Finding) -> None:
    """Adds `other`, whose records must not be among those of `finding`."""
    if not is_log(finding) and other.last > finding.last:
        finding.latest = other.latest or other.example
    elif not is_log(finding):
        finding.latest = finding.latest or finding.example
    if other.first < finding.first:
        finding.first, finding.after = other.first, other.after
        finding.example = other.example or finding.example
    finding.example = finding.example or other.example
    finding.last = max(finding.last, other.last)
    finding.count += other.count
    finding.size = max(finding.size, other.size)
    note(finding.addresses, other.addresses)
    note(finding.hosts, other.hosts)
    note(finding.words, other.words, MAX_WORDS)


def kindred(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The findings of each service's templates, each list in order of first appearance."""
    ordered = sorted(findings, key=lambda one: (one.first, one.id))
    template_of = _templates([one.pattern for one in ordered if is_log(one)])
    groups: dict[tuple[str, object], list[Finding]] = {}
    for one in ordered:
        template = template_of[one.pattern] if is_log(one) else one.id
        groups.setdefault((one.service, template), []).append(one)
    return list(groups.values())


def _templates(patterns: list[str]) -> dict[str, str]:
    """Across levels, so that a failure is seen beside the successes of its template."""
    distinct = sorted(set(patterns))
    learned = learn((Level.UNKNOWN, pattern) for pattern in distinct)
    return {distinct[member]: text for text, members in learned for member in members}


def folded(wordings: Sequence[Finding]) -> Finding:
    """One finding with the first one's example, and the words in which the others differ."""
    whole = copy_of(wordings[0])
    known = set(_WORD.findall(whole.pattern))
    places: dict[int, list[str]] = {}
    for other in wordings[1:]:
        absorb(whole, other)
        for at, word in enumerate(_WORD.findall(other.pattern)):
            if word not in known:
                note(places.setdefault(at, []), [word[:80]], MANY_WORDINGS + 1)
    # A place that takes few words changes the meaning; one that takes many holds a name.
    names, whole.words = whole.words, []
    for words in sorted(places.values(), key=len):
        note(whole.words, words[:3] if len(words) > MANY_WORDINGS else words, MAX_WORDS)
    note(whole.words, names, MAX_WORDS)
    return whole


def redacted(context: Context) -> Context:
    """For use before a digest, whose shortening may part a secret from its name."""
    return replace(context, findings=list(map(_redacted, context.findings)))


def _redacted(finding: Finding) -> Finding:
    texts = finding.pattern, finding.example, finding.latest
    pattern, example, latest = map(redact, texts)
    if (pattern, example, latest) == texts:
        return finding
    # The words in which its other records differ may be other secrets.
    return replace(finding, pattern=pattern, example=example, latest=latest, words=[])
