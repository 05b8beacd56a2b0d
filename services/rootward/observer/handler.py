"""The observer: one timeline for each stream that this partition owns."""

from collections import Counter
from collections.abc import Mapping, Sequence

from rootward.analysis.cluster.ledger import Ledger, Shard
from rootward.analysis.frontier import EndedStreams
from rootward.events.alerts import Alert, Focus
from rootward.events.cluster import ClusterUpdate
from rootward.events.handler import Handler
from rootward.events.incidents import Incident
from rootward.events.memory import Feedback
from rootward.events.windows import Report
from rootward.observer.agent.agent import AgentEvent
from rootward.observer.state import StreamState
from rootward.observer.survey import survey
from rootward.observer.timeline import Timeline
from rootward.settings.model import Settings

Observation = Report | Alert | Focus | Feedback | ClusterUpdate | AgentEvent


class Observer(Handler):
    def __init__(self, settings: Settings, draws: bool = True) -> None:
        """With `draws`, it also gives graphs and figures."""
        self.counts = Counter()
        self._settings, self._draws = settings, draws
        self._streams: dict[str, StreamState] = {}
        self._ledgers: dict[str, Ledger] = {}
        self._ended = EndedStreams()

    def handle(self, event: object, offset: int) -> Sequence[object]:
        if not isinstance(event, Observation) or event.stream in self._ended:
            return []
        state = self._streams.setdefault(event.stream, StreamState(event.stream))
        if isinstance(event, Focus):
            state.focus_ns = event.time_ns
            return []
        timeline = Timeline(state, self._ledger(event.stream), self._settings)
        if isinstance(event, Feedback):
            timeline.take_feedback(event)
            return []
        if isinstance(event, Report):
            made = [*timeline.take_report(event), *timeline.work(0)]
        elif isinstance(event, Alert):
            made = [*timeline.take_alert(event), *timeline.work(event.time_ns)]
        elif isinstance(event, ClusterUpdate):
            made = [*timeline.take_update(event), *timeline.work(event.time_ns)]
        else:
            made = timeline.work(event.time_ns, event)
        if state.frontier.final:
            del self._streams[event.stream], self._ledgers[event.stream]
            self._ended.add(event.stream)
        # Of several revisions that one event brings, only the last is worth sending.
        incidents = {one.id: one for one in made if isinstance(one, Incident)}
        if self._draws:
            made += survey(state, timeline.absorbed, incidents.values(), self._settings.windows)
        return [*incidents.values(), *(one for one in made if not isinstance(one, Incident))]

    def _ledger(self, stream: str) -> Ledger:
        return self._ledgers.setdefault(stream, Ledger(stream))

    def state(self) -> Mapping[str, object]:
        streams = {f"streams/{name}": state for name, state in self._streams.items()}
        shards = (shard for ledger in self._ledgers.values() for shard in ledger.shards())
        objects = {f"objects/{shard.stream}/{shard.number}": shard for shard in shards}
        return {"ended": self._ended, **streams, **objects}

    def restore(self, state: Mapping[str, object]) -> None:
        for record in state.values():
            if isinstance(record, EndedStreams):
                self._ended = record
            elif isinstance(record, StreamState):
                self._streams[record.stream] = record
            elif isinstance(record, Shard):
                self._ledger(record.stream).restore(record)
