"""Holds a model's conclusion to the evidence that it cites."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rootward.analysis.faithfulness import unfounded
from rootward.consultant.kinds import known

_LONGEST_CLAIM = 400
_MOST_CITATIONS = 8
_LABEL = re.compile(r"\bE\d+\b")


class Evidence(NamedTuple):
    """Only `text` supports a claim, since a `title` may repeat what the model itself asked."""

    text: str
    title: str = ""
    failed: bool = False
    subject: str = ""  # the name of what the probe was pointed at

    @property
    def wording(self) -> str:
        return f"{self.title}: {self.text}" if self.title else self.text


class Conclusion(NamedTuple):
    service: str
    claim: str
    kind: str = ""
    evidence: Sequence[str] = ()
    option: str = ""

    def tidied(self) -> "Conclusion":
        """People read the claim, on one line and in a terminal."""
        printable = "".join(one if one.isprintable() else " " for one in self.claim)
        labels = list(dict.fromkeys(one.strip().upper() for one in self.evidence))
        claim = " ".join(printable.split())
        return self._replace(claim=claim, kind=known(self.kind), evidence=labels)


def flaw(conclusion: Conclusion, evidence: Mapping[str, Evidence], services: Sequence[str]) -> str:
    """Empty if there is none. It compares names and numbers: a false claim of true ones passes."""
    if not 0 < len(conclusion.claim) <= _LONGEST_CLAIM:
        return f"the claim must be a sentence or two, of at most {_LONGEST_CLAIM} characters"
    if not 0 < len(conclusion.evidence) <= _MOST_CITATIONS:
        return f"it must cite from 1 to {_MOST_CITATIONS} pieces of evidence"
    if not evidence.keys() >= set(conclusion.evidence):
        return f"it cites evidence that does not exist; there is {', '.join(evidence) or 'none'}"
    if failed := [label for label in conclusion.evidence if evidence[label].failed]:
        return f"it cites a probe that failed: {', '.join(failed)}"
    cited, names = [evidence[label] for label in conclusion.evidence], _names(services)
    about = {name for one in cited for name in names.findall(f"{one.subject}\n{one.text}")}
    if conclusion.service not in about:
        return f"nothing that it cites is about {conclusion.service}"
    if invented := unfounded(
        _own_words(conclusion, evidence), "\n".join(one.text for one in cited)
    ):
        return f"the claim has what its citations lack: {', '.join(invented[:5])[:200]}"
    return ""


def _names(services: Sequence[str]) -> re.Pattern[str]:
    """The longest that fits: cart is named by its pod cart-7d9f, not by the service cart-db."""
    names = "|".join(map(re.escape, sorted(services, key=len, reverse=True)))
    return re.compile(rf"(?<![\w-])(?:{names})(?![^\W_])")


def _own_words(conclusion: Conclusion, evidence: Mapping[str, Evidence]) -> str:
    """The claim without the labels, service and kind that it may repeat from elsewhere."""
    claim = _LABEL.sub(lambda found: "" if found[0] in evidence else found[0], conclusion.claim)
    given = "|".join(map(re.escape, (conclusion.service, conclusion.kind)))
    return re.sub(rf"(?<![\w.-])(?:{given})(?![\w-]|[.:]\w)", "", claim)
