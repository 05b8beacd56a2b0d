"""Which of the cached contexts belong to an incident."""

from rootward.adapters.store import Store
from rootward.events.contexts import Context
from rootward.events.incidents import EntityKind, Incident
from rootward.times import SECOND

# The change that caused a fault is logged before the fault shows.
_BEFORE_ONSET_NS = 120 * SECOND
# After this long, an incident's logs repeat themselves.
_AFTER_OPENING_NS = 1800 * SECOND


def contexts_of(store: Store, incident: Incident) -> list[Context]:
    """Oldest first. An incident that names no service gets those of every service."""
    blamed = (cause.entity for cause in incident.causes)
    services = {one.name for one in blamed if one.kind is EntityKind.SERVICE}
    services.update(incident.affected)
    return store.contexts(incident.stream, *period_of(incident), services or None)


def period_of(incident: Incident) -> tuple[int, int]:
    """In which its evidence lies."""
    since_ns = min(incident.began_ns, incident.opened_ns) - _BEFORE_ONSET_NS
    until_ns = incident.opened_ns + _AFTER_OPENING_NS
    if incident.resolved_ns is not None:
        until_ns = min(until_ns, max(incident.resolved_ns, incident.opened_ns) + 1)
    return since_ns, until_ns
