"""A service's HTTP application: its own routes behind the token check, health and metrics."""

from collections.abc import Callable, Sequence

import prometheus_client
from fastapi import APIRouter, FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from rootward.errors import RootwardError
from rootward.settings.model import Settings
from rootward.web.access import Access, Guard, allow
from rootward.web.counting import Counting
from rootward.web.errors import Refuse, response_for

Check = Callable[[], str | None]


def create_app(
    settings: Settings,
    routers: Sequence[APIRouter],
    alive: Check,
    ready: Check,
    refuse: Refuse = response_for,
) -> FastAPI:
    """`alive` and `ready` return a problem or None. They run in a worker thread, and may block."""
    app = FastAPI(
        title="Rootward",
        openapi_url=None,  # and with it the docs pages, which load scripts from a CDN
        # A gateway that traced its own requests could be sent those traces, without end.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    routers = [_operations(alive, ready), *routers]
    for router in routers:
        app.include_router(router)
    routes = [route for router in routers for route in router.routes]
    app.add_middleware(Guard, settings=settings, routes=routes, refuse=refuse)
    app.add_middleware(Counting)

    @app.exception_handler(RootwardError)
    @app.exception_handler(HTTPException)
    async def expected(request: Request, error: Exception) -> Response:
        return refuse(request, error)

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        """The server still logs it."""
        return refuse(request, RootwardError("an internal error; see Rootward's log"))

    return app


def _operations(alive: Check, ready: Check) -> APIRouter:
    router = APIRouter()

    @router.api_route("/healthz", methods=["GET", "HEAD"])
    @allow(Access.PUBLIC)
    def healthz() -> Response:
        return _health(alive())

    @router.api_route("/readyz", methods=["GET", "HEAD"])
    @allow(Access.PUBLIC)
    def readyz() -> Response:
        return _health(ready())

    @router.get("/metrics")
    def metrics() -> Response:
        # The oldest text format, which every scraper reads.
        text = prometheus_client.generate_latest()
        return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")

    return router


def _health(problem: str | None) -> Response:
    if problem is None:
        return JSONResponse({"status": "ok"})
    return JSONResponse({"status": "failing", "message": problem}, 503)
