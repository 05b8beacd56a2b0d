"""Pages as HTTP replies, also for what goes wrong."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from rootward.console.pages.rendering import render
from rootward.console.pages.words import link
from rootward.web.access import signed_in_as
from rootward.web.errors import Unauthorized, response_for

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, a form would be posted with the Origin "null".
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def page(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    text = render(template, path=request.scope["path"], person=signed_in_as(request), **values)
    return HTMLResponse(text, status, HEADERS)


def refuse(request: Request, error: Exception) -> Response:
    """A browser gets a page, or is sent to sign in. Any other client gets the API's error."""
    plain = response_for(request, error)
    if "text/html" not in request.headers.get("accept", ""):
        return plain
    if isinstance(error, Unauthorized):
        if request.method != "GET":
            return plain
        path, query = request.scope["raw_path"].partition(b"?")[0], request.scope["query_string"]
        wanted = (path + b"?" * bool(query) + query).decode("latin-1")
        return RedirectResponse(link("/sign-in", next=wanted if wanted != "/" else None), 303)
    code = plain.status_code
    heading = HTTPStatus(code).phrase.capitalize()
    message = error.detail if isinstance(error, HTTPException) else str(error)
    if message == HTTPStatus.NOT_FOUND.phrase:
        message = "there is no page at this address"
    return page(request, "error.html", code, code=code, heading=heading, message=message)
