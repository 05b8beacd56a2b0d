"""The routes by which a person silences a service for a while."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException
from pydantic import Field
from starlette.requests import Request

from rootward.adapters.publisher import Publisher
from rootward.adapters.store import Store
from rootward.console.arrival import arrives
from rootward.console.bodies import body_of
from rootward.console.repair_routes import Signer, person_of
from rootward.events.incidents import Incident
from rootward.events.silences import Silence, covering
from rootward.formats.text import quoted
from rootward.times import iso, nanoseconds

Json = dict[str, Any]

LONGEST_MINUTES = 30 * 24 * 60


class NewSilence(Signer):
    service: str = Field(min_length=1, max_length=253)
    minutes: float = Field(gt=0, le=LONGEST_MINUTES, strict=True)
    reason: str | None = Field(default=None, max_length=1000)


async def _wish_in(request: Request) -> NewSilence:
    example = '{"service": "checkout", "minutes": 120, "reason": "planned migration"}'
    wish = await body_of(request, NewSilence, example)
    return wish.model_copy(update={"by": person_of(wish, request)})


def silence_json(silence: Silence) -> Json:
    return {
        "id": silence.id,
        "service": silence.service,
        "since": iso(silence.since_ns),
        "until": iso(silence.until_ns),
        "by": silence.by,
        "reason": silence.reason,
    }


def silenced(silences: Iterable[Silence], incident: Incident, now_ns: int) -> Json | None:
    silence = covering(silences, incident, now_ns)
    return silence_json(silence) if silence else None


def router(store: Store, publisher: Publisher, now_ns: Callable[[], int]) -> APIRouter:
    routes = APIRouter()

    def say(silence: Silence) -> Json:
        publisher.publish([silence])
        arrives(lambda: store.silence(silence.id), silence.time_ns)
        return silence_json(silence)

    @routes.get("/api/silences")
    def list_silences() -> Json:
        return {"silences": list(map(silence_json, store.silences(now_ns())))}

    @routes.post("/api/silences")
    def add_silence(wish: Annotated[NewSilence, Depends(_wish_in)]) -> Json:
        id, time_ns = f"sil-{secrets.token_hex(5)}", now_ns()
        times = time_ns, time_ns, time_ns + nanoseconds(60 * wish.minutes)
        return say(Silence(id, wish.service, *times, wish.by or "", wish.reason or ""))

    @routes.delete("/api/silences/{silence_id}")
    def end_silence(silence_id: str) -> Json:
        if not (known := store.silence(silence_id)):
            raise HTTPException(404, f"there is no silence {quoted(silence_id)}; see /api/silences")
        if known.until_ns <= (ended_ns := now_ns()):
            return silence_json(known)
        # Consoles' clocks may differ.
        return say(replace(known, time_ns=max(ended_ns, known.time_ns + 1), until_ns=ended_ns))

    return routes
