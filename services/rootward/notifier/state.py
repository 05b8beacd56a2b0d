"""What the notifier remembers.

There is no queue of messages. It keeps how each incident stands and what each receiver knows of
it, and sends the difference. So revisions, redeliveries and outages cannot pile anything up.
"""

from dataclasses import dataclass, field
from enum import StrEnum

from rootward.events.incidents import Incident, Status
from rootward.events.repairs import Stage
from rootward.events.silences import Silence


class Moment(StrEnum):
    OPENED = "opened"
    NEEDS_APPROVAL = "needs_approval"
    ESCALATED = "escalated"
    RESOLVED = "resolved"


def moments_of(incident: Incident) -> dict[str, Moment]:
    """Its opening and where it now stands, each under a key that is told only once."""
    moments, repairs = {"opened": Moment.OPENED}, incident.repairs
    plan, stuck = repairs[-1].id if repairs else "", stuck_repairs(incident)
    if incident.status is Status.AWAITING_APPROVAL:
        moments[f"approval/{plan}"] = Moment.NEEDS_APPROVAL
    elif incident.status is Status.ESCALATED:
        moments[f"escalated/{plan}/{stuck}"] = Moment.ESCALATED
    elif incident.status is Status.RESOLVED:  # only a stuck undo can open it again
        moments[f"resolved/{stuck}"] = Moment.RESOLVED
    return moments


def stuck_repairs(incident: Incident) -> int:
    return sum(one.stage == Stage.STUCK for one in incident.repairs)


@dataclass(frozen=True)
class Followed:
    """An incident, redacted and cut to what is told. Its latest news came at `news_ns`.

    `is_fault` is false while it is only somebody's question.
    """

    incident: Incident
    news_ns: int
    is_fault: bool


@dataclass(frozen=True)
class Told:
    """The keys of an incident's moments that are done with, and whether any was delivered."""

    keys: list[str] = field(default_factory=list)
    announced: bool = False


@dataclass(frozen=True)
class News:
    """What a notice says of one incident. `returns` counts its fault's recent earlier incidents."""

    incident: Incident
    moments: list[Moment]
    returns: int = 0


@dataclass(frozen=True)
class Notice:
    """One message: about one incident, a digest of several, or with none a test.

    `missed` counts the notifications that were dropped since the last one that arrived.
    """

    id: str
    time_ns: int
    news: list[News]
    missed: int = 0


@dataclass(frozen=True)
class Outbox:
    """One receiver, since `since_ns`. Its `notice` is saved before it is sent, so its id is stable.

    `unanswered` counts the tries of that notice which may have arrived. The rate limit allows a
    whole burst again at `rested_ns`.
    """

    since_ns: int
    told: dict[str, Told] = field(default_factory=dict)
    notice: Notice | None = None
    unanswered: int = 0
    failures: int = 0
    retry_ns: int = 0
    rested_ns: int = 0
    missed: int = 0

    def owes(self, incident: Incident) -> bool:
        told = self.told.get(incident.id)
        return not told or bool(moments_of(incident).keys() - told.keys)


@dataclass
class State:
    """Its records are replaced and never changed, which is how it is seen what to save."""

    incidents: dict[str, Followed] = field(default_factory=dict)
    silences: dict[str, Silence] = field(default_factory=dict)
    outboxes: dict[str, Outbox] = field(default_factory=dict)
