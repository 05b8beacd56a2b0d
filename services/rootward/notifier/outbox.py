"""One receiver's next message: the stages, then the rate limit, then retries. It does no I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import blake2b

from rootward.events.incidents import Incident, Status
from rootward.notifier.stages import Candidate, Verdict, fault_of, judge
from rootward.notifier.state import Followed, News, Notice, Outbox, State, Told, moments_of
from rootward.settings.notify import NotifySettings, Receiver
from rootward.times import nanoseconds

_LONGEST_BACKOFF_S = 60
_LONGEST_RETRY_AFTER_S = 3600
_URGENCY = {Status.AWAITING_APPROVAL: 0, Status.ESCALATED: 0, Status.RESOLVED: 2}


class Sender:
    """Works on the receiver's outbox in `state`, and counts by reason what it does not tell."""

    def __init__(
        self, name: str, receiver: Receiver, state: State, settings: NotifySettings, now_ns: int
    ) -> None:
        self._name, self._receiver, self._state, self._settings = name, receiver, state, settings
        self._interval_ns = nanoseconds(settings.interval_s)
        self.muted, self.dropped = Counter[str](), Counter[str]()
        self.waiting = 0
        state.outboxes.setdefault(name, Outbox(now_ns))

    @property
    def _outbox(self) -> Outbox:
        return self._state.outboxes[self._name]

    def _keep(self, outbox: Outbox) -> None:
        self._state.outboxes[self._name] = outbox

    def next_notice(self, now_ns: int) -> Notice | None:
        """Save the state, send it, and call `delivered`, `refused` or `retry` before this again."""
        if (notice := self._outbox.notice) and self._is_outdated(notice, now_ns):
            self._withdraw(notice, now_ns)
        due = self._due(now_ns)
        self.waiting, outbox = len(due), self._outbox
        if now_ns < outbox.retry_ns:
            return None
        if not outbox.notice:
            spare = self._settings.burst + min(0, now_ns - outbox.rested_ns) // self._interval_ns
            if not due or spare < 1:
                return None
            notice = self._compose(due if spare == 1 else _most_pressing(due), now_ns)
            outbox = replace(outbox, notice=notice)
        self._keep(replace(outbox, unanswered=outbox.unanswered + 1))
        return outbox.notice

    def delivered(self, notice: Notice, now_ns: int) -> None:
        self._settle((one.incident for one in notice.news), announced=True)
        self._keep(replace(self._spent(now_ns), missed=self._outbox.missed - notice.missed))

    def refused(self, notice: Notice, now_ns: int) -> None:
        self._settle(one.incident for one in notice.news)
        self._drop("refused", len(notice.news))
        self._keep(self._spent(now_ns))

    def retry(self, now_ns: int, after_s: float, may_have_arrived: bool) -> float:
        """Returns the seconds until the next try."""
        outbox = self._outbox
        backoff_s = min(1 << min(outbox.failures, 10), _LONGEST_BACKOFF_S)
        pause_s = max(backoff_s, min(after_s, _LONGEST_RETRY_AFTER_S))
        unanswered = outbox.unanswered - (not may_have_arrived)
        retry_ns, failures = now_ns + nanoseconds(pause_s), outbox.failures + 1
        self._keep(replace(outbox, unanswered=unanswered, failures=failures, retry_ns=retry_ns))
        return pause_s

    def forget(self, gone: Sequence[Followed], now_ns: int) -> None:
        """For incidents that have been taken out of the state."""
        for followed in gone:
            if self._outbox.owes(followed.incident):
                # As it would be judged after its wait.
                verdict = judge(self._candidate(replace(followed, news_ns=0), [], now_ns))
                self._drop("overflow", verdict is None)
        told = {id: one for id, one in self._outbox.told.items() if id in self._state.incidents}
        self._keep(replace(self._outbox, told=told))

    def _spent(self, now_ns: int) -> Outbox:
        """Done with its notice, which now counts against the rate limit."""
        rested_ns = max(self._outbox.rested_ns, now_ns) + self._interval_ns
        return replace(self._outbox, notice=None, unanswered=0, failures=0, rested_ns=rested_ns)

    def _candidate(self, followed: Followed, alike: list[Incident], now_ns: int) -> Candidate:
        silences = self._state.silences.values()
        return Candidate(
            followed, alike, silences, self._receiver, self._outbox, self._settings, now_ns
        )

    def _due(self, now_ns: int) -> list[Candidate]:
        """Most pressing first. What will never be told is settled on the way."""
        followed = self._state.incidents.values()
        if not (owed := [one for one in followed if self._outbox.owes(one.incident)]):
            return []
        by_fault, due, never = defaultdict[object, list[Incident]](list), [], []
        for one in followed:
            if one.is_fault:
                by_fault[fault_of(one.incident)].append(one.incident)
        for one in owed:
            alike = [it for it in by_fault[fault_of(one.incident)] if it is not one.incident]
            verdict = judge(candidate := self._candidate(one, alike, now_ns))
            if verdict is None:
                due.append(candidate)
            elif verdict is not Verdict.WAIT:
                never.append(one.incident)
                if verdict is Verdict.STALE:
                    self._drop(verdict.value, 1)
                else:
                    self.muted[verdict.value] += 1
        if never:
            self._settle(never)
        return sorted(due, key=_precedence)

    def _compose(self, chosen: Sequence[Candidate], now_ns: int) -> Notice:
        about = sorted((one.incident.id, *moments_of(one.incident)) for one in chosen)
        digest = blake2b(repr((self._name, about)).encode(), digest_size=12).hexdigest()
        news = [News(one.incident, one.moments, one.returns) for one in chosen]
        return Notice(f"msg_{digest}", now_ns, news, self._outbox.missed)

    def _is_outdated(self, notice: Notice, now_ns: int) -> bool:
        """Nobody should be asked to approve what has been resolved while their chat was down."""
        for news in notice.news:
            followed = self._state.incidents.get(news.incident.id)
            if not followed or moments_of(followed.incident) != moments_of(news.incident):
                return True
            if judge(self._candidate(replace(followed, news_ns=0), [], now_ns)):
                return True
        return False

    def _withdraw(self, notice: Notice, now_ns: int) -> None:
        outbox, told = self._outbox, dict(self._outbox.told)
        if outbox.unanswered:  # the receiver may know of them, and must then hear how they end
            for id in {one.incident.id for one in notice.news} & self._state.incidents.keys():
                told[id] = replace(told.get(id, Told()), announced=True)
            outbox = replace(self._spent(now_ns), told=told, failures=outbox.failures)
        self._keep(replace(outbox, notice=None))

    def _settle(self, incidents: Iterable[Incident], announced: bool = False) -> None:
        told = dict(self._outbox.told)
        for incident in incidents:
            if incident.id in self._state.incidents:
                old = told.get(incident.id, Told())
                keys = sorted({*old.keys, *moments_of(incident)})
                told[incident.id] = Told(keys, old.announced or announced)
        self._keep(replace(self._outbox, told=told))

    def _drop(self, reason: str, count: int) -> None:
        if count:
            self.dropped[reason] += count
            self._keep(replace(self._outbox, missed=self._outbox.missed + count))


def _group_of(one: Candidate) -> object:
    """What does not merit a message each: the late, the merged, and the returns of one fault."""
    if one.is_late or one.incident.merged_into:
        return None
    is_urgent = one.incident.status is Status.AWAITING_APPROVAL
    return fault_of(one.incident) if one.returns and not is_urgent else one.incident.id


def _precedence(one: Candidate) -> tuple[int, int, int, str]:
    incident = one.incident
    urgency = _URGENCY.get(incident.status, 1)
    return urgency, -incident.severity.rank, incident.opened_ns, incident.id


def _most_pressing(due: Sequence[Candidate]) -> list[Candidate]:
    first = _group_of(due[0])
    return [one for one in due if _group_of(one) == first]
