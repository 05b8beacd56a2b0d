"""The REST API: incidents, feedback, repairs, memory, and the events that could not be handled."""

import time
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends

from rootward.adapters.bus import Bus, Message
from rootward.adapters.publisher import Publisher, decoder_for
from rootward.adapters.store import Store
from rootward.console import (
    evidence_routes,
    graph_routes,
    memory_routes,
    repair_routes,
    silence_routes,
    status_routes,
)
from rootward.console.dossier import Dossiers
from rootward.console.feedback import FeedbackDesk, Remarks, remarks_in
from rootward.console.openapi.routes import router as openapi_router
from rootward.console.parameters import choice, number, stored_incident
from rootward.events.incidents import Status
from rootward.events.plumbing import DeadLetter
from rootward.events.topics import Topic
from rootward.formats.incident_json import incident_json
from rootward.settings.model import Settings
from rootward.times import iso


def router(
    store: Store,
    bus: Bus,
    settings: Settings,
    now_ns: Callable[[], int] = time.time_ns,
    key: bytes | None = None,
) -> APIRouter:
    """`key` signs decisions. Without one, no repair can be approved here."""
    routes = memory_routes.router(store, settings, now_ns)
    routes.include_router(repair_routes.router(store, Publisher(bus), settings, key, now_ns))
    routes.include_router(evidence_routes.router(store, Publisher(bus), settings, now_ns))
    routes.include_router(status_routes.router(store, bus, settings, now_ns))
    routes.include_router(openapi_router(settings))
    routes.include_router(graph_routes.router(store))
    routes.include_router(silence_routes.router(store, Publisher(bus), now_ns))
    dossiers, desk = Dossiers(store, settings, now_ns), FeedbackDesk(store, Publisher(bus), now_ns)
    decoder = decoder_for([DeadLetter], bus)

    def dead_letters() -> list[DeadLetter]:
        return [decoder.decode(payload) for payload in bus.latest(Topic.DEAD_LETTERS, 0).values()]

    @routes.get("/api/incidents")
    def list_incidents(
        status: str | None = None,
        stream: str | None = None,
        limit: str = "100",
        cursor: str | None = None,
    ) -> dict[str, Any]:
        wanted, most = choice("status", status, Status), number("limit", limit)
        page = store.incidents(status=wanted, stream=stream, limit=most, cursor=cursor)
        feedback = store.feedback_on([one.id for one in page.incidents])
        silences = store.silences(time_ns := now_ns())
        incidents = [
            incident_json(one, feedback.get(one.id))
            | {"silenced": silence_routes.silenced(silences, one, time_ns)}
            for one in page.incidents
        ]
        return {"incidents": incidents, "next": page.next_cursor}

    @routes.get("/api/incidents/{incident_id:path}")
    def get_incident(incident_id: str) -> dict[str, Any]:
        return dossiers.of(stored_incident(store, incident_id))

    @routes.post("/api/incidents/{incident_id:path}/feedback")
    def give_feedback(
        incident_id: str, remarks: Annotated[Remarks, Depends(remarks_in)]
    ) -> dict[str, Any]:
        incident = stored_incident(store, incident_id)
        return incident_json(incident, desk.give(incident, remarks))

    @routes.get("/api/dead-letters")
    def list_dead_letters() -> dict[str, Any]:
        return {"dead_letters": list(map(dead_letter_json, dead_letters()))}

    @routes.post("/api/dead-letters/resend")
    def resend_dead_letters() -> dict[str, int]:
        """One that fails again comes back as a new dead letter."""
        letters = dead_letters()
        bus.send([Message(Topic(one.topic), one.partition, one.payload) for one in letters])
        bus.send([Message(Topic.DEAD_LETTERS, 0, None, one.id) for one in letters])
        return {"resent": len(letters)}

    return routes


def dead_letter_json(letter: DeadLetter) -> dict[str, Any]:
    return {
        "id": letter.id,
        "service": letter.service,
        "topic": letter.topic,
        "failed_at": iso(letter.failed_ns),
        "reason": letter.reason,
        "bytes": len(letter.payload),
    }
