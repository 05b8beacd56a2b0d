"""JSON over HTTP, with one connection for each request and no proxy."""

import json
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import generate_latest

Json = dict[str, Any]
Reply = tuple[int, Json]

_MAX_BODY_BYTES = 65_536


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Mapping[str, str]
    body: Json
    client: str


def fetch(
    method: str,
    url: str,
    body: Json | None = None,
    *,
    timeout_s: float,
    headers: Mapping[str, str] | None = None,
) -> Reply:
    """The status and the JSON object, empty if there is none. Raises OSError without an answer."""
    parts = urlsplit(url)
    payload = None if body is None else json.dumps(body).encode()
    sent = {**(headers or {}), **({"Content-Type": "application/json"} if payload else {})}
    try:
        with closing(HTTPConnection(parts.netloc, timeout=timeout_s)) as connection:
            connection.request(method, parts.path or "/", payload, sent)
            response = connection.getresponse()
            return response.status, _json_object(response.read()) or {}
    except HTTPException as error:
        raise ConnectionError(f"bad HTTP exchange: {error!r}") from error


def _json_object(data: bytes) -> Json | None:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


class Server(ThreadingTCPServer):
    """Answers /healthz and /metrics itself. Closing it waits for the requests in flight.

    Not HTTPServer, which looks its own name up in DNS before it listens.
    """

    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, address: tuple[str, int], answer: Callable[[Request], Reply]) -> None:
        super().__init__(address, _Handler)
        self.answer = answer


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 5

    def handle(self) -> None:
        # A caller that timed out has hung up, and has already reported it.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Services write their own logs."""

    def _respond(self) -> None:
        if (self.command, self.path) == ("GET", "/metrics"):
            self._send(200, "text/plain; version=0.0.4", generate_latest())
        else:
            status, body = self._reply()
            self._send(status, "application/json", json.dumps(body).encode() + b"\n")

    def _send(self, status: int, content_type: str, payload: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PATCH = _respond

    def _reply(self) -> Reply:
        path = self.path.partition("?")[0]
        if path == "/healthz":
            return 200, {"status": "ok"}
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or len(length) > 9 or int(length) > _MAX_BODY_BYTES:
            return 400, {"error": f"Content-Length must be from 0 to {_MAX_BODY_BYTES}"}
        body = _json_object(self.rfile.read(int(length)) or b"{}")
        if body is None:
            return 400, {"error": "the body must be a JSON object"}
        headers = {name.lower(): value for name, value in self.headers.items()}
        client = self.client_address[0]
        return self.server.answer(Request(self.command, path, headers, body, client))
