"""The shelves on a search server: an index for each."""

from base64 import b64decode, b64encode

from rootward.adapters.search_client import Json, SearchClient
from rootward.adapters.search_indices import Indices, key
from rootward.adapters.store import MAX_LIMIT
from rootward.adapters.store_shelves import Entry, Order, Query, Shelf

_KEYWORDS = ("id", "stream", "owner", "status")


class SearchShelves:
    """Implements Shelves."""

    def __init__(self, client: SearchClient, indices: Indices) -> None:
        self._client, self._indices = client, indices

    def put(self, entry: Entry) -> None:
        self._indices.prepare_to_write()
        target = {
            "_index": self._indices.name(entry.shelf),
            "_id": key(entry.id),
            # The server itself refuses a revision that is not higher.
            "version": entry.revision,
            "version_type": "external",
        }
        document = {
            **entry._asdict(),
            **{column: key(getattr(entry, column)) for column in _KEYWORDS},
            "payload": b64encode(entry.payload).decode(),
        }
        # These are too many for a refresh each.
        may_lag = entry.shelf in (Shelf.CONTEXTS, Shelf.SEARCHABLE)
        self._client.write([({"index": target}, document)], refresh=not may_lag)

    def get(self, shelf: Shelf, id: str) -> Entry | None:
        self._indices.prepare_to_read()
        found = self._client.get([self._indices.name(shelf)], key(id), source=True)
        return _entry(found) if found else None

    def find(
        self,
        query: Query,
        order: Order,
        limit: int = MAX_LIMIT,
        after: tuple[int, str] | None = None,
    ) -> list[Entry]:
        body = {
            "query": _filter(query),
            "sort": [{column: direction} for column, direction in order.value],
            "size": limit,
            "track_total_hits": False,
        }
        if after:
            body["search_after"] = [after[0], key(after[1])]
        return list(map(_entry, self._client.search(self._pattern(query), body)["hits"]))

    def owners(self, query: Query) -> set[str]:
        body = {"query": _filter(query), "_source": ["owner"]}
        return {hit["_source"]["owner"] for hit in self._client.scan(self._pattern(query), body)}

    def delete(self, query: Query) -> None:
        body = {"query": _filter(query), "_source": False, "seq_no_primary_term": True}
        hits = self._client.scan(self._pattern(query), body)
        self._client.write(((_delete_unless_changed(hit), None) for hit in hits), refresh=True)

    def _pattern(self, query: Query) -> str:
        self._indices.prepare_to_read()
        return self._indices.pattern(query.shelf)


def _entry(hit: Json) -> Entry:
    source = hit["_source"]
    return Entry._make(map(source.get, Entry._fields))._replace(
        payload=b64decode(source["payload"])
    )


def _filter(query: Query) -> Json:
    conditions = [
        *({"terms": {column: list(map(key, wanted))}} for column, wanted in query.one_of.items()),
        *({"range": {column: {"gte": bound}}} for column, bound in query.at_least.items()),
        *({"range": {column: {"lt": bound}}} for column, bound in query.below.items()),
    ]
    return {"bool": {"filter": conditions}}


def _delete_unless_changed(hit: Json) -> Json:
    unchanged = {"if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]}
    return {"delete": {"_index": hit["_index"], "_id": hit["_id"], **unchanged}}
