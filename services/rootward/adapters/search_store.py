"""The store of a cluster: Elasticsearch or OpenSearch."""

import math
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from hashlib import blake2b

from rootward.adapters import store_records as records
from rootward.adapters.search_client import Json, SearchClient
from rootward.adapters.search_indices import BATCHES, INCIDENTS, LOGS, Indices
from rootward.adapters.search_words import phrases, tokens
from rootward.adapters.store import IncidentPage, LogHits
from rootward.adapters.store_records import KIND_NAMES, Rows
from rootward.events.codec import encode
from rootward.events.incidents import Incident, Status
from rootward.events.telemetry import Batch, Log, Logs, Metrics, Spans
from rootward.settings.model import Settings
from rootward.times import DAY

_LONGEST_KEY_BYTES = 400
# How many days apart two arrivals of a batch may be and still be recognised.
_MOST_DAYS_APART = 7


class SearchStore:
    """Implements Store. It connects on first use. `now_ns` tells when an incident arrived."""

    def __init__(self, settings: Settings, now_ns: Callable[[], int] = time.time_ns) -> None:
        self._retention = settings.retention
        self._now_ns = now_ns
        self._client = SearchClient(settings.search)
        self._indices = Indices(self._client, settings.search.prefix)

    def add(self, batch: Batch) -> None:
        rows = batch.rows
        if not len(rows):
            return
        self._indices.prepare_to_write()
        filed_ns = self._filed_ns(batch)
        if filed_ns is None:
            filed_ns = batch.received_ns
            target = {"_index": self._indices.name(BATCHES, filed_ns), "_id": _key(batch.id)}
            self._client.write([({"create": target}, _batch_document(batch))])
        # Also for a known batch, since the last attempt may have stopped half-way.
        if isinstance(rows, Logs):
            self._client.write(_log_actions(self._indices.name(LOGS, filed_ns), batch, rows))

    def _filed_ns(self, batch: Batch) -> int | None:
        """A time on the day that has this batch: a sender's retry can arrive after midnight."""
        reach = min(math.ceil(self._retention.raw_hours / 24), _MOST_DAYS_APART)
        times = (batch.received_ns + day * DAY for day in range(-reach, reach + 1))
        by_index = {self._indices.name(BATCHES, time_ns): time_ns for time_ns in times}
        found = self._client.get(by_index, _key(batch.id), source=False)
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
            return LogHits(0, [])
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
            "_source": Log._fields,
        }
        self._indices.prepare_to_read()
        found = self._client.search(self._indices.pattern(LOGS), body)
        hits = [records.restored_log(map(hit["_source"].get, Log._fields)) for hit in found["hits"]]
        return LogHits(found["total"]["value"], hits)

    def put_incident(self, incident: Incident) -> None:
        self._indices.prepare_to_write()
        target = {
            "_index": self._indices.name(INCIDENTS),
            "_id": _key(incident.id),
            # The server itself refuses a revision that is not higher.
            "version": incident.revision,
            "version_type": "external",
        }
        document = {
            "id": incident.id,
            "stream": _key(incident.stream),
            "status": incident.status.value,
            "opened_ns": incident.opened_ns,
            "received_ns": self._now_ns(),
            "payload": b64encode(encode(incident)).decode(),
        }
        self._client.write([({"index": target}, document)], refresh=True)

    def incident(self, id: str) -> Incident | None:
        self._indices.prepare_to_read()
        found = self._client.get([self._indices.name(INCIDENTS)], _key(id), source=True)
        return records.decode(_payload(found)) if found else None

    def incidents(
        self,
        *,
        status: Status | None = None,
        stream: str | None = None,
        limit: int,
        cursor: str | None = None,
    ) -> IncidentPage:
        records.check_limit(limit)
        body = {
            "query": _all_of(_equal(status=status, stream=stream)),
            "sort": [{"opened_ns": "desc"}, {"id": "desc"}],
            "size": limit + 1,
        }
        if cursor is not None:
            body["search_after"] = records.position_of(cursor)
        self._indices.prepare_to_read()
        hits = self._client.search(self._indices.pattern(INCIDENTS), body)["hits"]
        return records.page_of(list(map(_payload, hits)), limit)

    def expire(self, now_ns: int) -> None:
        cutoffs = records.Cutoffs.at(now_ns, self._retention)
        self._indices.drop_days_before(cutoffs.telemetry_ns)
        old = {"range": {"received_ns": {"lt": cutoffs.incidents_ns}}}
        body = {
            "query": _all_of([*_equal(status=Status.RESOLVED), old]),
            "_source": False,
            "seq_no_primary_term": True,
        }
        expired = self._client.scan(self._indices.pattern(INCIDENTS), body)
        self._client.write(((_delete_unless_changed(hit), None) for hit in expired), refresh=True)

    def check(self) -> None:
        self._indices.verify()

    def close(self) -> None:
        self._client.close()


def _key(text: str) -> str:
    """The server refuses an id or a keyword that is empty or very long."""
    encoded = text.encode(errors="replace")
    fits = 0 < len(encoded) <= _LONGEST_KEY_BYTES
    return text if fits else blake2b(encoded, digest_size=16).hexdigest()


def _equal(**values: str | None) -> list[Json]:
    return [{"term": {field: _key(text)}} for field, text in values.items() if text is not None]


def _all_of(conditions: list[Json]) -> Json:
    return {"bool": {"filter": conditions}}


def _payload(hit: Json) -> bytes:
    return b64decode(hit["_source"]["payload"])


def _batch_document(batch: Batch) -> Json:
    """For logs it only records the day under which they are filed."""
    rows = batch.rows
    return {
        "id": _key(batch.id),
        "stream": _key(batch.stream),
        "kind": KIND_NAMES[type(rows)],
        "received_ns": batch.received_ns,
        "first_ns": int(rows.time_ns.min()),
        "last_ns": int(rows.time_ns.max()),
        "trace_keys": records.trace_keys(rows) if isinstance(rows, Spans) else [],
        "payload": None if isinstance(rows, Logs) else b64encode(encode(batch)).decode(),
    }


def _log_actions(index: str, batch: Batch, logs: Logs) -> Iterator[tuple[Json, Json]]:
    batch_key, stream = _key(batch.id), _key(batch.stream)
    for position, log in enumerate(records.stored_logs(logs)):
        document = {
            **log._asdict(),
            "stream": stream,
            "service_key": _key(log.service),
            "received_ns": batch.received_ns,
            "position": position,
            "tokens": tokens(log.body),
        }
        yield {"create": {"_index": index, "_id": f"{batch_key}-{position}"}}, document


def _delete_unless_changed(hit: Json) -> Json:
    unchanged = {"if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]}
    return {"delete": {"_index": hit["_index"], "_id": hit["_id"], **unchanged}}
