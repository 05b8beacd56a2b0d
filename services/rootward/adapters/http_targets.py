"""HTTP GET below one configured URL: no redirect, no proxy, and only so much for so long."""

import re
import time
from typing import NamedTuple
from urllib.parse import unquote

import httpx

from rootward.errors import BadInput, Unavailable

MAX_BODY_BYTES = 2**18
_PATH = re.compile(r"[\w.~%/:@,=+-]{0,1000}(?:\?[\w.~%/:@,=+&\[\]-]{0,1000})?", re.ASCII)
# After decoding, since servers and proxies differ in what they decode, and how often.
_WAY_OUT = re.compile(r"\.\.|//|[\\;%?#\x00-\x1f]|[^\x00-\x7e]")


class Answer(NamedTuple):
    status: int
    reason: str
    body: str
    is_whole: bool


class Target:
    """Raises BadInput if the URL cannot work."""

    def __init__(self, name: str, url: str) -> None:
        try:
            parts = httpx.URL(url)
        except httpx.InvalidURL:
            parts = httpx.URL()
        if parts.scheme not in ("http", "https") or not parts.host or set(url) & set("@?#"):
            raise BadInput(
                f"probe.targets.{name} must be like http://HOST/PATH, with no user and no query"
            )
        self._name, self._url = name, url

    def url_of(self, path: str) -> str:
        """Raises BadInput unless it stays below the target."""
        if not _PATH.fullmatch(path) or _WAY_OUT.search(unquote(path.partition("?")[0])):
            raise BadInput(
                f"the path must be a plain one below {self._name}, such as /status?all=1"
            )
        if not path or path.startswith("?"):
            return self._url + path
        return f"{self._url.rstrip('/')}/{path.removeprefix('/')}"

    def get(self, path: str, timeout_s: float) -> Answer:
        """Any status is an answer. Raises Unavailable if there is none."""
        deadline, body = time.monotonic() + timeout_s, b""
        # Not compressed, so that the limit on its size holds.
        headers = {"User-Agent": "rootward", "Accept-Encoding": "identity"}
        try:
            with (
                httpx.Client(trust_env=False, follow_redirects=False, timeout=timeout_s) as client,
                client.stream("GET", self.url_of(path), headers=headers) as response,
            ):
                is_whole = True
                for chunk in response.iter_raw():
                    body += chunk
                    if len(body) > MAX_BODY_BYTES or time.monotonic() > deadline:
                        is_whole = False
                        break
        except httpx.TimeoutException:
            raise Unavailable(f"{self._name} did not answer within {timeout_s:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unavailable(f"cannot read from {self._name}: {error}") from None
        text = body[:MAX_BODY_BYTES].decode(errors="replace")
        return Answer(response.status_code, response.reason_phrase, text, is_whole)
