"""Keeps what this version stores, for later versions to open: `python -m tests.upgrades.keep NAME`.

Run it before a release that changes a format or a schema. A kept archive is never written again.
"""

import json
import signal
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from rootward.adapters.search_store import SearchStore
from rootward.adapters.sqlite_store import SqliteStore
from rootward.events.codec import Decoder, encode, frame, unframe, versions
from rootward.events.telemetry import Batch
from rootward.runtime.catalogue import RECORDS
from rootward.settings.model import Settings
from tests.servers.search import native_elasticsearch
from tests.support.commands import eventually, running
from tests.support.pipeline import STREAM, events_of
from tests.support.records import example, written_with
from tests.support.traffic import Fault, traffic

KEPT = Path(__file__).parent / "kept"
FOR_EVER = {f"ROOTWARD_RETENTION_{one}": "36500" for one in ("CONTEXT_DAYS", "INCIDENT_DAYS")}
FOR_EVER["ROOTWARD_RETENTION_RAW_HOURS"] = "876000"


def events_in(path):
    return list(map(Decoder(RECORDS).decode, unframe(path.read_bytes())))


def keep_embedded(folder):
    """Stopped in the middle of a fault, so that the services' state matters."""
    events = list(events_of(traffic(420, Fault("errors", "vault", 90, 240), rate=0.5)))
    middle = len(events) * 7 // 16
    (folder / "before.avro").write_bytes(frame(map(encode, events[:middle])))
    (folder / "after.avro").write_bytes(frame(map(encode, events[middle:])))
    with running("up", "--data", folder / "data", environment=FOR_EVER) as server:
        post = server.http.post
        post("/api/replays/events", content=(folder / "before.avro").read_bytes())
        (incident,) = eventually(server.incidents)
        one = f"/api/incidents/{incident['id']}"
        post(f"{one}/feedback", json={"verdict": "right", "fix": "Schlüssel erneuert"})
        eventually(lambda: server.http.get(one).json()["outcome"])
        eventually(lambda: not server.http.get(one).json()["investigating"])
        assert server.end(signal.SIGTERM) == 0
    with running("up", "--data", folder / "data", environment=FOR_EVER) as server:
        paths = [one, f"/api/logs?q=vault&stream={STREAM}", f"/api/contexts?stream={STREAM}"]
        paths += [f"/api/graph?stream={STREAM}", f"/api/tasks?incident={incident['id']}"]
        replies = {path: server.http.get(path).raise_for_status().json() for path in paths}
        assert server.end(signal.SIGTERM) == 0
    (folder / "replies.json").write_text(json.dumps(replies))


def keep_indices(folder):
    events = events_in(folder / "before.avro")
    with (
        native_elasticsearch() as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):
        with (
            closing(SearchStore(Settings(search={"url": server.url}))) as store,
            closing(SqliteStore(folder / "data/store.db", Settings())) as embedded,
        ):
            for batch in (one for one in events if isinstance(one, Batch)):
                store.add(batch)
            store.put_incident(*embedded.incidents(limit=1).incidents)
            store.refresh()
        indices = http.get("/rootward.*/_mapping").json()
        for name, index in indices.items():
            found = http.get(f"/{name}/_search", params={"size": 1000, "version": "true"})
            index["documents"] = found.json()["hits"]["hits"]
    (folder / "indices.json").write_text(json.dumps(indices))


def keep_records(folder):
    """One of every event and state, with the schema that wrote it."""
    schemas = [versions(kind.__name__)[-1] for kind in RECORDS]
    (folder / "schemas.json").write_text(json.dumps([one.text for one in schemas]))
    (folder / "records.avro").write_bytes(frame(written_with(one, example(one)) for one in schemas))


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        for keep in (keep_embedded, keep_indices, keep_records):
            keep(Path(name))
        with tarfile.open(KEPT / f"{sys.argv[1]}.tar.xz", "x:xz") as archive:
            for file in sorted(Path(name).rglob("*")):
                if file.suffix in (".db", ".avro", ".json"):
                    archive.add(file, file.relative_to(name), filter=without_owner)
