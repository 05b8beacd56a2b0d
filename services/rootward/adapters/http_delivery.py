"""One request to a URL that is a secret: no redirect, a deadline, and errors that never name it.

It uses httpx's transport and not its client, which logs each URL.
"""

import base64
import re
import socket
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from rootward.adapters.reachability import proxy_for
from rootward.errors import RootwardError
from rootward.times import SECOND, from_datetime

_MAX_REPLY_BYTES = 2**16
_ERROR_CODE = re.compile(rb"[a-z]{2,12}(?:_[a-z]{2,12}){1,6}")  # such as channel_is_archived
_REMEDIES = {
    401: "check its credentials",
    403: "check its credentials and their rights",
    404: "check its url",
    410: "check its url",
}


class Undelivered(RootwardError):
    """`after_s` is how long the receiver asked to be left alone."""

    def __init__(
        self, reason: str, *, retry: bool, after_s: float = 0, may_have_arrived: bool = False
    ) -> None:
        super().__init__(reason)
        self.retry, self.after_s, self.may_have_arrived = retry, after_s, may_have_arrived


def request(
    method: str, url: str, headers: Mapping[str, str], body: bytes, timeout_s: float
) -> bytes:
    """Returns the start of a 2xx reply. Raises Undelivered."""
    began = time.monotonic()
    try:
        address = httpx.URL(url)
        with (
            _deadline(timeout_s) as trace,
            httpx.HTTPTransport(
                verify=_trusted(), proxy=proxy_for(address.scheme, address.host)
            ) as transport,
        ):
            extensions = {"timeout": httpx.Timeout(timeout_s).as_dict(), "trace": trace}
            sent = httpx.Request(
                method,
                address,
                headers=_usual_headers(address) | dict(headers),
                content=body,
                extensions=extensions,
            )
            with closing(transport.handle_request(sent)) as reply:
                content = _start_of(reply)
    except (httpx.InvalidURL, UnicodeError):
        raise Undelivered("its url is not valid", retry=False) from None
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise Undelivered(_why_unreachable(error), retry=True) from None
    except httpx.HTTPError:
        is_slow = time.monotonic() - began >= timeout_s
        reason = f"no answer within {timeout_s:g} s" if is_slow else "the connection broke"
        raise Undelivered(reason, retry=True, may_have_arrived=True) from None
    if not reply.is_success:
        is_code = _ERROR_CODE.fullmatch(content) and content.decode() not in f"{url} {headers}"
        raise _refusal(reply, f" {content.decode()}" if is_code else "")
    return content


def _usual_headers(address: httpx.URL) -> dict[str, str]:
    headers = {"User-Agent": "rootward", "Content-Type": "application/json"}
    if address.userinfo:
        pair = base64.b64encode(f"{address.username}:{address.password}".encode())
        headers["Authorization"] = f"Basic {pair.decode()}"
    return headers


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@contextmanager
def _deadline(seconds: float) -> Iterator[Any]:
    """httpx times each read, so by itself it would wait for ever on a reply that trickles."""
    sockets: list[socket.socket] = []

    def trace(event: str, about: Mapping[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A copy, because TLS takes the original over.
            sockets.append(about["return_value"].get_extra_info("socket").dup())
            timer.start()

    def cut() -> None:
        with suppress(OSError):
            sockets[0].shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, cut)
    timer.daemon = True
    try:
        yield trace
    finally:
        timer.cancel()
        for one in sockets:
            one.close()


def _start_of(reply: httpx.Response) -> bytes:
    content = b""
    with suppress(httpx.HTTPError):  # the status has said what became of the request
        for chunk in reply.iter_raw():
            content += chunk
            if len(content) > _MAX_REPLY_BYTES:
                break
    return content


def _why_unreachable(error: BaseException | None) -> str:
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return "its certificate is not trusted; name its authority's in SSL_CERT_FILE"
        if isinstance(error, socket.gaierror):
            return "its host name was not found; check its url"
        if isinstance(error, httpx.ProxyError):
            return "the proxy refused to connect to it"
        error = error.__cause__ or error.__context__
    return "no connection could be made; check its url, and that it runs"


def _refusal(reply: httpx.Response, code: str) -> Undelivered:
    status = reply.status_code
    remedy = _REMEDIES.get(status, "")
    if 300 <= status < 400:
        remedy = "redirects are not followed, so set its url to the final address"
    return Undelivered(
        "; ".join(filter(None, (f"it answered {status}{code}", remedy))),
        retry=status >= 500 or status in (408, 425, 429),
        after_s=_seconds_in(reply.headers.get("retry-after", "")),
        may_have_arrived=status == 504,
    )


def _seconds_in(retry_after: str) -> float:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", retry_after):
        return float(retry_after)
    try:
        return max(0, from_datetime(parsedate_to_datetime(retry_after)) - time.time_ns()) / SECOND
    except (ValueError, OverflowError):
        return 0
