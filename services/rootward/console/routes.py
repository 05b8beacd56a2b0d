"""The REST API: incidents, feedback, repairs, memory, and the events that could not be handled."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends

from rootward.adapters.bus import Message
from rootward.adapters.publisher import Publisher
from rootward.console import (
    evidence_routes,
    graph_routes,
    memory_routes,
    repair_routes,
    silence_routes,
    status_routes,
)
from rootward.console.feedback import FeedbackDesk, Remarks, remarks_in
from rootward.console.openapi.routes import router as openapi_router
from rootward.console.parameters import choice, number, stored_incident
from rootward.console.readings import Readings, dead_letter_json
from rootward.events.incidents import Status
from rootward.events.topics import Topic
from rootward.formats.incident_json import incident_json


def router(readings: Readings, key: bytes | None = None) -> APIRouter:
    """`key` signs decisions. Without one, no repair can be approved here."""
    store, bus, settings, now_ns = readings.store, readings.bus, readings.settings, readings.now_ns
    routes = memory_routes.router(store, settings, now_ns)
    routes.include_router(repair_routes.router(store, Publisher(bus), settings, key, now_ns))
    routes.include_router(evidence_routes.router(store, Publisher(bus), settings, now_ns))
    routes.include_router(status_routes.router(readings.status))
    routes.include_router(openapi_router(settings))
    routes.include_router(graph_routes.router(readings))
    routes.include_router(silence_routes.router(store, Publisher(bus), now_ns))
    desk = FeedbackDesk(store, Publisher(bus), now_ns)

    @routes.get("/api/incidents")
    def list_incidents(
        status: str | None = None,
        stream: str | None = None,
        limit: str = "100",
        cursor: str | None = None,
    ) -> dict[str, Any]:
        wanted, most = choice("status", status, Status), number("limit", limit)
        page = store.incidents(
            status=wanted, stream=stream or None, limit=most, cursor=cursor or None
        )
        return {"incidents": readings.listed(page.incidents), "next": page.next_cursor}

    @routes.get("/api/incidents/{incident_id:path}")
    def get_incident(incident_id: str) -> dict[str, Any]:
        return readings.dossiers.of(stored_incident(store, incident_id))

    @routes.post("/api/incidents/{incident_id:path}/feedback")
    def give_feedback(
        incident_id: str, remarks: Annotated[Remarks, Depends(remarks_in)]
    ) -> dict[str, Any]:
        incident = stored_incident(store, incident_id)
        return incident_json(incident, desk.give(incident, remarks))

    @routes.get("/api/dead-letters")
    def list_dead_letters() -> dict[str, Any]:
        return {"dead_letters": list(map(dead_letter_json, readings.dead_letters()))}

    @routes.post("/api/dead-letters/resend")
    def resend_dead_letters() -> dict[str, int]:
        """One that fails again comes back as a new dead letter."""
        letters = readings.dead_letters()
        bus.send([Message(Topic(one.topic), one.partition, one.payload) for one in letters])
        bus.send([Message(Topic.DEAD_LETTERS, 0, None, one.id) for one in letters])
        return {"resent": len(letters)}

    return routes
