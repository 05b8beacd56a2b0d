"""Brings an index of an older format up to date, in place."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from rootward.adapters.search_client import Json, SearchClient
from rootward.errors import Unavailable

# Each takes an index's family and a document, and gives the document in the next format. After a
# crash, or beside a second indexer, it gets its own result and must leave that as it is.
# A released migration is never edited: a change is a new one.
MIGRATIONS: list[Callable[[str, Json], Json]] = []

_PAGE, _SCROLL = 200, "5m"


def format_version() -> int:
    return 1 + len(MIGRATIONS)


def migrate(client: SearchClient, index: str, family: str, version: int, mappings: Json) -> None:
    """The new version is noted last, so a migration that is cut short begins again."""
    client.request("PUT", f"/{index}/_mapping", {"properties": mappings["properties"]})
    client.request("POST", f"/{index}/_refresh")
    client.write(_rewritten(hit, family, version) for hit in _documents(client, index))
    client.request("POST", f"/{index}/_refresh")
    client.request("PUT", f"/{index}/_mapping", {"_meta": mappings["_meta"]})


def _rewritten(hit: Json, family: str, version: int) -> tuple[Json, Json]:
    """It keeps its version, which is an entry's revision, and yields to a higher one."""
    document = hit["_source"]
    for migration in MIGRATIONS[version - 1 :]:
        document = migration(family, document)
    target = {"_index": hit["_index"], "_id": hit["_id"], "version": hit["_version"]}
    return {"index": target | {"version_type": "external_gte"}}, document


def _documents(client: SearchClient, index: str) -> Iterator[Json]:
    body = {"size": _PAGE, "sort": ["_doc"], "version": True}
    whole = {"scroll": _SCROLL, "allow_partial_search_results": "false"}
    page = client.request("POST", f"/{index}/_search", body, **whole)
    while page["hits"]["hits"]:
        yield from page["hits"]["hits"]
        body = {"scroll": _SCROLL, "scroll_id": page["_scroll_id"]}
        page = client.request("POST", "/_search/scroll", body)
        if page["_shards"]["failed"]:
            raise Unavailable(f"A part of the index {index} cannot be read; check its health.")
    with suppress(Unavailable):  # it expires anyway
        client.request("DELETE", "/_search/scroll", {"scroll_id": page["_scroll_id"]})
