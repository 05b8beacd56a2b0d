"""Tells whether a file is one of Kubernetes', by its first lines."""

from collections.abc import Iterator
from datetime import tzinfo

from rootward.formats.cluster import dump
from rootward.formats.cluster.describe.reader import descriptions, is_description
from rootward.formats.cluster.documents import looks_like_objects
from rootward.formats.cluster.pasted import FRAME, is_narrowed, is_tool_message, plain
from rootward.formats.cluster.sighting import Sighting
from rootward.formats.cluster.units import is_unit_status, unit_statuses
from rootward.formats.decoded import Rejection
from rootward.formats.reading import Piece, Reading
from rootward.formats.text import TextFile, quoted, whole_text

_HEAD_CHARACTERS = 2**13


def read_cluster(file: TextFile, zone: tzinfo) -> Reading | None:
    head = plain(file.head[:_HEAD_CHARACTERS])
    notes: list[str] = []
    if head.startswith(dump.START):
        return Reading("pod logs", dump.pieces(file, zone, notes), notes)
    if looks_like_objects(head):
        return Reading("Kubernetes objects", dump.pieces(file, zone, notes), notes)
    if is_description(head):
        return Reading("kubectl describe", _described(file, zone, is_narrowed(head)))
    if is_unit_status(head):
        return Reading("systemctl status", _described(file, zone, False))
    return _messages(file.head)


def _described(file: TextFile, zone: tzinfo, narrowed: bool) -> Iterator[Piece]:
    """A terminal's transcript may hold both descriptions and units."""
    text, sighting = plain(whole_text(file)), Sighting(is_narrowed=narrowed)
    for one in descriptions(text):
        if isinstance(one, Rejection):
            yield one
        else:
            sighting.described.append(one)
    if "Loaded: " in text:
        sighting.units += unit_statuses(text, file.name, zone)
    yield sighting


def _messages(head: str) -> Reading | None:
    """A file that holds only kubectl's excuse. One that comes of missing rights is passed on."""
    if len(head) > _HEAD_CHARACTERS:
        return None
    lines = [line for line in head.split("\n") if line.strip() and not FRAME.match(line)]
    if not lines or not all(map(is_tool_message, lines)):
        return None
    refusals = [line for line in lines if "(Forbidden)" in line or "(Unauthorized)" in line]
    notes = [f"holds only a refusal: {quoted(line)}" for line in refusals[:1]]
    return Reading("a message from kubectl", iter(()), notes)
