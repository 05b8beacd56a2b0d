"""Reads OTLP traces, logs and metrics, as JSON or protobuf."""

from rootward.formats.decoded import Decoded
from rootward.formats.otlp.from_json import read_json, recognises
from rootward.formats.otlp.rows import Signal

__all__ = ["Signal", "read_json", "read_protobuf", "recognises"]


def read_protobuf(signal: Signal, body: bytes, now_ns: int | None = None) -> Decoded:
    """Reads an export request. A record or point without a time gets `now_ns`, if given."""
    from rootward.formats.otlp import from_protobuf  # slow to import, and files rarely need it

    return from_protobuf.read(signal, body, now_ns)
