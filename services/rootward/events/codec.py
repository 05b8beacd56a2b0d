"""Avro's single-object encoding: a marker, the writer schema's fingerprint, then the datum."""

import json
import struct
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form

from rootward.errors import BadInput
from rootward.events.avro import NAMESPACE, converter

MARKER = b"\xc3\x01"
_HEADER_BYTES = len(MARKER) + 8
_LENGTH = struct.Struct(">I")

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the schemas inside the package; a checkout has them at its root.
SCHEMA_FOLDER = next(
    folder
    for folder in (_PACKAGE / "schemas", _PACKAGE.parent.parent / "schemas")
    if folder.is_dir()
)


class Undecodable(BadInput):
    """The bytes are not a record that this version can read."""


class Schema(NamedTuple):
    name: str
    fingerprint: bytes
    text: str
    parsed: Any

    @staticmethod
    def parse(text: str) -> "Schema":
        definition = json.loads(text)
        digest = fingerprint(to_parsing_canonical_form(definition), "CRC-64-AVRO")
        name = definition["name"].removeprefix(f"{NAMESPACE}.")
        return Schema(name, bytes.fromhex(digest), text, fastavro.parse_schema(definition))


@cache
def versions(name: str) -> list[Schema]:
    """Every version of a record's schema, oldest first. Writers use the last."""
    files = SCHEMA_FOLDER.glob(f"{name}.v*.avsc")
    in_order = sorted(files, key=lambda file: int(file.suffixes[0].removeprefix(".v")))
    return [Schema.parse(file.read_text(encoding="utf-8")) for file in in_order]


def encode(record: object) -> bytes:
    kind: Any = type(record)
    schema = versions(kind.__name__)[-1]
    buffer = BytesIO()
    buffer.write(MARKER + schema.fingerprint)
    fastavro.schemaless_writer(buffer, schema.parsed, converter(kind).to_avro(record))
    return buffer.getvalue()


class Decoder:
    """Reads records of the given types, whichever version of their schema wrote them.

    `published` is asked for more schemas when a newer writer's fingerprint is unknown.
    """

    def __init__(
        self, types: Iterable[type], published: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self._types = {kind.__name__: kind for kind in types}
        self._writers = {one.fingerprint: one for name in self._types for one in versions(name)}
        self._published = published

    def decode(self, payload: bytes) -> Any:
        """Raises Undecodable, or whatever `published` raises."""
        if len(payload) < _HEADER_BYTES or not payload.startswith(MARKER):
            raise Undecodable("not in Avro's single-object encoding, which begins with C3 01")
        writer = self._writer(payload[len(MARKER) : _HEADER_BYTES])
        reader = versions(writer.name)[-1]
        try:
            datum = fastavro.schemaless_reader(
                BytesIO(payload[_HEADER_BYTES:]),
                writer.parsed,
                None if writer.fingerprint == reader.fingerprint else reader.parsed,
                return_record_name=True,
            )
            return converter(self._types[writer.name]).from_avro(datum)
        except Exception as error:  # fastavro raises many kinds on damaged bytes
            raise Undecodable(f"a damaged {writer.name}: {error!r}") from error

    def _writer(self, digest: bytes) -> Schema:
        if digest not in self._writers:
            for schema in map(Schema.parse, self._published()):
                if schema.name in self._types:
                    self._writers.setdefault(schema.fingerprint, schema)
        if digest not in self._writers:
            raise Undecodable(
                f"schema {digest.hex()} is no known version of {', '.join(self._types)}; "
                "if a newer Rootward wrote it, upgrade this one"
            )
        return self._writers[digest]


def frame(payloads: Iterable[bytes]) -> bytes:
    """Several payloads as one body, each after its length in four big-endian bytes."""
    return b"".join(_LENGTH.pack(len(payload)) + payload for payload in payloads)


def unframe(body: bytes) -> Iterator[bytes]:
    position = 0
    while position < len(body):
        start = position + _LENGTH.size
        if start > len(body) or start + _LENGTH.unpack_from(body, position)[0] > len(body):
            raise Undecodable(f"the body ends in the middle of the event at byte {position}")
        position = start + _LENGTH.unpack_from(body, position)[0]
        yield body[start:position]
