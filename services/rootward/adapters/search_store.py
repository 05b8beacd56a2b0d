"""The store of a cluster: Elasticsearch or OpenSearch."""

import math
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator

from rootward.adapters import store_records as records
from rootward.adapters.search_client import Json, SearchClient
from rootward.adapters.search_indices import BATCHES, LOGS, Indices, key
from rootward.adapters.search_shelves import SearchShelves
from rootward.adapters.search_words import phrases, tokens
from rootward.adapters.store import LogHits
from rootward.adapters.store_memory import ShelvedMemory
from rootward.adapters.store_records import KIND_NAMES, Rows
from rootward.events.codec import encode
from rootward.events.telemetry import Batch, Log, Logs, Metrics, Spans
from rootward.settings.model import Settings
from rootward.times import DAY

# How many days apart two arrivals of a batch may be and still be recognised.
_MOST_DAYS_APART = 7


class SearchStore(ShelvedMemory):
    """Implements Store. It connects on first use. `now_ns` tells when a record arrived."""

    def __init__(self, settings: Settings, now_ns: Callable[[], int] = time.time_ns) -> None:
        self._retention = settings.retention
        self._client = SearchClient(settings.search)
        self._indices = Indices(self._client, settings.search.prefix)
        super().__init__(SearchShelves(self._client, self._indices), now_ns)

    def add(self, batch: Batch) -> None:
        rows = batch.rows
        if not len(rows):
            return
        self._indices.prepare_to_write()
        filed_ns = self._filed_ns(batch)
        if filed_ns is None:
            filed_ns = batch.received_ns
            target = {"_index": self._indices.name(BATCHES, filed_ns), "_id": key(batch.id)}
            self._client.write([({"create": target}, _batch_document(batch))])
        # Also for a known batch, since the last attempt may have stopped half-way.
        if isinstance(rows, Logs):
            self._client.write(_log_actions(self._indices.name(LOGS, filed_ns), batch, rows))

    def _filed_ns(self, batch: Batch) -> int | None:
        """A time on the day that has this batch: a sender's retry can arrive after midnight."""
        reach = min(math.ceil(self._retention.raw_hours / 24), _MOST_DAYS_APART)
        times = (batch.received_ns + day * DAY for day in range(-reach, reach + 1))
        by_index = {self._indices.name(BATCHES, time_ns): time_ns for time_ns in times}
        found = self._client.get(by_index, key(batch.id), source=False)
        return by_index[found["_index"]] if found else None

    def refresh(self) -> None:
        self._client.request("POST", f"/{self._indices.pattern()}/_refresh")

    def trace(self, trace_id: str, stream: str | None = None) -> Spans:
        wanted = [{"term": {"trace_keys": records.trace_key(trace_id)}}, *_equal(stream=stream)]
        return records.spans_of_trace(self._batches(wanted), trace_id)

    def spans(self, stream: str, since_ns: int, until_ns: int) -> Spans:
        return self._between(Spans, stream, *records.time_range(since_ns, until_ns))

    def metrics(self, stream: str, since_ns: int, until_ns: int) -> Metrics:
        return self._between(Metrics, stream, *records.time_range(since_ns, until_ns))

    def _between(self, kind: type[Rows], stream: str, since_ns: int, until_ns: int) -> Rows:
        wanted = [
            *_equal(stream=stream, kind=KIND_NAMES[kind]),
            {"range": {"last_ns": {"gte": since_ns}}},
            {"range": {"first_ns": {"lt": until_ns}}},
        ]
        return records.rows_between(kind, self._batches(wanted), since_ns, until_ns)

    def _batches(self, wanted: list[Json]) -> Iterator[bytes]:
        self._indices.prepare_to_read()
        body = {"query": _all_of(wanted), "_source": ["payload"]}
        return map(_payload, self._client.scan(self._indices.pattern(BATCHES), body))

    def search_logs(
        self,
        text: str,
        *,
        stream: str | None = None,
        service: str | None = None,
        since_ns: int | None = None,
        until_ns: int | None = None,
        limit: int,
    ) -> LogHits:
        records.check_limit(limit)
        if (words := phrases(text)) is None:
            return LogHits(0, [], [])
        since_ns, until_ns = records.time_range(since_ns, until_ns)
        wanted = [
            *({"match_phrase": {"tokens": phrase}} for phrase in words),
            *_equal(stream=stream, service_key=service),
            {"range": {"time_ns": {"gte": since_ns, "lt": until_ns}}},
        ]
        body = {
            "query": _all_of(wanted),
            "sort": [{"time_ns": "desc"}, {"received_ns": "desc"}, {"position": "desc"}],
            "size": limit,
            "track_total_hits": True,
            "_source": [*Log._fields, "stream"],
        }
        self._indices.prepare_to_read()
        found = self._client.search(self._indices.pattern(LOGS), body)
        rows = [hit["_source"] for hit in found["hits"]]
        hits = [records.restored_log(map(row.get, Log._fields)) for row in rows]
        return LogHits(found["total"]["value"], hits, [row["stream"] for row in rows])

    def expire(self, now_ns: int) -> None:
        cutoffs = records.Cutoffs.at(now_ns, self._retention)
        self._indices.drop_days_before(cutoffs.telemetry_ns)
        self._indices.prepare_to_write()  # so that an idle indexer migrates too
        self._expire_memory(cutoffs)

    def check(self) -> None:
        self._indices.verify()

    def close(self) -> None:
        self._client.close()


def _equal(**values: str | None) -> list[Json]:
    return [{"term": {field: key(text)}} for field, text in values.items() if text is not None]


def _all_of(conditions: list[Json]) -> Json:
    return {"bool": {"filter": conditions}}


def _payload(hit: Json) -> bytes:
    return b64decode(hit["_source"]["payload"])


def _batch_document(batch: Batch) -> Json:
    """For logs it only records the day under which they are filed."""
    rows = batch.rows
    return {
        "id": key(batch.id),
        "stream": key(batch.stream),
        "kind": KIND_NAMES[type(rows)],
        "received_ns": batch.received_ns,
        "first_ns": int(rows.time_ns.min()),
        "last_ns": int(rows.time_ns.max()),
        "trace_keys": records.trace_keys(rows) if isinstance(rows, Spans) else [],
        "payload": None if isinstance(rows, Logs) else b64encode(encode(batch)).decode(),
    }


def _log_actions(index: str, batch: Batch, logs: Logs) -> Iterator[tuple[Json, Json]]:
    batch_key, stream = key(batch.id), key(batch.stream)
    for position, log in enumerate(records.stored_logs(logs)):
        document = {
            **log._asdict(),
            "stream": stream,
            "service_key": key(log.service),
            "received_ns": batch.received_ns,
            "position": position,
            "tokens": tokens(records.searchable(log)),
        }
        yield {"create": {"_index": index, "_id": f"{batch_key}-{position}"}}, document
