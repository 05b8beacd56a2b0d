"""Logs and counts each time that an incident changes its status."""

import logging
from collections.abc import Iterable

from prometheus_client import Counter

from rootward.events.incidents import Incident

log = logging.getLogger(__name__)

_REACHED = Counter("rootward_incidents", "Times that an incident got this status.", ["status"])
_MOST_REMEMBERED = 1000


class Milestones:
    """It saves nothing, so after a restart an incident's status is told once more."""

    def __init__(self) -> None:
        self._statuses: dict[str, str] = {}

    def note(self, events: Iterable[object]) -> None:
        for incident in (one for one in events if isinstance(one, Incident)):
            status = incident.status.value
            if self._statuses.pop(incident.id, None) != status:
                about = {"incident": incident.id, "status": status, "stream": incident.stream}
                log.info("incident %s is %s: %s", incident.id, status, incident.title, extra=about)
                _REACHED.labels(status).inc()
            self._statuses[incident.id] = status
            if len(self._statuses) > _MOST_REMEMBERED:
                del self._statuses[next(iter(self._statuses))]
