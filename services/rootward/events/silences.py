"""A person's wish not to be disturbed about a service for a while."""

from collections.abc import Iterable
from dataclasses import dataclass

from rootward.events.incidents import Incident
from rootward.events.telemetry import LIVE


@dataclass(frozen=True)
class Silence:
    """Holds from `since_ns` to just before `until_ns`. `time_ns` is when it was said.

    Of those with one id the latest counts, so one is ended by saying it again with an earlier end.
    """

    id: str
    service: str
    time_ns: int
    since_ns: int
    until_ns: int
    by: str = ""
    reason: str = ""
    stream: str = LIVE


def covering(silences: Iterable[Silence], incident: Incident, time_ns: int) -> Silence | None:
    """The longest of those that hold at that time for what the incident blames first."""
    blamed = incident.causes[0].entity.name if incident.causes else None
    holding = (
        one
        for one in silences
        if (one.stream, one.service) == (incident.stream, blamed)
        and one.since_ns <= time_ns < one.until_ns
    )
    return max(holding, key=lambda one: (one.until_ns, one.id), default=None)


def with_silence(known: Iterable[Silence], silence: Silence) -> list[Silence]:
    """Takes one in, whatever the order of arrival and however often it comes."""
    by_id = {one.id: one for one in known}
    if silence.id not in by_id or by_id[silence.id].time_ns < silence.time_ns:
        by_id[silence.id] = silence
    return list(by_id.values())
