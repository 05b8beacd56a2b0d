import json

import fastavro
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.events import codec
from rootward.events.alerts import Alert, Focus, Severity
from rootward.events.codec import Decoder, Schema, Undecodable, encode, frame, unframe, versions
from rootward.events.telemetry import Batch, Log, Logs, Span, Spans, Watermark
from rootward.runtime.catalogue import RECORDS, current_schema
from tests.support.records import example, written_with

SEEDED = settings(derandomize=True, max_examples=100, database=None, deadline=None)
EVERY_VERSION = [(kind, schema) for kind in RECORDS for schema in versions(kind.__name__)]


@pytest.mark.parametrize("kind", RECORDS, ids=lambda kind: kind.__name__)
def test_the_newest_schema_is_that_of_the_dataclass(kind):
    remedy = "run python -m rootward.runtime.catalogue"
    assert versions(kind.__name__)[-1].fingerprint == current_schema(kind).fingerprint, remedy


def test_every_file_belongs_to_a_record():
    assert len(list(codec.SCHEMA_FOLDER.iterdir())) == len(EVERY_VERSION)


@pytest.mark.parametrize(
    ("kind", "schema"), EVERY_VERSION, ids=lambda one: getattr(one, "name", "")
)
def test_every_version_is_still_read(kind, schema):
    assert isinstance(Decoder([kind]).decode(written_with(schema, example(schema))), kind)


def test_an_old_reader_learns_a_newer_schema_from_what_is_published():
    definition = json.loads(versions("Alert")[-1].text)
    definition["fields"].insert(1, {"name": "added", "type": "string", "default": ""})
    severity = next(field for field in definition["fields"] if field["name"] == "severity")
    severity["type"]["symbols"].append("apocalyptic")
    newer = Schema.parse(json.dumps(definition))
    datum = {"stream": "s", "fingerprint": "f", "name": "n", "firing": True, "time_ns": 5}
    payload = written_with(newer, datum | {"added": "x", "severity": "apocalyptic"})

    with pytest.raises(Undecodable, match="upgrade"):
        Decoder([Alert]).decode(payload)
    alert = Decoder([Alert], lambda: [newer.text]).decode(payload)
    assert alert == Alert("s", "f", "n", True, 5, severity=Severity.LOW)


def test_a_column_that_an_older_writer_lacked_reads_as_empty():
    definition = json.loads(versions("Batch")[-1].text)
    logs = next(one for one in definition["fields"][-1]["type"] if one["name"].endswith("Logs"))
    logs["fields"] = [field for field in logs["fields"] if field["name"] != "node"]
    older = Schema.parse(json.dumps(definition))
    rows = {"strings": ["", "x"], "time_ns": np.int64(7).tobytes(), "body": b"\1\0\0\0"}
    rows = {field["name"]: b"" for field in logs["fields"]} | rows
    datum = {"stream": "s", "id": "i", "received_ns": 0, "rows": ("rootward.Logs", rows)}
    batch = Decoder([Batch], lambda: [older.text]).decode(written_with(older, datum))
    assert list(batch.rows.rows()) == [Log(7, "", "x")]


def test_the_fingerprint_is_the_specifications():
    # The value for "null" in Avro's own test data, little-endian as the encoding wants it.
    expected = (7195948357588979594).to_bytes(8, "little").hex()
    assert fastavro.schema.fingerprint('"null"', "CRC-64-AVRO") == expected
    assert encode(Focus("s", 1))[:10] == b"\xc3\x01" + versions("Focus")[-1].fingerprint


ids, times = st.integers(0, 2**64 - 1), st.integers(0, 2**62)
spans = st.lists(
    st.tuples(st.text(), ids, ids, times, times, st.text(), st.text()).map(lambda row: Span(*row)),
    max_size=8,
)


@SEEDED
@given(spans, spans)
def test_tables_survive_encoding_joining_and_cutting(first, second):
    both = Spans.concat([Spans.of(first), Spans.of(second)])
    decoded = Decoder([Batch]).decode(encode(Batch.of("s", both, 0))).rows
    assert list(decoded.rows()) == first + second
    assert list(decoded.take(slice(len(first), None)).rows()) == second


@SEEDED
@given(st.integers(0, 200), st.binary(max_size=4))
def test_damage_is_only_ever_undecodable(position, junk):
    payload = encode(Batch.of("s", Logs.of([Log(1, "a", "one"), Log(2, "b", "two")]), 0))
    try:
        batch = Decoder([Batch]).decode(payload[:position] + junk + payload[position + 2 :])
    except Undecodable:
        return
    assert len(list(batch.rows.rows())) == len(batch.rows)


def test_a_batchs_id_comes_from_its_content_and_not_its_arrival():
    rows = Logs.of([Log(1, "a", "one")])
    assert Batch.of("s", rows, 1).id == Batch.of("s", rows, 2).id
    others = [("t", rows, 1), ("s", Logs.of([Log(2, "a", "one")]), 1), ("s", rows, 1, 1)]
    assert len({Batch.of(*other).id for other in [("s", rows, 1), *others]}) == 4


def test_frames_come_apart_again_and_a_cut_one_is_refused():
    payloads = [encode(Watermark("s", "a", 1, 2)), b"", b"x"]
    assert list(unframe(frame(payloads))) == payloads
    with pytest.raises(Undecodable, match="middle"):
        list(unframe(frame(payloads)[:-1]))
