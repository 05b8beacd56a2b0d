"""What the pages show, read from the store in the API's shapes."""

from collections.abc import Callable, Sequence

from rootward.adapters.bus import Bus
from rootward.adapters.incident_logs import period_of
from rootward.adapters.publisher import decoder_for
from rootward.adapters.store import Store
from rootward.console import memory_json
from rootward.console.dossier import Dossiers
from rootward.console.pages.words import Json
from rootward.console.parameters import stored_incident
from rootward.console.routes import dead_letter_json
from rootward.console.silence_routes import silence_json, silenced
from rootward.console.status_routes import StatusDesk
from rootward.errors import RootwardError, Unavailable
from rootward.events.incidents import Incident, Status
from rootward.events.plumbing import DeadLetter
from rootward.events.telemetry import LIVE
from rootward.events.topics import Topic
from rootward.formats.incident_json import change_json, incident_json
from rootward.settings.model import Settings
from rootward.times import HOUR

PAGE = 50
_MOST_OF_A_STATUS = 200
_MOST_PROBES = 200
_MOST_CHANGES = 20
_WAITING = (Status.AWAITING_APPROVAL, Status.ESCALATED)


class Reader:
    def __init__(
        self, store: Store, bus: Bus, settings: Settings, now_ns: Callable[[], int]
    ) -> None:
        self._store, self._bus, self._now_ns = store, bus, now_ns
        self._status = StatusDesk(store, bus, settings, now_ns)
        self._dossiers = Dossiers(store, settings, now_ns)

    def unresolved(self, stream: str) -> list[Json]:
        """The most severe first. Asked for by status, so that none is lost behind newer ones."""
        pages = (
            self._store.incidents(status=status, stream=stream, limit=_MOST_OF_A_STATUS)
            for status in Status
            if status is not Status.RESOLVED
        )
        found = {one.id: one for page in pages for one in page.incidents}.values()
        return self._listed(sorted(found, key=lambda one: (-one.severity.rank, -one.opened_ns)))

    def overview(self, cursor: str | None) -> Json:
        current = [] if cursor else self.unresolved(LIVE)
        page = self._store.incidents(limit=PAGE, cursor=cursor)
        shown = {one["id"] for one in current}
        past = (
            one for one in page.incidents if one.stream != LIVE or one.status is Status.RESOLVED
        )
        return {
            "waiting": [one for one in current if one["status"] in _WAITING],
            "ongoing": [one for one in current if one["status"] not in _WAITING],
            "earlier": self._listed([one for one in past if one.id not in shown]),
            "next": page.next_cursor,
        }

    def _listed(self, incidents: Sequence[Incident]) -> list[Json]:
        feedback, now_ns = self._store.feedback_on([one.id for one in incidents]), self._now_ns()
        silences = self._store.silences(now_ns)
        return [
            incident_json(one, feedback.get(one.id)) | {"silenced": silenced(silences, one, now_ns)}
            for one in incidents
        ]

    def streams(self) -> list[str]:
        """Live, and the replays of the latest incidents."""
        latest = self._store.incidents(limit=PAGE).incidents
        return list(dict.fromkeys([LIVE, *(one.stream for one in latest)]))

    def health(self) -> Json:
        return self._status.status()

    def dead_letters(self) -> list[Json]:
        decoder, payloads = (
            decoder_for([DeadLetter], self._bus),
            self._bus.latest(Topic.DEAD_LETTERS, 0),
        )
        return [dead_letter_json(decoder.decode(payload)) for payload in payloads.values()]

    def silences(self) -> list[Json] | None:
        """None if they cannot be read, which must not keep the stop switch from its page."""
        try:
            return list(map(silence_json, self._store.silences(self._now_ns())))
        except Unavailable:
            return None

    def incident(self, incident_id: str) -> Json:
        """Its dossier, and what its timeline needs. The diagnosis is shown even if that fails."""
        incident = stored_incident(self._store, incident_id)
        whole = self._dossiers.of(incident)
        try:
            probes = self._store.probe_results(incident.id, limit=_MOST_PROBES)
            whole["probes"] = list(map(memory_json.probe_result, probes))
            calls = self._store.model_calls(incident.id, limit=_MOST_PROBES)
            whole["model_calls"] = list(map(memory_json.model_call, calls))
            whole["changes"] = self._changes(incident)
        except RootwardError as error:
            whole["unavailable"]["part of the timeline"] = str(error)
        return whole

    def _changes(self, incident: Incident) -> list[Json]:
        """To its services, from a while before it began. Only the live cluster has a timeline."""
        names = {*incident.affected, *(cause.entity.name for cause in incident.causes)}
        if incident.stream != LIVE or not names:
            return []
        found = self._store.changes(incident.began_ns - HOUR // 4, period_of(incident)[1])
        near = [one for one in found if names.intersection([*one.services, one.object.name])]
        return list(map(change_json, near[:_MOST_CHANGES]))
