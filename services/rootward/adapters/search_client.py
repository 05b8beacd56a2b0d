"""The few requests that the store sends to a search server, and what their failures mean."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from rootward.adapters.search_engines import Body, connect
from rootward.errors import BadInput, RootwardError, TooLarge, Unavailable
from rootward.settings.model import MEBIBYTE, SearchSettings

Json = dict[str, Any]
_T = TypeVar("_T")

_BULK_BYTES = 5 * MEBIBYTE
_PAGE = 200
_WAITS_FOR_NEW_INDEX_S = (0.1, 0.3, 0.6, 1.0)

_CREDENTIALS = "check search.username and search.password, or search.api_key, and their rights"
_REMEDIES = {401: _CREDENTIALS, 403: _CREDENTIALS, 406: "check search.engine"}
_REFUSED_DOCUMENT = {"mapper_parsing_exception", "document_parsing_exception"}


class _ShardNotReady(Unavailable):
    """An index is listed a moment before it can be read."""


class SearchClient:
    """Paths hold only the names of Rootward's indices. Users' text travels in bodies."""

    def __init__(self, settings: SearchSettings) -> None:
        self._url = settings.url
        self._engine = connect(settings)

    def close(self) -> None:
        self._engine.close()

    def request(self, method: str, path: str, body: Body = None, **params: str) -> Json:
        """Empty if what is to be read or deleted does not exist."""
        status, reply = self._engine.send(method, path, params, body)
        if status == 404 and method in ("GET", "DELETE") and _is_about_absence(reply):
            return {}
        if status >= 300 or not isinstance(reply, dict):
            raise self._failure(status, reply.get("error") if isinstance(reply, dict) else reply)
        return reply

    def write(self, actions: Iterable[tuple[Json, Json | None]], *, refresh: bool = False) -> None:
        """Bulk actions, each with its document. A conflict means that it need not be done."""
        for lines in _bulk_bodies(actions):
            reply = self.request("POST", "/_bulk", lines, refresh=json.dumps(refresh))
            for item in reply["items"] if reply["errors"] else ():
                (result,) = item.values()
                if "error" in result and result["status"] != 409:
                    raise self._failure(result["status"], result["error"])

    def get(self, indices: Iterable[str], id: str, *, source: bool) -> Json | None:
        """The document from the first index that has it, even if it is not yet searchable."""
        wanted = {"docs": [{"_index": index, "_id": id, "_source": source} for index in indices]}

        def attempt() -> Json | None:
            for document in self.request("POST", "/_mget", wanted)["docs"]:
                if document.get("found"):
                    return dict(document)
                if "error" in document and not _is_about_absence(document):
                    raise self._failure(503, document["error"])
            return None

        return _patiently(attempt)

    def search(self, pattern: str, body: Json) -> Json:
        """The `hits` of the reply. It is never partial."""
        path = f"/{pattern}/_search"
        reply = _patiently(
            lambda: self.request("POST", path, body, allow_partial_search_results="false")
        )
        return dict(reply["hits"])

    def scan(self, pattern: str, body: Json) -> Iterator[Json]:
        """Every hit, among documents that have an `id`."""
        body = {**body, "size": _PAGE, "sort": ["received_ns", "id"], "track_total_hits": False}
        while True:
            hits = self.search(pattern, body)["hits"]
            yield from hits
            if len(hits) < _PAGE:
                return
            body["search_after"] = hits[-1]["sort"]

    def _failure(self, status: int, error: Any) -> RootwardError:
        """Unavailable unless the data is at fault: then it is kept until the server is mended."""
        details = error if isinstance(error, dict) else {"reason": error}
        kind = details.get("type", f"HTTP {status}")
        said = f"The search server at {self._url} says {kind}: {details.get('reason')!s:.300}"
        if status == 413:
            return TooLarge(f"{said}; raise its http.max_content_length.")
        if kind in _REFUSED_DOCUMENT:
            return BadInput(f"{said}; check that nothing changed the mappings of the index.")
        if kind == "cluster_block_exception":
            return Unavailable(f"{said}; free some of its disk, or lift the block.")
        failure = _ShardNotReady if status == 503 else Unavailable
        return failure(f"{said}; {_REMEDIES.get(status, 'check search.url, and its health')}.")


def _is_about_absence(reply: Any) -> bool:
    """As opposed to the 404 of a server that is no search server."""
    if not isinstance(reply, dict):
        return False
    error = reply.get("error")
    kind = error.get("type") if isinstance(error, dict) else None
    absent = ("index_not_found_exception", "resource_not_found_exception")
    return kind in absent or "index_templates" in reply


def _patiently(attempt: Callable[[], _T]) -> _T:
    for wait_s in _WAITS_FOR_NEW_INDEX_S:
        try:
            return attempt()
        except _ShardNotReady:
            time.sleep(wait_s)
    return attempt()


def _bulk_bodies(actions: Iterable[tuple[Json, Json | None]]) -> Iterator[bytes]:
    lines = bytearray()
    for action, document in actions:
        lines += f"{json.dumps(action)}\n".encode()
        if document is not None:
            lines += f"{json.dumps(document)}\n".encode()
        if len(lines) >= _BULK_BYTES:
            yield bytes(lines)
            lines.clear()
    if lines:
        yield bytes(lines)
