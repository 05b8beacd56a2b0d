"""Records to and from shelves, for the parts of Store that every store shares."""

from collections.abc import Callable
from typing import Any

from rootward.adapters.store_records import check_limit, decode
from rootward.adapters.store_shelves import Entry, Order, Query, Shelf, Shelves
from rootward.events.codec import encode


class Shelved:
    """`now_ns` tells when a record arrived."""

    def __init__(self, shelves: Shelves, now_ns: Callable[[], int]) -> None:
        self._shelves, self._now_ns = shelves, now_ns

    def _put(
        self, shelf: Shelf, id: str, record: object, owner: str, time_ns: int, **columns: Any
    ) -> None:
        now_ns = self._now_ns()
        usual = Entry(
            shelf, id, 0, "", owner, "", 0.0, time_ns, time_ns, now_ns, now_ns, encode(record)
        )
        self._shelves.put(usual._replace(**columns))

    def _get(self, shelf: Shelf, id: str) -> Any:
        entry = self._shelves.get(shelf, id)
        return decode(entry.payload) if entry else None

    def _find(self, query: Query, order: Order, limit: int) -> list[Any]:
        check_limit(limit)
        return [decode(entry.payload) for entry in self._shelves.find(query, order, limit)]
