"""A client of a running Rootward's HTTP API."""

from typing import Any

import httpx

from rootward.addresses import is_loopback
from rootward.errors import BadInput, Unavailable

_RETRYABLE = {429, 502, 503, 504}


class Api:
    def __init__(self, url: str, token: str | None) -> None:
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise BadInput(f"{url} is not a URL: {error}") from error
        if address.scheme not in ("http", "https") or not address.host:
            raise BadInput(f"{url} is not a URL such as http://127.0.0.1:4318")
        self._shown = str(address.copy_with(userinfo=b""))
        # The server strips its own too: a secret read from a file tends to end in a newline.
        token = token and token.strip()
        self._client = httpx.Client(
            base_url=address,
            headers={b"Authorization": f"Bearer {token}".encode()} if token else {},
            timeout=60,
            trust_env=not is_loopback(address.host),  # a proxy cannot reach our loopback
        )

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Returns the reply's JSON. Raises Unavailable if trying again may help."""
        reply = self._send(method, path, **options)
        if reply.is_success and (body := _object_in(reply)) is not None:
            return body
        raise self._failure(reply)

    def text(self, path: str, media_type: str) -> str:
        """Likewise, for a GET of text."""
        reply = self._send("GET", path)
        if reply.is_success and reply.headers.get("content-type", "").startswith(media_type):
            return reply.text
        raise self._failure(reply)

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            return self._client.request(method, path, **options)
        except (httpx.HTTPError, UnicodeError) as error:
            raise Unavailable(
                f"cannot reach Rootward at {self._shown} ({error}); "
                "start it with `rootward up`, or give its address"
            ) from error

    def _failure(self, reply: httpx.Response) -> Exception:
        message = (_object_in(reply) or {}).get("message")
        problem = f"{self._shown} answered {reply.status_code}: {message or 'is that Rootward?'}"
        if reply.status_code in (401, 403):
            problem += " (set ROOTWARD_TOKEN)"
        return (Unavailable if reply.status_code in _RETRYABLE else BadInput)(problem)

    def close(self) -> None:
        self._client.close()


def _object_in(reply: httpx.Response) -> dict[str, Any] | None:
    try:
        body = reply.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) else None
