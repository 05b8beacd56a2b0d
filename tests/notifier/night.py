"""A notifier on fake time, with its state in a real journal. Times are seconds from noon."""

from dataclasses import replace
from itertools import count

from rootward.adapters.http_delivery import Undelivered
from rootward.events.incidents import Cause, Entity, EntityKind, Status
from rootward.events.silences import Silence
from rootward.notifier.dispatcher import Dispatcher, Try
from rootward.notifier.saving import Saved
from rootward.settings.notify import NotifySettings
from rootward.times import SECOND
from tests.support.stored import NOON, incident, repair

CHAT = {"kind": "slack", "url": "http://127.0.0.1/never-called"}
DOWN = Undelivered("it answered 503", retry=True)
HANGS = object()


def at(second):
    return NOON + second * SECOND


class Night:
    """`answers` holds each receiver's failure, if it has one. `heard` is what was delivered."""

    def __init__(self, bus, receivers=None, **options):
        self.bus, self.now, self.incidents, self.numbers = bus, 0, {}, count(1)
        self.answers, self.tries, self.notices = {}, [], []
        self.restart(receivers, **options)

    def restart(self, receivers=None, **options):
        """As after kill -9: only what was saved is left."""
        receivers = {"chat": {}} if receivers is None else receivers
        given = {
            name: CHAT | {"url": f"{CHAT['url']}/{name}"} | own for name, own in receivers.items()
        }
        saved = Saved(self.bus)
        self.state, settings = saved.state, NotifySettings(receivers=given, **options)
        self.notifier = Dispatcher(
            settings, saved.state, saved.save, self._try, lambda: at(self.now)
        )

    def _try(self, notice, receiver):
        name, outcome = receiver.url.get_secret_value().rpartition("/")[2], Try()
        self.tries.append((self.now, name, notice))
        if (answer := self.answers.get(name)) is not HANGS:
            outcome.set_result(answer)
        if answer is None:
            self.notices.append((self.now, name, notice))
        return outcome

    def until(self, second, step=1):
        while self.now < second:
            self.now = min(second, self.now + step)
            self.notifier.work()  # begins a try
            self.notifier.work()  # sees its end, and begins the next
            while self.tries and self.tries[-1][0] == self.now and self._goes_on():
                pass
        return self

    def _goes_on(self):
        before = len(self.tries)
        self.notifier.work()
        return len(self.tries) > before

    def heard(self, name="chat"):
        def line(notice):
            return ", ".join(f"{one.incident.id} {'+'.join(one.moments)}" for one in notice.news)

        return [(second, line(notice)) for second, to, notice in self.notices if to == name]

    def opens(self, id, service=None, ago=0, **fields):
        cause = Cause(Entity(EntityKind.SERVICE, service or id), "code.slow", 0.8, [])
        times = dict.fromkeys(("opened_ns", "began_ns"), at(self.now - ago))
        self.incidents[id] = incident(id, causes=[cause], **times)
        return self.revises(id, ago, **fields)

    def revises(self, id, ago=0, **fields):
        stamp = {"revision": next(self.numbers), "updated_ns": at(self.now - ago)}
        self.incidents[id] = replace(self.incidents[id], **stamp, **fields)
        self.notifier.take(self.incidents[id])
        return self

    def proposes(self, id):
        repairs = [*self.incidents[id].repairs, repair(f"plan-{next(self.numbers)}")]
        return self.revises(id, status=Status.AWAITING_APPROVAL, repairs=repairs)

    def escalates(self, id, why="No repair is known", **fields):
        return self.revises(id, status=Status.ESCALATED, escalation=why, **fields)

    def resolves(self, id, ago=0, **fields):
        ended = {"status": Status.RESOLVED, "resolved_ns": at(self.now - ago)}
        return self.revises(id, ago, **ended, **fields)

    def silences(self, service, until, since=0):
        self.notifier.take(Silence(service, service, at(self.now), at(since), at(until)))
        return self
