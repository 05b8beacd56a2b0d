"""What released versions have stored opens whole. Fields may have been added since."""

import json
import tarfile
from contextlib import closing
from io import BytesIO

import fastavro
import httpx
import pytest

from rootward.adapters.journal import Journal
from rootward.adapters.publisher import Publisher
from rootward.adapters.search_store import SearchStore
from rootward.adapters.sqlite_store import SqliteStore
from rootward.events.codec import Decoder, Schema, encode, unframe, versions
from rootward.events.telemetry import Batch, Logs, Spans
from rootward.runtime.catalogue import RECORDS
from rootward.settings.load import load
from rootward.settings.model import Settings
from tests.support.commands import eventually, running
from tests.support.pages import console
from tests.support.pipeline import STREAM
from tests.upgrades.keep import FOR_EVER, KEPT, events_in


@pytest.fixture(params=["format-1"])
def kept(request, tmp_path):
    with tarfile.open(KEPT / f"{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def as_far_as(old, new):
    """`new` without the fields that `old` lacks."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_far_as(old[name], one) for name, one in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def datum(payload, schema):
    return fastavro.schemaless_reader(BytesIO(payload[10:]), schema.parsed)


def assert_has_the_telemetry(store, kept):
    tables = [one.rows for one in events_in(kept / "before.avro") if isinstance(one, Batch)]
    spans, logs = (
        sorted(row for one in tables if isinstance(one, kind) for row in one.rows())
        for kind in (Spans, Logs)
    )
    assert sorted(store.spans(STREAM, 0, 2**62).rows()) == spans != []
    assert len(store.trace(spans[0].trace)) > 1
    assert sorted(store.search_logs("", limit=1000).hits) == logs != []


def test_every_record_keeps_each_field(kept):
    schemas = map(Schema.parse, json.loads((kept / "schemas.json").read_text()))
    decoder = Decoder(RECORDS)
    for schema, payload in zip(schemas, unframe((kept / "records.avro").read_bytes()), strict=True):
        old, new = datum(payload, schema), encode(decoder.decode(payload))
        assert as_far_as(old, datum(new, versions(schema.name)[-1])) == old


def test_a_data_folder_answers_as_it_did(kept):
    with console(kept / "data", retention=load(FOR_EVER).retention) as server:
        assert_has_the_telemetry(server.store, kept)
        for path, old in json.loads((kept / "replies.json").read_text()).items():
            assert as_far_as(old, server.http.get(path).json()) == old


def test_its_open_incident_goes_on(kept):
    with closing(SqliteStore(kept / "data/store.db", Settings())) as store:
        (unresolved,) = store.incidents(limit=9).incidents
    assert unresolved.status != "resolved"
    # Before the start, since the first watermark of today would end so old a replay.
    with closing(Journal(kept / "data/journal.db")) as journal:
        Publisher(journal).publish(events_in(kept / "after.avro"))

    with running("up", "--data", kept / "data", environment=FOR_EVER) as server:
        eventually(lambda: server.incidents(status="resolved"))
        assert [one["id"] for one in server.incidents()] == [unresolved.id]
        assert server.http.get("/api/dead-letters").json() == {"dead_letters": []}


def test_indices_hold_what_they_did(kept, elasticsearch):
    with (
        elasticsearch.own_prefix() as prefix,
        httpx.Client(base_url=elasticsearch.url, trust_env=False, timeout=60) as http,
    ):
        for name, index in json.loads((kept / "indices.json").read_text()).items():
            own = name.replace("rootward", prefix, 1)
            http.put(f"/{own}", json={"mappings": index["mappings"]}).raise_for_status()
            lines = []
            for hit in index["documents"]:
                target = {"_id": hit["_id"], "version": hit["_version"], "version_type": "external"}
                lines += [{"index": target}, hit["_source"]]
            body = "".join(f"{json.dumps(one)}\n" for one in lines)
            form = {"content-type": "application/x-ndjson"}
            http.post(f"/{own}/_bulk?refresh=true", content=body, headers=form).raise_for_status()

        settings = Settings(search={"url": elasticsearch.url, "prefix": prefix})
        with (
            closing(SearchStore(settings)) as store,
            closing(SqliteStore(kept / "data/store.db", Settings())) as embedded,
        ):
            store.expire(0)  # as an indexer does at its start
            assert_has_the_telemetry(store, kept)
            assert store.incidents(limit=9).incidents == embedded.incidents(limit=9).incidents != []
