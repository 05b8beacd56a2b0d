"""Reads OTLP traces, logs and metrics, as JSON or protobuf."""

from typing import Literal

from rootward.formats.decoded import Decoded

Signal = Literal["traces", "logs", "metrics"]


def recognises(document: object) -> bool:
    raise NotImplementedError


def read_json(document: object, now_ns: int | None = None) -> Decoded:
    raise NotImplementedError


def read_protobuf(signal: Signal, body: bytes, now_ns: int | None = None) -> Decoded:
    raise NotImplementedError
