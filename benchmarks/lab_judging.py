"""Whether incidents, in the API's shape, name a fault's causes."""

from collections.abc import Sequence
from dataclasses import dataclass

from deploy.lab.cluster import Json
from deploy.lab.faults.fault import Cause


@dataclass(frozen=True)
class Verdict:
    detected: bool = False
    named_first: bool = False
    kind_right: bool = False
    answer: str = ""


def judge(expected: Sequence[Cause], incidents: Sequence[Json]) -> Verdict:
    """One answer counts for each thing that is broken, so that guessing more gains nothing.

    The answers are the first causes of the earliest incidents. Where two things are broken and
    there is only one incident, they are its first two causes.
    """
    if not incidents:
        return Verdict()
    earliest = sorted(incidents, key=lambda one: one["opened_at"])[: len(expected)]
    each = len(expected) if len(earliest) == 1 else 1
    answers = [cause for incident in earliest for cause in incident["causes"][:each]]
    kinds = {
        cause: [answer["kind"] for answer in answers if _is(cause, answer["entity"])]
        for cause in expected
    }
    return Verdict(
        detected=True,
        named_first=all(kinds.values()),
        kind_right=all(cause.kind in found for cause, found in kinds.items()),
        answer=", ".join(f"{one['entity']['name']} {one['kind']}" for one in answers),
    )


def _is(cause: Cause, entity: Json) -> bool:
    return entity["kind"] == cause.entity and cause.name in (None, entity["name"])
