"""Symptoms and prose as sparse vectors, so that like can be told from unlike.

Vectors are stored with incidents: a change here makes older ones seem less alike.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

Vector = dict[str, float]

_MOST_FACTS = 40
_MOST_FEATURES = 128
_MOST_WORDS = 16  # of one symptom
_LONGEST_TEXT = 600
_LONGEST_NAME = 100

# The share that each part of a symptom has in its similarity to another.
# Words count once anywhere, and once more if the same service says them.
_BOTH, _SERVICE, _KIND, _WORDING, _OWN_WORDING = 0.2, 0.08, 0.17, 0.3, 0.25

_RUN = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Hexadecimal, or the five characters without a vowel that end the name of a pod.
_GENERATED = re.compile(r"[a-f]{6,}|(?!https)[bcdfghjklmnpqrstvwxz]{5}")
_NUMBERED = re.compile(r"(?![a-f]+\d)([a-z]{3,})\d+")  # as in node12
_ENDING = re.compile(r"(?<=...)(?:ing|ed|ly|ures?|es|e|(?<!s)s)$")
_FILLER = """
    an and any are as at be been but by can did do does for from had has have if in into is it its
    may more ms my no not of on or our should since so than that the their them then there these
    they this to up us was we were what when which while will with you your
"""
_STOP_WORDS = frozenset(_FILLER.split())


def words(text: str) -> list[str]:
    """The stems of its words, in order, without numbers, generated ids and filler."""
    found = []
    for run in _RUN.findall(text):
        if numbered := _NUMBERED.fullmatch(run.lower()):
            run = numbered[1]
        if run.isalpha() and len(run) <= _LONGEST_NAME:
            found += _CAMEL_HUMP.sub(" ", run).casefold().split()
    return [
        _ENDING.sub("", word)
        for word in found
        if len(word) > 1 and word not in _STOP_WORDS and not _GENERATED.fullmatch(word)
    ]


def symptom_vector(facts: Iterable[tuple[str, str, str]]) -> Vector:
    """Of length 1, from (service, kind of signal, free text), the most important first.

    Facts of one service and kind are one symptom, so ten pods that fail weigh as much as one.
    """
    symptoms: dict[tuple[str, str], list[str]] = {}
    for service, kind, text in islice(facts, _MOST_FACTS):
        service, kind = service[:_LONGEST_NAME], kind[:_LONGEST_NAME]
        own_name = set(words(service))
        said = [word for word in words(text[:_LONGEST_TEXT]) if word not in own_name]
        symptoms.setdefault((service, kind), []).extend(said)
    vector: Vector = {}
    for rank, ((service, kind), said) in enumerate(symptoms.items(), 1):
        distinct = list(dict.fromkeys(said or words(kind)))[:_MOST_WORDS]
        shares = {
            f"both:{service} {kind}": _BOTH,
            f"service:{service}": _SERVICE,
            f"kind:{kind}": _KIND,
            **{f"word:{word}": _WORDING / len(distinct) for word in distinct},
            **{f"said:{service} {word}": _OWN_WORDING / len(distinct) for word in distinct},
        }
        for feature, share in shares.items():
            vector[feature] = max(vector.get(feature, 0), math.sqrt(share) / rank)
    kept = dict(sorted(vector.items(), key=lambda item: (-item[1], item[0]))[:_MOST_FEATURES])
    length = math.hypot(*kept.values())
    return {feature: round(weight / length, 4) for feature, weight in kept.items()}


def words_of_symptoms(symptoms: Mapping[str, float]) -> list[str]:
    """The stems that `symptom_vector` kept of the free text."""
    return sorted(name.removeprefix("word:") for name in symptoms if name.startswith("word:"))


def rarities(documents: Iterable[Iterable[str]]) -> Vector:
    """How much each word tells these documents apart: its inverse document frequency."""
    distinct = [set(document) for document in documents]
    holders = Counter(word for document in distinct for word in document)
    return {word: math.log(1 + len(distinct) / count) for word, count in holders.items()}


def word_vector(said: Iterable[str], rarity: Mapping[str, float]) -> Vector:
    """A word that no document has weighs as the commonest does: it only lessens the match."""
    least = math.log(2)
    return {
        word: (1 + math.log(count)) * rarity.get(word, least)
        for word, count in Counter(said).items()
    }


def cosine(a: Mapping[str, float], b: Mapping[str, float]) -> float:
    """From 0 (nothing in common, or nothing at all) to 1."""
    product = math.fsum(a[feature] * b[feature] for feature in a.keys() & b.keys())
    if product <= 0:
        return 0.0
    return min(1.0, product / math.hypot(*a.values()) / math.hypot(*b.values()))
