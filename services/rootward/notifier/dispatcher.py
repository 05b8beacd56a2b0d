"""Drives every receiver from one thread, which never waits for any of them."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, wait

from prometheus_client import Counter, Gauge

from rootward.adapters.http_delivery import Undelivered
from rootward.events.incidents import Incident
from rootward.events.silences import Silence
from rootward.notifier import following
from rootward.notifier.outbox import Sender
from rootward.notifier.state import Notice, State
from rootward.settings.notify import NotifySettings, Receiver

log = logging.getLogger(__name__)

_SENT = Counter("rootward_notifications_sent", "Messages delivered.", ["receiver"])
_FAILED = Counter("rootward_notifications_failed", "Tries that failed.", ["receiver"])
_DROPPED = Counter(
    "rootward_notifications_dropped", "News that was given up.", ["receiver", "reason"]
)
_MUTED = Counter(
    "rootward_notifications_muted", "News that was not to be told.", ["receiver", "reason"]
)
_WAITING = Gauge("rootward_notifications_waiting", "Incidents with news due.", ["receiver"])

Try = Future[Undelivered | None]


class Dispatcher:
    """`save` makes the state durable. `start` begins one try, and returns at once."""

    def __init__(
        self,
        settings: NotifySettings,
        state: State,
        save: Callable[[], None],
        start: Callable[[Notice, Receiver], Try],
        clock: Callable[[], int],
    ) -> None:
        self._settings, self._state, self._receivers = settings, state, settings.all_receivers()
        self._save, self._start, self._clock = save, start, clock
        state.outboxes = {
            name: one for name, one in state.outboxes.items() if name in self._receivers
        }
        self._senders = {
            name: Sender(name, receiver, state, settings, clock())
            for name, receiver in self._receivers.items()
        }
        self._tries: dict[str, tuple[Notice, Try]] = {}
        self._problems: dict[str, str] = {}
        for name in self._receivers:  # so that a first failure is an increase
            _SENT.labels(name)
            _FAILED.labels(name)
            for reason in ("refused", "stale", "overflow"):
                _DROPPED.labels(name, reason)

    def take(self, event: object) -> None:
        """It is durable after the next `work`."""
        if isinstance(event, Incident):
            following.take_incident(self._state, event, self._clock(), self._settings)
        elif isinstance(event, Silence):
            following.take_silence(self._state, event)

    def work(self, is_behind: bool = False) -> None:
        """While it is behind with reading it starts nothing, since what it knows may be over."""
        now_ns = self._clock()
        outcomes = self._collect(now_ns)
        self._forget(now_ns, is_behind)
        idle = [] if is_behind else [name for name in self._senders if name not in self._tries]
        notices = {name: self._senders[name].next_notice(now_ns) for name in idle}
        self._save()
        for name, notice in notices.items():
            if notice:
                self._tries[name] = notice, self._start(notice, self._receivers[name])
        self._count(outcomes)

    def finish(self, timeout_s: float) -> None:
        """Gives the tries under way a moment. The others are repeated after the next start."""
        wait([one for _, one in self._tries.values()], timeout_s)
        self._collect(self._clock())
        self._save()

    def _collect(self, now_ns: int) -> dict[str, Undelivered | None]:
        outcomes = {}
        for name, (notice, attempt) in list(self._tries.items()):
            if not attempt.done():
                continue
            del self._tries[name]
            sender, failure = self._senders[name], attempt.result()
            outcomes[name] = failure
            if not failure:
                sender.delivered(notice, now_ns)
                self._problems.pop(name, None)
            elif not failure.retry:
                sender.refused(notice, now_ns)
                log.error("receiver %s refused %s: %s", name, notice.id, failure)
            else:
                pause_s = sender.retry(now_ns, failure.after_s, failure.may_have_arrived)
                if self._problems.get(name) != str(failure):
                    log.warning("receiver %s: %s (trying again in %g s)", name, failure, pause_s)
                self._problems[name] = str(failure)
        return outcomes

    def _forget(self, now_ns: int, is_behind: bool) -> None:
        most = self._settings.max_incidents
        following.drop_old_silences(self._state, now_ns)
        while gone := following.to_forget(self._state, now_ns, most, is_behind):
            for one in gone:
                del self._state.incidents[one.incident.id]
            for sender in self._senders.values():
                sender.forget(gone, now_ns)

    def _count(self, outcomes: dict[str, Undelivered | None]) -> None:
        for name, failure in outcomes.items():
            (_FAILED if failure else _SENT).labels(name).inc()
        for name, sender in self._senders.items():
            _WAITING.labels(name).set(sender.waiting)
            for reason, count in sender.dropped.items():
                log.warning("receiver %s is not told of %d incidents (%s)", name, count, reason)
                _DROPPED.labels(name, reason).inc(count)
            for reason, count in sender.muted.items():
                _MUTED.labels(name, reason).inc(count)
            sender.dropped.clear()
            sender.muted.clear()
