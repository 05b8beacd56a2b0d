"""A store on a search server, and requests that go past it."""

from contextlib import closing

import httpx

from rootward.adapters.search_store import SearchStore
from rootward.settings.model import SearchSettings, Settings

ENGINES = ["elasticsearch", "opensearch"]


def opened(search, **changes):
    return closing(SearchStore(Settings(search=SearchSettings(**{**dict(search), **changes}))))


def send(search, method, path, body=None):
    reply = httpx.request(method, f"{search.url}/{path}", json=body, timeout=60, trust_env=False)
    return reply.raise_for_status().json()
