"""Reads Jaeger JSON."""

from rootward.formats.decoded import Decoded


def recognises(document: object) -> bool:
    raise NotImplementedError


def read(document: object) -> Decoded:
    raise NotImplementedError
