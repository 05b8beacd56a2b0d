"""The indices on a search server: their names, mappings and format version."""

import logging
import re
from hashlib import blake2b
from typing import Any

from rootward.adapters.search_client import Json, SearchClient
from rootward.adapters.search_migrations import format_version, migrate
from rootward.adapters.store import MAX_LIMIT
from rootward.adapters.store_shelves import Shelf
from rootward.errors import IncompatibleData, Unavailable
from rootward.times import to_datetime

log = logging.getLogger(__name__)

BATCHES, LOGS = "batches", "logs"

_LONGEST_KEY_BYTES = 400
_DAY_SUFFIX = re.compile(r"\.(\d{4}-\d\d-\d\d)$")

_KEY = {"type": "keyword"}
_NUMBER = {"type": "long"}
_AVRO = {"type": "binary"}
_ENTRY = {
    **dict.fromkeys(("id", "stream", "owner", "status"), _KEY),
    **dict.fromkeys(("first_ns", "last_ns", "created_ns", "received_ns"), _NUMBER),
    "priority": {"type": "double"},
    "payload": _AVRO,
}
# Other fields of a document are kept, but not indexed.
_FIELDS: dict[str, Json] = {
    BATCHES: {
        "id": _KEY,
        "stream": _KEY,
        "kind": _KEY,
        "received_ns": _NUMBER,
        "first_ns": _NUMBER,
        "last_ns": _NUMBER,
        "trace_keys": {"type": "long", "doc_values": False},
        "payload": _AVRO,
    },
    LOGS: {
        "stream": _KEY,
        "service_key": _KEY,
        "received_ns": _NUMBER,
        "position": _NUMBER,
        "time_ns": _NUMBER,
        "tokens": {"type": "text", "analyzer": "whitespace", "norms": False},
    },
    **dict.fromkeys(Shelf, _ENTRY),
}
_SETTINGS = {
    "number_of_shards": 1,
    "auto_expand_replicas": "0-1",
    "max_result_window": MAX_LIMIT + 1,
    # Unless it is set, an index that nobody searches stops refreshing.
    "refresh_interval": "1s",
}


def key(text: str) -> str:
    """The server refuses an id or a keyword that is empty or very long."""
    encoded = text.encode(errors="replace")
    fits = 0 < len(encoded) <= _LONGEST_KEY_BYTES
    return text if fits else blake2b(encoded, digest_size=16).hexdigest()


class Indices:
    """Such as rootward.logs.2026-01-05. No prefix has a dot, so none matches another's."""

    def __init__(self, client: SearchClient, prefix: str) -> None:
        self._client = client
        self._prefix = prefix
        self._verified = False
        self._installed = False

    def name(self, family: str, received_ns: int | None = None) -> str:
        day = "" if received_ns is None else f".{to_datetime(received_ns).date()}"
        return f"{self._prefix}.{family}{day}"

    def pattern(self, family: str = "") -> str:
        return f"{self._prefix}.{family}*"

    def verify(self) -> dict[str, int]:
        """The format of each index. Raises IncompatibleData if any is newer or foreign."""
        self._verified = False
        found = self._client.request("GET", f"/{self.pattern()}/_mapping")
        versions = {
            name: _format_of(f"The index {name}", index.get("mappings", {}).get("_meta"))
            for name, index in found.items()
        }
        self._verified = all(one == format_version() for one in versions.values())
        return versions

    def prepare_to_read(self) -> None:
        """Changes nothing, so that a reader needs no right to write."""
        if not self._verified and (older := _older(self.verify())):
            raise Unavailable(
                f"The index {min(older)} has an older format; upgrade the indexer, or wait until "
                "it has migrated the index."
            )

    def prepare_to_write(self) -> None:
        older = {} if self._verified else _older(self.verify())
        if not self._installed:
            self._install_templates()
        for name, version in older.items():
            log.info("migrating the index %s from format version %d", name, version)
            family = name.split(".")[1]
            migrate(self._client, name, family, version, _mappings(family))

    def _install_templates(self) -> None:
        """With them, whichever worker first writes to an index creates it correctly."""
        found = self._client.request("GET", f"/_index_template/{self.pattern()}")
        for one in found.get("index_templates", []):
            _format_of(f"The index template {one['name']}", one["index_template"].get("_meta"))
        for family in _FIELDS:
            mappings = _mappings(family)
            template = {
                "index_patterns": [self.pattern(family)],
                "priority": 500,
                "_meta": mappings["_meta"],
                "template": {"settings": _SETTINGS, "mappings": mappings},
            }
            self._client.request("PUT", f"/_index_template/{self.name(family)}", template)
        self._installed = True

    def drop_days_before(self, time_ns: int) -> None:
        first_kept = str(to_datetime(time_ns).date())
        for name in self.verify():
            if (day := _DAY_SUFFIX.search(name)) and day[1] < first_kept:
                self._client.request("DELETE", f"/{name}")


def _mappings(family: str) -> Json:
    meta = {"application": "rootward", "format_version": format_version()}
    return {"_meta": meta, "dynamic": False, "properties": _FIELDS[family]}


def _older(versions: dict[str, int]) -> dict[str, int]:
    return {name: one for name, one in versions.items() if one < format_version()}


def _format_of(what: str, meta: Any) -> int:
    version = meta.get("format_version") if meta else None
    if not isinstance(version, int) or meta.get("application") != "rootward":
        raise IncompatibleData(f"{what} is not Rootward's: choose another search.prefix.")
    if version > format_version():
        raise IncompatibleData(
            f"{what} has format version {version}, and this Rootward reads up to "
            f"{format_version()}: upgrade Rootward, or choose another search.prefix."
        )
    return version
