"""Calls to other services: a client span, the trace context in the headers, and a timeout."""

from urllib.parse import urlsplit

from opentelemetry import propagate
from opentelemetry.trace import Span, SpanKind, StatusCode

from .telemetry import tracer
from .web import Json, fetch

# A service is given longer than it gives its own callees, so the deepest caller gives up first.
_TIMEOUT_S = {"checkout": 4.0, "payments": 2.5, "catalog": 2.0}
_LEAF_TIMEOUT_S = 1.0


class UpstreamError(Exception):
    """A call failed. `status` is what to tell our own caller."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def call(peer: str, base_url: str, route: str, body: Json | None) -> Json:
    method, path = route.split()
    url = base_url + path
    address = urlsplit(base_url)
    timeout_s = _TIMEOUT_S.get(peer, _LEAF_TIMEOUT_S)
    with tracer.start_as_current_span(
        route,
        kind=SpanKind.CLIENT,
        attributes={
            "http.request.method": method,
            "url.full": url,
            "url.template": path,
            "server.address": address.hostname or "",
            "server.port": address.port or 80,
            "peer.service": peer,
        },
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        headers: dict[str, str] = {}
        propagate.inject(headers)
        try:
            status, answer = fetch(method, url, body, timeout_s=timeout_s, headers=headers)
        except TimeoutError as error:
            message = f"{peer} timed out after {timeout_s * 1000:.0f} ms"
            raise _failed(span, "timeout", message, 504) from error
        except OSError as error:
            message = f"cannot reach {peer}: {error}"
            raise _failed(span, type(error).__name__, message, 502) from error
        span.set_attribute("http.response.status_code", status)
        if status != 200:
            raise _failed(span, str(status), f"{peer} answered {status}", 502)
        return answer


def _failed(span: Span, error_type: str, message: str, status: int) -> UpstreamError:
    span.set_attribute("error.type", error_type)
    span.set_status(StatusCode.ERROR, message)
    return UpstreamError(message, status)
