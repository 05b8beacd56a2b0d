"""One incident with all that memory adds to it."""

import logging
import time
from collections.abc import Callable
from typing import Any

from rootward.adapters.incident_logs import contexts_of
from rootward.adapters.runbooks import RunbookFolder
from rootward.adapters.store import Store
from rootward.analysis.compression.digest import digest
from rootward.console import memory_json
from rootward.console.charts import Charts
from rootward.console.recall import RunbookIndex, similar_incidents
from rootward.console.silence_routes import silenced
from rootward.errors import RootwardError
from rootward.events.incidents import Incident
from rootward.events.memory import Feedback
from rootward.formats.graph_text import graph_json
from rootward.formats.incident_json import incident_json
from rootward.formats.repair_json import audit_json
from rootward.settings.model import Settings

log = logging.getLogger(__name__)

Json = dict[str, Any]
INCIDENTS_COMPARED = 500


class Dossiers:
    def __init__(
        self, store: Store, settings: Settings, now_ns: Callable[[], int] = time.time_ns
    ) -> None:
        self._store, self._settings, self._now_ns = store, settings, now_ns
        self._charts = Charts(store, settings.windows)
        folder = settings.memory.runbooks
        self._folder = RunbookFolder(folder) if folder else None
        self._index = RunbookIndex([])

    def of(self, incident: Incident) -> Json:
        """A part that fails is empty, and `unavailable` says why."""
        unavailable = {}

        def part(name: str, make: Callable[[], Any], empty: object = None) -> Any:
            try:
                return make()
            except RootwardError as error:
                unavailable[name] = str(error)
            except Exception:
                log.exception("cannot add %s to the incident %s", name, incident.id)
                unavailable[name] = "an internal error; see the console's log"
            return empty

        feedback = part("outcome", lambda: self._store.feedback(incident.id))
        no_graph = graph_json(incident.stream, None, [])
        return {
            **incident_json(incident, feedback),
            "audit": part("audit", lambda: self._audit(incident), []),
            "similar": part("similar", lambda: self._similar(incident), []),
            "runbooks": part("runbooks", lambda: self._runbooks(incident, feedback), []),
            "logs": part("logs", lambda: self._logs(incident)),
            "log_summary": part("log_summary", lambda: self._log_summary(incident)),
            "graph": part("graph", lambda: self._graph(incident), no_graph),
            "charts": part("charts", lambda: self._charts.of(incident), []),
            "silenced": part("silenced", lambda: self._silenced(incident)),
            "unavailable": unavailable,
        }

    def _graph(self, incident: Incident) -> Json:
        return graph_json(incident.stream, self._store.graph_around(incident.id), [incident])

    def _silenced(self, incident: Incident) -> Json | None:
        now_ns = self._now_ns()
        return silenced(self._store.silences(now_ns), incident, now_ns)

    def _audit(self, incident: Incident) -> list[Json]:
        return list(map(audit_json, self._store.audit(incident.id)))

    def _similar(self, incident: Incident) -> list[Json]:
        if not (incident.symptoms and self._settings.memory.recalled):
            return []
        earlier = self._store.incidents_before(incident, INCIDENTS_COMPARED)
        feedback = self._store.feedback_on([one.id for one in earlier])
        found = similar_incidents(incident, earlier, feedback, self._settings.memory)
        return list(map(memory_json.similar, found))

    def _runbooks(self, incident: Incident, feedback: Feedback | None) -> list[Json]:
        if not self._folder:
            return []
        runbooks, index = self._folder.current(), self._index
        if runbooks != index.runbooks:
            self._index = index = RunbookIndex(runbooks)
        found = index.matches(incident, feedback, self._settings.memory.recalled)
        return list(map(memory_json.runbook, found))

    def _logs(self, incident: Incident) -> Json:
        contexts = contexts_of(self._store, incident)
        return memory_json.logs(digest(contexts, self._settings.compressor.max_tokens))

    def _log_summary(self, incident: Incident) -> Json | None:
        summary = self._store.log_summary(incident.id)
        return memory_json.log_summary(summary) if summary else None
