"""Holds a model's summary to the text that it summarises."""

import re
from enum import StrEnum
from typing import NamedTuple

from rootward.analysis.compression.entities import critical_entities

_LEAST_SHARED_WORDS = 3
_LIST_NUMBER = re.compile(r"(?m)^ {0,8}\d{1,2}[.)] ")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_TOKEN = re.compile(r"/?\w++(?:[.:/]++\w++)*+")
# Numbers, and names that are no words: db_pool, example.org, /etc/hosts, OutOfMemory.
_SPECIFIC = re.compile(r"[\d_]|\w\w\.\w\w|/.*/|[a-z]{2}[A-Z][a-z]")
_QUANTITY = re.compile(r"(\d[\d.:]*+)(?:[a-zA-Z]{1,3})?")
_WORD = re.compile(r"[^\W\d_]{4,}+")


class Outcome(StrEnum):
    KEPT = "kept"
    REPAIRED = "repaired"
    DISCARDED = "discarded"


class Checked(NamedTuple):
    outcome: Outcome
    text: str  # empty if it was discarded
    reason: str


def check(summary: str, source: str) -> Checked:
    """It compares names and numbers. A false claim made of true ones passes."""
    summary = summary.strip()
    claims, facts = _plain(_LIST_NUMBER.sub("", summary)), _plain(source)
    if invented := unfounded(claims, facts):
        return Checked(Outcome.DISCARDED, "", f"not in the logs: {', '.join(invented[:5])[:200]}")
    words = _words(facts)
    if not claims or len(words & _words(claims)) < min(_LEAST_SHARED_WORDS, len(words)):
        return Checked(Outcome.DISCARDED, "", "it is not about the logs")
    dropped = sorted(one for one in critical_entities(source) if not _mentions(claims, _plain(one)))
    if not dropped:
        return Checked(Outcome.KEPT, summary, "nothing critical was dropped")
    repaired = f"{summary}\nAlso in the logs: {', '.join(dropped)}"
    return Checked(Outcome.REPAIRED, repaired, f"{len(dropped)} put back")


def unfounded(claims: str, source: str) -> list[str]:
    """The addresses, codes, numbers, paths and identifiers of `claims` that `source` lacks."""
    claims, source = _plain(claims), _plain(source)
    named = critical_entities(claims) | _specifics(claims)
    return sorted(one for one in named if not _mentions(source, one))


def _plain(text: str) -> str:
    return _THOUSANDS.sub("", text)


def _specifics(text: str) -> set[str]:
    """Without units, since 30s may be written 30 s."""
    tokens = (token for token in _TOKEN.findall(text) if _SPECIFIC.search(token))
    return {found[1] if (found := _QUANTITY.fullmatch(one)) else one for one in tokens}


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _mentions(text: str, entity: str) -> bool:
    """Whole: 10.0.0.1 is not in 10.0.0.12, nor 500 in 5000, but 412 is in x412."""
    before = r"(?<![^\W\d_])" if entity[:1].isalpha() else ""
    before = r"(?<!\d)(?<!\d\.)" if entity[:1].isdigit() else before
    after = r"(?!\.?\d)" if entity[-1:].isdigit() else r"(?![^\W_])"
    return bool(re.search(before + re.escape(entity) + after, text, re.IGNORECASE))
