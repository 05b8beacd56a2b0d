"""The service graph's route."""

from enum import StrEnum
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import JSONResponse, Response

from rootward.console.parameters import choice
from rootward.console.readings import Readings
from rootward.events.telemetry import LIVE
from rootward.formats.graph_text import as_cypher, as_dot, graph_json


class Format(StrEnum):
    JSON = "json"
    DOT = "dot"
    CYPHER = "cypher"


def router(readings: Readings) -> APIRouter:
    routes = APIRouter()

    @routes.get("/api/graph")
    def get_graph(stream: str = "", form: Annotated[str, Query(alias="format")] = "") -> Response:
        wanted, stream = choice("format", form, Format), stream or LIVE
        graph = graph_json(stream, readings.store.graph(stream), readings.unresolved(stream))
        if wanted is Format.DOT:
            return Response(as_dot(graph), media_type="text/vnd.graphviz")
        if wanted is Format.CYPHER:
            return Response(as_cypher(graph), media_type="text/plain")
        return JSONResponse(graph)

    return routes
