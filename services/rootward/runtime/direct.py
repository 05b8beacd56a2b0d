"""Runs the handlers by calling one after the other: no bus, no store, no state kept."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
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


def run_directly(
    events: Iterable[object], settings: Settings, keep: Callable[[object], object] | None = None
) -> Outcome:
    """Only with `keep` are contexts, figures and graphs made. It is given them, and incidents."""
    draws = keep is not None
    handlers: dict[Topic, list[Handler]] = {
        Topic.TELEMETRY: [Summarizer(settings, 0, 1)],
        Topic.SUMMARIES: [Detector(settings, 0, 1, draws)],
        Topic.OBSERVATIONS: [Observer(settings, draws)],
    }
    if draws:
        from rootward.compressor.handler import Compressor

        handlers[Topic.TELEMETRY].append(Compressor(settings, 0, 1))
    incidents: dict[str, Incident] = {}
    for offset, first in enumerate(events):
        queue = deque([first])
        while queue:
            for topic, _, event, _ in route(queue.popleft(), lambda _: 1):
                if isinstance(event, Incident):
                    incidents[event.id] = event
                for handler in handlers.get(topic, ()):
                    queue += handler.handle(event, offset)
                if keep and topic not in handlers:
                    keep(event)
    counts = sum((one.counts for some in handlers.values() for one in some), Counter[str]())
    return Outcome(list(incidents.values()), counts)
