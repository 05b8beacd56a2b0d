"""The routes that take data in. Each answers only once its events are durable."""

import time
from collections.abc import Callable
from functools import partial

from fastapi import APIRouter
from prometheus_client import Counter
from starlette.requests import Request
from starlette.responses import Response

from rootward.errors import RootwardError, Unavailable
from rootward.events.handler import Publish
from rootward.gateway.bodies import Lane
from rootward.gateway.breaker import Breaker
from rootward.gateway.intake import Intake
from rootward.settings.model import Settings
from rootward.web.access import Access, allow

_TELEMETRY_THREADS = 4
_WEBHOOK_THREADS = 2
_REPLAYS = "/api/replays/events"

_REFUSED = Counter("rootward_gateway_refused", "Requests refused whole.", ["route", "reason"])


def router(
    settings: Settings,
    publish: Publish,
    now_ns: Callable[[], int] = time.time_ns,
    on_refusal: Callable[[int], None] = lambda _: None,
) -> APIRouter:
    """`publish` blocks until the events are durable, or raises Unavailable.

    It is called from several threads at once, and never on the event loop. `on_refusal` is told
    the time whenever live telemetry gets 503.
    """
    routes = APIRouter()
    intake = Intake(settings.gateway, Breaker(publish).publish, now_ns)
    alerts = Intake(settings.gateway, Breaker(publish).publish, now_ns)
    telemetry = Lane(_TELEMETRY_THREADS, settings.gateway.max_body_bytes)
    webhooks = Lane(_WEBHOOK_THREADS, settings.gateway.max_body_bytes)

    def add(
        path: str, take: Callable[[str, Request, bytes], Response], lane: Lane, access: Access
    ) -> None:
        @routes.api_route(path, methods=["POST", "PUT"] if lane is webhooks else ["POST"])
        @allow(access)
        async def endpoint(request: Request) -> Response:
            try:
                return await lane.run(request, partial(take, path, request))
            except RootwardError as error:
                _REFUSED.labels(path, type(error).__name__).inc()
                if isinstance(error, Unavailable) and lane is telemetry and path != _REPLAYS:
                    on_refusal(now_ns())
                raise

    add("/v1/traces", partial(intake.otlp, "traces"), telemetry, Access.INGEST)
    add("/v1/logs", partial(intake.otlp, "logs"), telemetry, Access.INGEST)
    add("/v1/metrics", partial(intake.otlp, "metrics"), telemetry, Access.INGEST)
    add("/api/v2/spans", intake.zipkin, telemetry, Access.INGEST)
    add(_REPLAYS, intake.replay, telemetry, Access.INGEST)
    add("/webhooks/grafana", alerts.webhook, webhooks, Access.WEBHOOK)
    add("/webhooks/alertmanager", alerts.webhook, webhooks, Access.INGEST)
    return routes
