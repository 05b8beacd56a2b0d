"""Plays a cluster's history, beside generated traffic, to the handlers as live events."""

from collections import deque

from rootward.events.cluster import MANIFEST, Change, ClusterUpdate, Listing
from rootward.events.codec import Decoder, encode
from rootward.events.figures import ServiceGraph
from rootward.events.incidents import Incident
from rootward.events.memory import Task
from rootward.events.routing import route
from rootward.events.telemetry import LIVE, Batch, Logs, Metrics, Spans, Watermark
from rootward.events.topics import Topic
from rootward.runtime.services import OBSERVER
from rootward.settings.model import Settings
from tests.support.clusters import LISTED, objects
from tests.support.pipeline import SERVICES
from tests.support.traffic import Traffic, at

KINDS = (*LISTED, "RoleBinding", "ClusterRoleBinding")
STEP_S, LATENESS_S = 2, 10


class Seen:
    """The handlers, and what has come out of them.

    `answer` stands for the other services: from an event and the time, to events in reply.
    """

    def __init__(self, settings, answer=None):
        self.answer, self.sent, self.revisions, self.second = answer, [], [], 0
        self.settings, self.changes, self._incidents = settings, [], {}
        self.graphs = []
        self._handlers = {one.topic: one.handler(settings, 0, 1) for one in SERVICES}

    @property
    def incidents(self):
        return list(self._incidents.values())

    def send(self, first):
        queue = deque([first])
        while queue:
            for topic, _, event, _ in route(queue.popleft(), lambda _: 1):
                if isinstance(event, Incident):
                    self._incidents[event.id] = event
                    self.revisions.append(event)
                elif isinstance(event, Change):
                    self.changes.append(event)
                elif isinstance(event, ServiceGraph):
                    self.graphs.append(event)
                elif topic in self._handlers:
                    queue += self._handlers[topic].handle(event, 0)
                elif topic not in (Topic.INCIDENTS, Topic.FIGURES) or isinstance(event, Task):
                    self.sent.append(event)
                    queue += self.answer(event, at(self.second)) if self.answer else []

    def all(self, kind):
        return [event for event in self.sent if isinstance(event, kind)]

    def restart_observer(self):
        decoder, fresh = Decoder(OBSERVER.keeps), OBSERVER.handler(self.settings, 0, 1)
        saved = self._handlers[OBSERVER.topic].state()
        fresh.restore({key: decoder.decode(encode(one)) for key, one in saved.items()})
        self._handlers[OBSERVER.topic] = fresh


def listings(typed, kinds=KINDS):
    def names(kind):
        return [f"{one.ref.namespace}/{one.ref.name}" for one in typed if one.ref.kind == kind]

    return [Listing(kind, "", names(kind)) for kind in kinds]


def watched(
    history,
    seconds,
    made=None,
    *,
    declared=(),
    also=None,
    restart_s=None,
    settings=None,
    answer=None,
):
    """`history` maps seconds to all that the cluster holds from then on; None is no contact.

    `also` maps seconds to a function from the incidents so far to one more event. Every
    `restart_s` the observer starts again from its saved state.
    """
    seen, made, in_contact = Seen(settings or Settings(), answer), made or Traffic(), True
    send = seen.send
    wanted = objects(declared)
    names = [f"{one.ref.kind}/{one.ref.namespace}/{one.ref.name}" for one in wanted]
    send(ClusterUpdate(LIVE, at(0), [], wanted, [], [Listing(MANIFEST, "", names)], settled=False))
    for second in range(0, seconds, STEP_S):
        seen.second = second
        in_contact = history.get(second, in_contact or None) is not None
        if history.get(second) is not None:
            typed = objects(history[second])
            send(ClusterUpdate(LIVE, at(second), typed, listings=listings(typed)))
        elif in_contact:
            send(ClusterUpdate(LIVE, at(second)))
        for kind, rows in ((Spans, made.spans), (Logs, made.logs), (Metrics, made.metrics)):
            if due := [row for row in rows if at(second - STEP_S) <= row.time_ns < at(second)]:
                send(Batch.of(LIVE, kind.of(due), at(second)))
        send(Watermark(LIVE, "test", at(second - LATENESS_S), at(second)))
        if second in (also or {}):
            send(also[second](seen.incidents))
        if restart_s and second % restart_s == 0:
            seen.restart_observer()
    return seen
