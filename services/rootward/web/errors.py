"""Expected failures as HTTP replies. Each body is a `google.rpc.Status`, as OTLP requires."""

from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from rootward.errors import BadInput, RootwardError, TooLarge, Unavailable
from rootward.web.origins import is_from_a_page

Refuse = Callable[[Request, Exception], Response]

PROTOBUF = "application/x-protobuf"
RETRY_AFTER_S = 2


class Unauthorized(RootwardError):
    """The request lacks a valid token or signature."""


class Forbidden(RootwardError):
    """The request's token is valid, but not for this route."""


class Conflict(BadInput):
    """What the request is about has moved on since its sender looked."""


class UnsupportedMedia(BadInput):
    """The route does not read this Content-Type or Content-Encoding."""


# The HTTP status, the gRPC code and the headers of each.
_REPLIES: dict[type, tuple[int, int, dict[str, str]]] = {
    BadInput: (400, 3, {}),
    Unauthorized: (401, 16, {"WWW-Authenticate": 'Basic realm="Rootward", Bearer'}),
    Forbidden: (403, 7, {}),
    Conflict: (409, 10, {}),
    TooLarge: (413, 8, {}),
    UnsupportedMedia: (415, 3, {}),
    Unavailable: (503, 14, {"Retry-After": str(RETRY_AFTER_S)}),
}
_INTERNAL: tuple[int, int, dict[str, str]] = (500, 13, {})


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def response_for(request: Request, error: Exception) -> Response:
    """In protobuf if the request was, else in JSON: `{"code": 3, "message": "..."}`."""
    if isinstance(error, HTTPException):
        return JSONResponse({"message": error.detail}, error.status_code, error.headers)
    kinds = type(error).__mro__
    status, code, headers = next((_REPLIES[kind] for kind in kinds if kind in _REPLIES), _INTERNAL)
    if status == 401 and is_from_a_page(request.headers):
        headers = {"WWW-Authenticate": "Bearer"}  # Basic would open the browser's own dialog
    message = str(error).encode(errors="replace").decode()
    if media_type(request) != PROTOBUF:
        return JSONResponse({"code": code, "message": message}, status, headers)
    from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

    body = Status(code=code, message=message).SerializeToString()
    return Response(body, status, headers, PROTOBUF)
