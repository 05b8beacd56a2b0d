"""What the pages show, read from the store in the API's shapes."""

from rootward.adapters.incident_logs import period_of
from rootward.console import memory_json
from rootward.console.pages.words import Json
from rootward.console.parameters import stored_incident
from rootward.console.readings import Readings, dead_letter_json
from rootward.console.silence_routes import silence_json
from rootward.errors import RootwardError, Unavailable
from rootward.events.incidents import Incident, Status
from rootward.events.telemetry import LIVE
from rootward.formats.graph_text import graph_json
from rootward.formats.incident_json import change_json
from rootward.times import HOUR

PAGE = 50
_MOST_PROBES = 200
_MOST_CHANGES = 20
_WAITING = (Status.AWAITING_APPROVAL, Status.ESCALATED)


class Reader:
    def __init__(self, readings: Readings) -> None:
        self._readings, self._store = readings, readings.store

    def map(self, stream: str) -> Json:
        unresolved = self._readings.unresolved(stream)
        return {
            "graph": graph_json(stream, self._store.graph(stream), unresolved),
            "incidents": self._readings.listed(unresolved),
            "streams": self._streams(),
        }

    def overview(self, cursor: str | None) -> Json:
        current = [] if cursor else self._readings.listed(self._readings.unresolved(LIVE))
        page = self._store.incidents(limit=PAGE, cursor=cursor)
        shown = {one["id"] for one in current}
        past = (
            one for one in page.incidents if one.stream != LIVE or one.status is Status.RESOLVED
        )
        return {
            "waiting": [one for one in current if one["status"] in _WAITING],
            "ongoing": [one for one in current if one["status"] not in _WAITING],
            "earlier": self._readings.listed([one for one in past if one.id not in shown]),
            "next": page.next_cursor,
        }

    def _streams(self) -> list[str]:
        """Live, and the replays of the latest incidents."""
        latest = self._store.incidents(limit=PAGE).incidents
        return list(dict.fromkeys([LIVE, *(one.stream for one in latest)]))

    def health(self) -> Json:
        return self._readings.status.status()

    def dead_letters(self) -> list[Json]:
        return list(map(dead_letter_json, self._readings.dead_letters()))

    def silences(self) -> list[Json] | None:
        """None if they cannot be read, which must not keep the stop switch from its page."""
        try:
            return list(map(silence_json, self._store.silences(self._readings.now_ns())))
        except Unavailable:
            return None

    def incident(self, incident_id: str) -> Json:
        """Its dossier, and what its timeline needs. The diagnosis is shown even if that fails."""
        incident = stored_incident(self._store, incident_id)
        whole = self._readings.dossiers.of(incident)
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
