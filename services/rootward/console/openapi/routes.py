"""Serves the API's description, for programs and for people."""

from functools import cache
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from rootward.console.openapi.outline import outline
from rootward.console.pages.replies import page
from rootward.settings.model import Settings


def router(settings: Settings) -> APIRouter:
    routes = APIRouter()

    @cache
    def described() -> dict[str, Any]:
        from rootward.console.openapi.document import document  # slow, and seldom asked for

        return document(settings)

    @routes.get("/openapi.json")
    def get_document() -> Response:
        return JSONResponse(described())

    @routes.get("/docs", include_in_schema=False)
    def get_page(request: Request) -> Response:
        return page(request, "api.html", **outline(described()))

    return routes
