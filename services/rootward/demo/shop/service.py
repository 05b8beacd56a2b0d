"""What every service does around its handlers: server spans, error logs and the admin route."""

import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict
from functools import partial
from pathlib import Path

from opentelemetry import propagate
from opentelemetry.trace import Span, SpanKind, StatusCode
from prometheus_client import Histogram

from . import peers
from .config import BadConfig, Config
from .database import Connection, FileConnection, Pool, PoolTimeout, StoreConnection
from .telemetry import log, tracer
from .web import Json, Reply, Request

Handler = Callable[["Service", Json], Json]

_DURATION = Histogram(
    "http_server_request_duration_seconds",
    "Duration of HTTP server requests.",
    ["http_request_method", "http_route", "http_response_status_code"],
)


class BadRequest(Exception):
    """The caller's mistake, and so no error of this service."""


class Refused(Exception):
    """The caller could not show who they are."""


class Service:
    def __init__(
        self, config: Config, routes: Mapping[str, Handler], schema: str | None, folder: Path
    ) -> None:
        self.config = config
        self._routes = routes
        self._tuning = config.tuning
        self._tuning_lock = threading.Lock()
        self._pool = _pool(config, schema, folder) if schema else None

    def call(self, peer: str, route: str, body: Json | None = None) -> Json:
        return peers.call(peer, self.config.peers[peer], route, body)

    def database(self) -> AbstractContextManager[Connection]:
        assert self._pool, f"{self.config.name} has no schema"
        return self._pool.connection()

    def answer(self, request: Request) -> Reply:
        route = f"{request.method} {request.path}"
        if route in ("GET /admin/config", "PATCH /admin/config"):
            return self._tune(request.body if request.method == "PATCH" else {})
        if route not in self._routes:
            return 404, {"error": "no such route", "routes": list(self._routes)}
        began = time.monotonic()
        with tracer.start_as_current_span(
            route,
            context=propagate.extract(request.headers),
            kind=SpanKind.SERVER,
            attributes={
                "http.request.method": request.method,
                "http.route": request.path,
                "url.path": request.path,
                "url.scheme": "http",
            },
        ) as span:
            status, body = self._outcome(route, request, span)
            span.set_attribute("http.response.status_code", status)
        _DURATION.labels(request.method, request.path, status).observe(time.monotonic() - began)
        return status, body

    def _tune(self, changes: Json) -> Reply:
        """Leaves no span and no log: whoever watches the shop sees only the effects."""
        with self._tuning_lock:
            try:
                self._tuning = self._tuning.changed(changes)
            except BadConfig as error:
                return 400, {"error": str(error)}
            if self._pool:
                self._pool.resize(self._tuning.pool_size)
            return 200, asdict(self._tuning)

    def _outcome(self, route: str, request: Request, span: Span) -> Reply:
        try:
            return 200, self._handle(route, request.body)
        except Refused as error:
            log.warning("login failed: %s from %s", error, request.client)
            return 401, {"error": str(error)}
        except BadRequest as error:
            return 400, {"error": str(error)}
        except peers.UpstreamError as error:
            log.error("%s failed: %s", route, error)
            return _failed(span, error, error.status)
        except Exception as error:
            log.exception("%s failed: %s: %s", route, type(error).__name__, error)
            span.record_exception(error)
            return _failed(span, error, 503 if isinstance(error, PoolTimeout) else 500)

    def _handle(self, route: str, body: Json) -> Json:
        tuning = self._tuning
        if tuning.delay_ms:
            time.sleep(tuning.delay_ms / 1000 * random.uniform(0.5, 1.5))
        if random.random() < tuning.error_share:
            raise RuntimeError("record version does not match its checksum")
        return self._routes[route](self, body)


def _pool(config: Config, schema: str, folder: Path) -> Pool:
    size = config.tuning.pool_size
    if config.store:
        return Pool(config.name, partial(StoreConnection, config.store), size)
    path = folder / f"{config.name}.db"
    FileConnection.create(path, schema)
    return Pool(config.name, partial(FileConnection, path), size)


def _failed(span: Span, error: Exception, status: int) -> Reply:
    span.set_attribute("error.type", type(error).__name__)
    span.set_status(StatusCode.ERROR, str(error))
    return status, {"error": str(error)}
