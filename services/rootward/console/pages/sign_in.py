"""Signing in with the token, and out again."""

import re
import time
from urllib.parse import parse_qsl

from anyio import to_thread
from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from rootward.console.pages.replies import page
from rootward.errors import TooLarge
from rootward.settings.model import Settings
from rootward.web import sessions
from rootward.web.access import Access, allow, matches, secret_bytes
from rootward.web.receiving import bounded_body

_MAX_FORM_BYTES = 2**14
_LONGEST_NAME = 100
# Browsers read //host and /\host as another site, and skip tabs and line breaks between the two.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def add_to(routes: APIRouter, settings: Settings) -> None:
    token, ingest_token = secret_bytes(settings.token), secret_bytes(settings.ingest_token)

    @routes.get("/sign-in")
    @allow(Access.PUBLIC)
    def form(request: Request, next: str = "/") -> Response:
        if not token:
            return RedirectResponse(_own(next), 303)
        return page(request, "sign_in.html", next=_own(next), name="", problem=None)

    @routes.post("/sign-in")
    @allow(Access.PUBLIC)
    async def sign_in(request: Request) -> Response:
        return await to_thread.run_sync(check, request, await _fields_of(request))

    def check(request: Request, fields: dict[str, str]) -> Response:
        given, next = fields.get("token", "").strip().encode(), _own(fields.get("next", "/"))
        name = " ".join(fields.get("name", "").split())[:_LONGEST_NAME]
        reply: Response = RedirectResponse(next, 303)
        if matches(given, token):
            cookie = sessions.issue(token, name, time.time())
            _set_cookie(request, reply, token, cookie, sessions.LIFETIME_S)
        elif token:
            is_ingest = matches(given, ingest_token)
            problem = "That token can only send data." if is_ingest else "That is not the token."
            reply = page(request, "sign_in.html", 403, next=next, name=name, problem=problem)
        return reply

    @routes.post("/sign-out")
    @allow(Access.PUBLIC)
    def sign_out(request: Request) -> Response:
        reply = RedirectResponse("/sign-in", 303)
        _set_cookie(request, reply, token, "", 0)
        return reply


def _own(address: str) -> str:
    return address if _OWN_PATH.fullmatch(address) else "/"


def _set_cookie(request: Request, reply: Response, token: bytes, value: str, age_s: int) -> None:
    # Behind a proxy, the page's own address tells what the browser speaks.
    schemes = request.scope["scheme"], *map(request.headers.get, ("origin", "x-forwarded-proto"))
    reply.set_cookie(
        sessions.cookie_name(token),
        value,
        max_age=age_s,
        secure=any(scheme and scheme.startswith("https") for scheme in schemes),
        httponly=True,
        samesite="lax",  # so that the link in a notification opens signed in
    )


async def _fields_of(request: Request) -> dict[str, str]:
    too_long = TooLarge("that is too long for a token and a name")
    body = await bounded_body(request, _MAX_FORM_BYTES, too_long)
    return dict(parse_qsl(body.decode(errors="replace")))
