"""Who may call which route. A route needs the main token unless it declares otherwise."""

import base64
import hmac
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from hashlib import sha256
from typing import TypeVar

from pydantic import SecretStr
from starlette.requests import Request
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Receive, Scope, Send

from rootward.addresses import is_loopback
from rootward.settings.model import Settings
from rootward.web.errors import Forbidden, Unauthorized, response_for

Endpoint = TypeVar("Endpoint", bound=Callable[..., object])

_DECLARED = "rootward_access"
_NEEDS_SIGNATURE = "rootward.needs_signature"


class Access(Enum):
    MAIN = auto()
    INGEST = auto()  # sends data: either token will do
    WEBHOOK = auto()  # the same, or a signature: the endpoint must ask `needs_signature`
    PUBLIC = auto()


def allow(access: Access) -> Callable[[Endpoint], Endpoint]:
    """Decorates an endpoint of a router that is passed straight to `create_app`."""

    def declare(endpoint: Endpoint) -> Endpoint:
        setattr(endpoint, _DECLARED, access)
        return endpoint

    return declare


def needs_signature(request: Request) -> bool:
    """Whether a webhook was let in without a token, on condition that its body is signed."""
    return bool(request.scope.get(_NEEDS_SIGNATURE))


def secret_bytes(secret: SecretStr | None) -> bytes:
    """Empty if unset. Secrets read from files tend to end in a newline, which no header can."""
    return secret.get_secret_value().strip().encode(errors="surrogateescape") if secret else b""


def basic_user(request: Request) -> str:
    """Empty if there is none. Nothing checks it: it is what the sender chose to be called."""
    return _credentials(request.scope)[0].decode(errors="replace")


def refuse_other_sites(request: Request, settings: Settings) -> None:
    """For a route that leads to changes. Raises Forbidden if a foreign page sent the request."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if origin is None and site is None:
        return
    address = (origin or "").partition("://")[2]
    is_own = site == "same-origin" if site else address == request.headers.get("host")
    # A page can point its own name at our loopback. A token stops that, since it has none.
    host = re.sub(r":\d+$", "", address).strip("[]")
    if not is_own or not (secret_bytes(settings.token) or is_loopback(host)):
        raise Forbidden("another site's page sent this; use Rootward's own, or its command line")


def _credentials(scope: Scope) -> tuple[bytes, bytes]:
    """The user, if any, and the token."""
    header: bytes = next((value for key, value in scope["headers"] if key == b"authorization"), b"")
    scheme, _, credentials = header.partition(b" ")
    if scheme.lower() == b"bearer":
        return b"", credentials.strip()
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            user, colon, password = base64.b64decode(credentials).partition(b":")
            return user if colon else b"", password
    return b"", b""


def _matches(presented: bytes, token: bytes) -> bool:
    # Digests have one length, so the time taken does not tell the token's.
    return bool(token) and hmac.compare_digest(sha256(presented).digest(), sha256(token).digest())


class Guard:
    """Middleware, so that it covers mounts and unknown paths too, before any body is read."""

    def __init__(self, app: ASGIApp, settings: Settings, routes: Sequence[BaseRoute]) -> None:
        self._app = app
        self._routes = routes
        self._token = secret_bytes(settings.token)
        self._ingest_token = secret_bytes(settings.ingest_token)
        self._signs = bool(secret_bytes(settings.gateway.webhook_secret))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] != "lifespan":
                self._admit(scope)
        except (Unauthorized, Forbidden) as refusal:
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            else:
                await response_for(Request(scope), refusal)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _access(self, scope: Scope) -> Access:
        for route in self._routes:
            if route.matches(dict(scope))[0] is Match.FULL:
                return getattr(getattr(route, "endpoint", None), _DECLARED, Access.MAIN)
        return Access.MAIN

    def _admit(self, scope: Scope) -> None:
        access, presented = self._access(scope), _credentials(scope)[1]
        is_main, is_ingest = (
            _matches(presented, self._token),
            _matches(presented, self._ingest_token),
        )
        if is_main or access is Access.PUBLIC:
            return
        if access is Access.MAIN:
            if self._token and is_ingest:
                raise Forbidden("the ingest token can only send data; use ROOTWARD_TOKEN")
            if self._token:
                raise Unauthorized("send ROOTWARD_TOKEN as a Bearer token or a Basic password")
        elif not is_ingest:
            if access is Access.WEBHOOK and self._signs:
                scope[_NEEDS_SIGNATURE] = True
            elif self._token or self._ingest_token:
                raise Unauthorized(
                    "send ROOTWARD_INGEST_TOKEN or ROOTWARD_TOKEN as a Bearer token "
                    "or a Basic password"
                )
