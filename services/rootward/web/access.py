"""Who may call which route. A route needs the main token unless it declares otherwise."""

import base64
import hmac
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from hashlib import sha256
from typing import TypeVar

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection, Request
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Receive, Scope, Send

from rootward.settings.model import Settings
from rootward.web import origins, sessions
from rootward.web.errors import Forbidden, Refuse, Unauthorized

Endpoint = TypeVar("Endpoint", bound=Callable[..., object])

_DECLARED = "rootward_access"
_NEEDS_SIGNATURE = "rootward.needs_signature"
_SIGNED_IN = "rootward.signed_in"
_READING = ("GET", "HEAD", "OPTIONS")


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


def signed_in_as(request: Request) -> str | None:
    """None unless the request was let in by its cookie."""
    person: str | None = request.scope.get(_SIGNED_IN)
    return person


def claimed_name(request: Request) -> str:
    """Empty if there is none. Nothing checks it: it is what the sender chose to be called."""
    return signed_in_as(request) or _credentials(request.scope)[0].decode(errors="replace")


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


def matches(presented: bytes, token: bytes) -> bool:
    # Digests have one length, so the time taken does not tell the token's.
    return bool(token) and hmac.compare_digest(sha256(presented).digest(), sha256(token).digest())


class Guard:
    """Middleware, so that it covers mounts and unknown paths too, before any body is read."""

    def __init__(
        self, app: ASGIApp, settings: Settings, routes: Sequence[BaseRoute], refuse: Refuse
    ) -> None:
        self._app, self._routes, self._refuse = app, routes, refuse
        self._token = secret_bytes(settings.token)
        self._ingest_token = secret_bytes(settings.ingest_token)
        self._signs = bool(secret_bytes(settings.gateway.webhook_secret))
        self._hosts = set(map(origins.host_name, settings.allowed_hosts))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] != "lifespan":
                access = self._access(scope)
                self._admit(scope, access)
                self._refuse_other_sites(scope, access)
        except (Unauthorized, Forbidden) as refusal:
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            else:
                await self._refuse(Request(scope), refusal)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _access(self, scope: Scope) -> Access:
        for route in self._routes:
            if route.matches(dict(scope))[0] is Match.FULL:
                return getattr(getattr(route, "endpoint", None), _DECLARED, Access.MAIN)
        return Access.MAIN

    def _admit(self, scope: Scope, access: Access) -> None:
        presented = _credentials(scope)[1]
        is_main, is_ingest = matches(presented, self._token), matches(presented, self._ingest_token)
        if is_main or access is Access.PUBLIC:
            return
        if access is Access.MAIN:
            if self._token and is_ingest:
                raise Forbidden("the ingest token can only send data; use ROOTWARD_TOKEN")
            if self._token:
                scope[_SIGNED_IN] = self._person(scope)
        elif not is_ingest:
            if access is Access.WEBHOOK and self._signs:
                scope[_NEEDS_SIGNATURE] = True
            elif self._token or self._ingest_token:
                raise Unauthorized(
                    "send ROOTWARD_INGEST_TOKEN or ROOTWARD_TOKEN as a Bearer token "
                    "or a Basic password"
                )

    def _person(self, scope: Scope) -> str:
        cookie = HTTPConnection(scope).cookies.get(sessions.cookie_name(self._token), "")
        if (person := sessions.person_in(cookie, self._token, time.time())) is None:
            raise Unauthorized("send ROOTWARD_TOKEN as a Bearer token or a Basic password")
        return person

    def _refuse_other_sites(self, scope: Scope, access: Access) -> None:
        headers = Headers(scope=scope)
        # A browser adds a cookie or a Basic password by itself, but never a Bearer token.
        is_bearer = headers.get("authorization", "").lower().startswith("bearer ")
        tokens = [self._token] if access is Access.MAIN else [self._token, self._ingest_token]
        if is_bearer and any(matches(_credentials(scope)[1], token) for token in tokens):
            return
        is_browser = origins.is_from_a_page(headers) or _SIGNED_IN in scope
        page_writes = is_browser and scope.get("method") not in _READING
        if page_writes and not origins.is_from_own_page(headers):
            raise Forbidden("another site's page sent this; use Rootward's own, or its commands")
        # Programs that send data may know us by any name: they read nothing, and are no pages.
        is_exposed = not self._token and (access is Access.MAIN or page_writes)
        if is_exposed and not origins.is_known_host(headers, self._hosts):
            raise Forbidden(
                "with no token, Rootward answers only to localhost and loopback addresses; "
                "set ROOTWARD_TOKEN, or add this host's name to allowed_hosts"
            )
