"""Which earlier incidents and which runbooks resemble an incident. Pure."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from rootward.adapters.runbooks import Runbook, Section
from rootward.analysis.similarity import cosine, rarities, word_vector, words, words_of_symptoms
from rootward.events.incidents import Incident
from rootward.events.memory import Feedback, Verdict
from rootward.events.telemetry import LIVE
from rootward.settings.model import MemorySettings

# An incident that says what to do is worth more than a slightly closer one that does not.
_WORTH_OF_FEEDBACK = 0.15
# Prose shares far fewer of its words with an incident than two incidents do.
MIN_RUNBOOK_SIMILARITY = 0.12
# Nearly every incident has these, which a folder of a few runbooks is too small to reveal.
_COMMONPLACE = frozenset(
    words("call code error fail line log new raise request service span time use")
)
_WEIGHT_OF_COMMONPLACE = 0.25


class Similar(NamedTuple):
    similarity: float
    incident: Incident
    feedback: Feedback | None


def similar_incidents(
    incident: Incident,
    earlier: Iterable[Incident],
    feedback: Mapping[str, Feedback],
    settings: MemorySettings,
) -> list[Similar]:
    """The most similar first; of equals, the newest."""
    near = []
    for other in earlier:
        said = feedback.get(other.id)
        if said and said.verdict is Verdict.NONE and not (said.cause or said.fix):
            said = None  # it was withdrawn
        # A replay may be someone's experiment. Feedback shows that it was taken seriously.
        trusted = incident.stream != LIVE or other.stream == LIVE or said
        similarity = cosine(incident.symptoms, other.symptoms)
        if trusted and similarity > 0 and similarity >= settings.min_similarity:
            near.append(Similar(round(similarity, 3), other, said))
    near.sort(key=lambda one: (-one.incident.opened_ns, one.incident.id))
    near.sort(key=lambda one: -one.similarity - (_WORTH_OF_FEEDBACK if one.feedback else 0))
    return sorted(near[: settings.recalled], key=lambda one: -one.similarity)


class Match(NamedTuple):
    similarity: float
    runbook: Runbook
    section: Section


class RunbookIndex:
    def __init__(self, runbooks: Sequence[Runbook]) -> None:
        self.runbooks = runbooks
        titles = [words(f"{one.title} {one.path.rpartition('.')[0]}") for one in runbooks]
        parts = [[words(" ".join(section)) for section in one.sections] for one in runbooks]
        wholes = [list(chain(title, *part)) for title, part in zip(titles, parts, strict=True)]
        self._titles = list(map(set, titles))
        self._rarity = rarities(wholes) | dict.fromkeys(_COMMONPLACE, _WEIGHT_OF_COMMONPLACE)
        self._wholes = [word_vector(whole, self._rarity) for whole in wholes]
        # Each section counts with its runbook's title, which says what it is about.
        self._sections = [
            [word_vector(title + section, self._rarity) for section in part]
            for title, part in zip(titles, parts, strict=True)
        ]

    def matches(self, incident: Incident, feedback: Feedback | None, limit: int) -> list[Match]:
        """A runbook is as similar as its whole or its best section, so length costs nothing."""
        wanted = word_vector(_words_of(incident, feedback), self._rarity)
        found = []
        for runbook, title, whole, vectors in zip(
            self.runbooks, self._titles, self._wholes, self._sections, strict=True
        ):
            shared = (wanted.keys() & whole.keys()) - _COMMONPLACE
            by_chance = len(shared) < 2 and not shared & title
            if by_chance or not vectors:
                continue
            scored = list(zip((cosine(wanted, v) for v in vectors), runbook.sections, strict=True))
            similarity = max(cosine(wanted, whole), *(score for score, _ in scored))
            _, best = max(scored, key=lambda one: (bool(one[1].text), one[0]))
            if similarity >= MIN_RUNBOOK_SIMILARITY:
                found.append(Match(round(similarity, 3), runbook, best))
        found.sort(key=lambda one: (-one.similarity, one.runbook.path))
        return [one for one in found[:limit] if one.similarity >= found[0].similarity / 2]


def _words_of(incident: Incident, feedback: Feedback | None) -> list[str]:
    texts = [incident.title, feedback.cause if feedback else ""]
    for cause in incident.causes[:1]:
        texts += [cause.entity.name, cause.kind]
        texts += [evidence.text for evidence in cause.evidence]
    texts += {f"{alert.name} {alert.summary}" for alert in incident.alerts}
    # Evidence repeats its phrases, so each word counts once; those of the title count twice.
    seen = dict.fromkeys([*words(" ".join(texts)), *words_of_symptoms(incident.symptoms)])
    return [*seen, *words(incident.title)]
