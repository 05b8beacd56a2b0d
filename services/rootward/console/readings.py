"""What the API and the pages both read. They share one of these, and so its caches and threads."""

from collections.abc import Callable, Sequence
from typing import Any

from rootward.adapters.bus import Bus
from rootward.adapters.publisher import decoder_for
from rootward.adapters.store import Store
from rootward.console.dossier import Dossiers
from rootward.console.silence_routes import silenced
from rootward.console.status_routes import StatusDesk
from rootward.events.incidents import Incident, Status
from rootward.events.plumbing import DeadLetter
from rootward.events.topics import Topic
from rootward.formats.incident_json import incident_json
from rootward.settings.model import Settings
from rootward.times import iso

_MOST_OF_A_STATUS = 200


class Readings:
    def __init__(
        self, store: Store, bus: Bus, settings: Settings, now_ns: Callable[[], int]
    ) -> None:
        self.store, self.bus, self.settings, self.now_ns = store, bus, settings, now_ns
        self.status = StatusDesk(store, bus, settings, now_ns)
        self.dossiers = Dossiers(store, settings, now_ns)
        self._letters = decoder_for([DeadLetter], bus)

    def unresolved(self, stream: str) -> list[Incident]:
        """The most severe first. Asked for by status, so that none is lost behind newer ones."""
        pages = (
            self.store.incidents(status=status, stream=stream, limit=_MOST_OF_A_STATUS)
            for status in Status
            if status is not Status.RESOLVED
        )
        found = {one.id: one for page in pages for one in page.incidents}.values()
        return sorted(found, key=lambda one: (-one.severity.rank, -one.opened_ns))

    def listed(self, incidents: Sequence[Incident]) -> list[dict[str, Any]]:
        feedback, now_ns = self.store.feedback_on([one.id for one in incidents]), self.now_ns()
        silences = self.store.silences(now_ns)
        return [
            incident_json(one, feedback.get(one.id)) | {"silenced": silenced(silences, one, now_ns)}
            for one in incidents
        ]

    def dead_letters(self) -> list[DeadLetter]:
        return list(map(self._letters.decode, self.bus.latest(Topic.DEAD_LETTERS, 0).values()))


def dead_letter_json(letter: DeadLetter) -> dict[str, Any]:
    return {
        "id": letter.id,
        "service": letter.service,
        "topic": letter.topic,
        "failed_at": iso(letter.failed_ns),
        "reason": letter.reason,
        "bytes": len(letter.payload),
    }
