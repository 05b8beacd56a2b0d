"""Runs the handlers by calling one after the other: no bus, no store, no state kept."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass

from rootward.detector.handler import Detector
from rootward.events.handler import Handler
from rootward.events.incidents import Incident
from rootward.events.routing import route
from rootward.events.topics import Topic
from rootward.observer.handler import Observer
from rootward.settings.model import Settings
from rootward.summarizer.handler import Summarizer


@dataclass(frozen=True)
class Outcome:
    incidents: list[Incident]
    counts: Counter[str]


def run_directly(events: Iterable[object], settings: Settings) -> Outcome:
    handlers: dict[Topic, Handler] = {
        Topic.TELEMETRY: Summarizer(settings, 0, 1),
        Topic.SUMMARIES: Detector(settings, 0, 1),
        Topic.OBSERVATIONS: Observer(settings),
    }
    incidents: dict[str, Incident] = {}
    for offset, first in enumerate(events):
        queue = deque([first])
        while queue:
            for topic, _, event, _ in route(queue.popleft(), lambda _: 1):
                if isinstance(event, Incident):
                    incidents[event.id] = event
                elif topic in handlers:
                    queue += handlers[topic].handle(event, offset)
    counts = sum((handler.counts for handler in handlers.values()), Counter[str]())
    return Outcome(list(incidents.values()), counts)
