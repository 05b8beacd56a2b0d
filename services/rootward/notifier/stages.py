"""What stands between an incident's news and a receiver. The first stage that objects decides."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from rootward.events.alerts import Severity
from rootward.events.incidents import Incident, Status
from rootward.events.silences import Silence, covering
from rootward.notifier.state import Followed, Moment, Outbox, Told, moments_of, stuck_repairs
from rootward.settings.notify import NotifySettings, Receiver
from rootward.times import nanoseconds


class Verdict(Enum):
    WAIT = "wait"  # the only one that is not final
    QUESTION = "question"
    MERGED = "merged"
    SEVERITY = "severity"
    SILENCED = "silenced"
    MOMENT = "moment"
    HISTORY = "history"
    STALE = "stale"


@dataclass(frozen=True)
class Candidate:
    """An incident with news for a receiver. `alike` are the others of the same fault."""

    followed: Followed
    alike: list[Incident]
    silences: Collection[Silence]
    receiver: Receiver
    outbox: Outbox
    settings: NotifySettings
    now_ns: int

    @property
    def incident(self) -> Incident:
        return self.followed.incident

    @property
    def told(self) -> Told:
        return self.outbox.told.get(self.incident.id) or Told()

    @property
    def is_over(self) -> bool:
        return self.incident.status is Status.RESOLVED

    @property
    def is_late(self) -> bool:
        time_ns = self.incident.resolved_ns or self.incident.updated_ns
        return self.now_ns - time_ns > nanoseconds(self.settings.stale_s)

    @cached_property
    def returns(self) -> int:
        """How many incidents of its fault came before it, each soon after the last had ended."""
        count, opened_ns, flap_ns = 0, self.incident.opened_ns, nanoseconds(self.settings.flap_s)
        for other in sorted(self.alike, key=lambda one: -one.opened_ns):
            if other.resolved_ns and 0 <= opened_ns - other.resolved_ns < flap_ns:
                count, opened_ns = count + 1, other.opened_ns
        return count

    @property
    def moments(self) -> list[Moment]:
        """Those that the receiver has chosen and not been told."""
        chosen = set(self.receiver.moments or self.settings.moments)
        if not (self.told.announced or Moment.OPENED in chosen or chosen == {Moment.RESOLVED}):
            chosen -= {Moment.RESOLVED}  # it would be the end of something that it never heard of
        moments = moments_of(self.incident).items()
        return [moment for key, moment in moments if key not in self.told.keys and moment in chosen]


def fault_of(incident: Incident) -> object:
    """Equal for the incidents of a fault that comes back."""
    if incident.merged_into:
        return incident.id
    return next(((cause.entity, cause.kind) for cause in incident.causes), incident.title)


def _unless_it_changes(one: Candidate, verdict: Verdict) -> Verdict:
    return verdict if one.is_over else Verdict.WAIT


def _question(one: Candidate) -> Verdict | None:
    return None if one.followed.is_fault else _unless_it_changes(one, Verdict.QUESTION)


def _merged(one: Candidate) -> Verdict | None:
    return Verdict.MERGED if one.incident.merged_into and not one.told.announced else None


def _severity(one: Candidate) -> Verdict | None:
    least = Severity(one.receiver.min_severity or one.settings.min_severity)
    if one.told.announced or one.incident.severity.rank >= least.rank:
        return None
    return _unless_it_changes(one, Verdict.SEVERITY)


def _silence(one: Candidate) -> Verdict | None:
    if (one.is_over and one.told.announced) or stuck_repairs(one.incident):
        return None
    if covering(one.silences, one.incident, one.incident.resolved_ns or one.now_ns):
        return _unless_it_changes(one, Verdict.SILENCED)
    return None


def _history(one: Candidate) -> Verdict | None:
    ended_before = (one.incident.resolved_ns or one.now_ns) < one.outbox.since_ns
    return Verdict.HISTORY if ended_before and not one.told.announced else None


def _coalescing(one: Candidate) -> Verdict | None:
    is_due = one.now_ns >= one.followed.news_ns + nanoseconds(one.settings.wait_s)
    return None if is_due else Verdict.WAIT


def _flapping(one: Candidate) -> Verdict | None:
    """The end of a fault that has come back is kept until it lasts, and so are further returns.

    The receiver's last word meanwhile is that the fault is there, which is the safe one.
    """
    incident, outbox = one.incident, one.outbox
    is_urgent = incident.status is Status.AWAITING_APPROVAL or stuck_repairs(incident)
    if is_urgent or not one.returns:
        return None
    kept = [it for it in (*one.alike, incident) if it.resolved_ns and outbox.owes(it)]
    known = [it for it in kept if outbox.told.get(it.id, Told()).announced]
    if not one.is_over and all(it.severity.rank < incident.severity.rank for it in known):
        return None
    changed_ns = max(it.resolved_ns or it.opened_ns for it in (*one.alike, incident))
    oldest_ns = min((it.resolved_ns or 0 for it in kept), default=0)
    until_ns = min(
        changed_ns + nanoseconds(one.settings.flap_s),
        oldest_ns + nanoseconds(one.settings.stale_s / 2),  # well before any is stale
    )
    return Verdict.WAIT if one.now_ns < until_ns else None


def _chosen(one: Candidate) -> Verdict | None:
    return None if one.moments else Verdict.MOMENT


def _stale(one: Candidate) -> Verdict | None:
    return Verdict.STALE if one.is_over and one.is_late and not one.told.announced else None


STAGES: list[Callable[[Candidate], Verdict | None]] = [
    _question,
    _merged,
    _severity,
    _silence,
    _history,
    _coalescing,
    _flapping,
    _chosen,
    _stale,
]


def judge(one: Candidate) -> Verdict | None:
    """None if it is to be told now."""
    return next(filter(None, (stage(one) for stage in STAGES)), None)
