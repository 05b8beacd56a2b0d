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
        self._client = httpx.Client(
            base_url=address,
            headers={b"Authorization": f"Bearer {token}".encode()} if token else {},
            timeout=60,
            trust_env=not is_loopback(address.host),  # a proxy cannot reach our loopback
        )

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Returns the reply's JSON. Raises Unavailable if trying again may help."""
        try:
            reply = self._client.request(method, path, **options)
        except httpx.HTTPError as error:
            raise Unavailable(
                f"cannot reach Rootward at {self._shown} ({error}); "
                "start it with `rootward up`, or give its address"
            ) from error
        try:
            body = reply.json()
        except ValueError:
            body = None
        if reply.is_success and isinstance(body, dict):
            return body
        message = body.get("message") if isinstance(body, dict) else None
        problem = f"{self._shown} answered {reply.status_code}: {message or 'is that Rootward?'}"
        if reply.status_code in (401, 403):
            problem += " (set ROOTWARD_TOKEN)"
        raise (Unavailable if reply.status_code in _RETRYABLE else BadInput)(problem)

    def close(self) -> None:
        self._client.close()
