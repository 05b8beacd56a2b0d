"""Tells Rootward's own pages from those of other sites, which share the reader's browser."""

import re
from collections.abc import Collection

from starlette.datastructures import Headers

from rootward.addresses import is_loopback


def is_from_a_page(headers: Headers) -> bool:
    """Browsers send one of these with every request that may change something. Programs do not."""
    return "origin" in headers or "sec-fetch-site" in headers


def is_from_own_page(headers: Headers) -> bool:
    # The browser's own verdict holds behind a proxy that rewrites Host, but plain HTTP gets none.
    if site := headers.get("sec-fetch-site"):
        return site == "same-origin"
    return "origin" in headers and headers["origin"].partition("://")[2] == headers.get("host")


def host_name(address: str) -> str:
    return re.sub(r"^(\[.*\]|[^:]*):\d*$", r"\1", address).strip("[]").lower()


def is_known_host(headers: Headers, allowed: Collection[str]) -> bool:
    """A site can point its own name at our loopback, but its pages then send that name as Host."""
    name = host_name(headers.get("host", "localhost"))
    return is_loopback(name) or name in allowed
