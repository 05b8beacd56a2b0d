"""The REST API: incidents, and the events that could not be handled."""

from typing import Any

from fastapi import APIRouter, HTTPException

from rootward.adapters.bus import Bus, Message
from rootward.adapters.publisher import decoder_for
from rootward.adapters.store import Store
from rootward.errors import BadInput
from rootward.events.incidents import Status
from rootward.events.plumbing import DeadLetter
from rootward.events.topics import Topic
from rootward.formats.incident_json import incident_json
from rootward.times import iso


def router(store: Store, bus: Bus) -> APIRouter:
    routes = APIRouter()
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
        page = store.incidents(
            status=_status(status), stream=stream, limit=_number("limit", limit), cursor=cursor
        )
        return {"incidents": list(map(incident_json, page.incidents)), "next": page.next_cursor}

    @routes.get("/api/incidents/{incident_id:path}")
    def get_incident(incident_id: str) -> dict[str, Any]:
        if incident := store.incident(incident_id):
            return incident_json(incident)
        raise HTTPException(404, f"there is no incident {incident_id}; see /api/incidents")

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
        "failed_at": iso(letter.failed_ns),
        "reason": letter.reason,
        "bytes": len(letter.payload),
    }


def _status(text: str | None) -> Status | None:
    try:
        return None if text is None else Status(text)
    except ValueError:
        raise BadInput(f"status must be one of {', '.join(Status)}") from None


def _number(name: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise BadInput(f"{name} must be a whole number") from None
