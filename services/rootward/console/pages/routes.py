"""The pages' routes. They only read: a page changes things through the API."""

from pathlib import PurePath

from fastapi import APIRouter, HTTPException
from starlette.requests import Request
from starlette.responses import Response

from rootward.console.pages import log_pages, sign_in
from rootward.console.pages.postmortem import postmortem
from rootward.console.pages.reading import Reader
from rootward.console.pages.rendering import static_files
from rootward.console.pages.replies import HEADERS, page
from rootward.console.pages.words import segment
from rootward.console.readings import Readings
from rootward.events.telemetry import LIVE
from rootward.settings.model import Settings
from rootward.times import iso
from rootward.web.access import Access, allow, secret_bytes

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_KEPT = {**HEADERS, "Cache-Control": "max-age=31536000, immutable"}


def router(readings: Readings, has_gateway: bool) -> APIRouter:
    """Pass it straight to `create_app`, with `replies.refuse`."""
    routes = APIRouter(include_in_schema=False)
    reader, settings, now_ns = Reader(readings), readings.settings, readings.now_ns
    sign_in.add_to(routes, settings)
    log_pages.add_to(routes, readings.store, settings, now_ns)

    def show(request: Request, template: str, **values: object) -> Response:
        return page(request, template, now=iso(now_ns()), **values)

    @routes.get("/static/{name}")
    @allow(Access.PUBLIC)
    def static(name: str) -> Response:
        if name not in static_files():
            raise HTTPException(404)
        return Response(static_files()[name], 200, _KEPT, _MEDIA_TYPES.get(PurePath(name).suffix))

    @routes.get("/")
    def incidents(request: Request, cursor: str = "") -> Response:
        listed, health = reader.overview(cursor or None), reader.health()
        is_new = not (cursor or any(listed.values()) or health["has_data"])
        gateway = str(request.base_url).rstrip("/") if has_gateway else None
        sending = {"is_new": is_new, "gateway": gateway, "needs_token": _sending_token(settings)}
        return show(request, "incidents.html", **listed, **sending, cursor=cursor, health=health)

    @routes.get("/incidents/{incident_id:path}/postmortem.md")
    def export(incident_id: str) -> Response:
        text = postmortem(reader.incident(incident_id))
        named = {"Content-Disposition": f'inline; filename="{segment(incident_id)}.md"'}
        return Response(text, 200, HEADERS | named, "text/markdown")

    @routes.get("/incidents/{incident_id:path}")
    def incident(request: Request, incident_id: str) -> Response:
        found, health = reader.incident(incident_id), reader.health()
        return show(
            request, "incident.html", incident=found, health=health, silences=reader.silences()
        )

    @routes.get("/map")
    def service_map(request: Request, stream: str = "") -> Response:
        return show(request, "map.html", **reader.map(stream or LIVE))

    @routes.get("/status")
    def status_page(request: Request) -> Response:
        health = reader.health()
        letters = reader.dead_letters() if health["dead_letters"] else []
        return show(
            request, "status.html", health=health, dead_letters=letters, silences=reader.silences()
        )

    return routes


def _sending_token(settings: Settings) -> str | None:
    """The variable that holds what a sender needs."""
    if secret_bytes(settings.ingest_token):
        return "ROOTWARD_INGEST_TOKEN"
    return "ROOTWARD_TOKEN" if secret_bytes(settings.token) else None
