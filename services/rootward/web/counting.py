"""Counts the answers of a service's HTTP server."""

from prometheus_client import Counter
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_ANSWERS = Counter("rootward_http_requests", "Requests answered.", ["route", "status"])


class Counting:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = False

        def count(status: int) -> None:
            # The route's pattern, since paths are the sender's to choose, and without number.
            _ANSWERS.labels(getattr(scope.get("route"), "path", "other"), status).inc()

        async def sending(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, sending)
        except Exception:
            if scope["type"] == "http" and not has_answered:  # that answer is made further out
                count(500)
            raise
