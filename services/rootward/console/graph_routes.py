"""The service graph's route."""

from enum import StrEnum
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import JSONResponse, Response

from rootward.adapters.store import Store
from rootward.console.parameters import choice
from rootward.events.incidents import Status
from rootward.events.telemetry import LIVE
from rootward.formats.graph_text import Json, as_cypher, as_dot, graph_json

_INCIDENTS_OF_EACH_STATUS = 200


class Format(StrEnum):
    JSON = "json"
    DOT = "dot"
    CYPHER = "cypher"


def current_graph(store: Store, stream: str = LIVE) -> Json:
    """Empty for a stream of which nothing is known."""
    pages = (
        store.incidents(status=status, stream=stream, limit=_INCIDENTS_OF_EACH_STATUS)
        for status in Status
        if status is not Status.RESOLVED
    )
    incidents = [incident for page in pages for incident in page.incidents]
    return graph_json(stream, store.graph(stream), incidents)


def router(store: Store) -> APIRouter:
    routes = APIRouter()

    @routes.get("/api/graph")
    def get_graph(stream: str = "", form: Annotated[str, Query(alias="format")] = "") -> Response:
        wanted, graph = choice("format", form, Format), current_graph(store, stream or LIVE)
        if wanted is Format.DOT:
            return Response(as_dot(graph), media_type="text/vnd.graphviz")
        if wanted is Format.CYPHER:
            return Response(as_cypher(graph), media_type="text/plain")
        return JSONResponse(graph)

    return routes
