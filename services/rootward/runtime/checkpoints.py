"""Saves a partition's state under keys that are only ever written one at a time.

Entries go under new keys, then the checkpoint that names them, and only then are the old ones
deleted. A crash between any two writes leaves one whole checkpoint or the other.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import NamedTuple

from rootward.errors import IncompatibleData
from rootward.events.codec import Decoder, Undecodable, encode
from rootward.events.handler import Sealed
from rootward.events.plumbing import Checkpoint

log = logging.getLogger(__name__)

# A record that gains a field needs none, since Avro fills it in. Each of these takes a partition's
# records by name and gives them in the next format. A released one is never edited.
MIGRATIONS: list[Callable[[dict[str, object]], dict[str, object]]] = []
_PIECE_BYTES = 2**19


def format_version() -> int:
    return 1 + len(MIGRATIONS)


class Save(NamedTuple):
    """Make each step's writes durable before the next step. None deletes a key."""

    steps: list[Mapping[str, bytes | None]]
    next_offset: int


class Checkpoints:
    def __init__(self, partition: int, saved: Mapping[str, bytes], decoder: Decoder) -> None:
        """`saved` may hold other partitions' keys too. Raises IncompatibleData."""
        self._prefix = f"{partition}/"
        self._key = f"{self._prefix}checkpoint"
        self._stored = {key for key in saved if key.startswith(self._prefix)} - {self._key}
        self._written: dict[str, tuple[bytes, int]] = {}
        self._sealed: dict[str, tuple[Sealed, list[str]]] = {}  # with the names of its pieces
        self.last: Checkpoint | None = None
        self.state: dict[str, object] = {}
        if self._key in saved:
            try:
                self._load(saved, decoder)
            except Undecodable as error:
                raise IncompatibleData(f"the saved state cannot be read: {error}") from error

    def _load(self, saved: Mapping[str, bytes], decoder: Decoder) -> None:
        last: Checkpoint = decoder.decode(saved[self._key])
        if last.format_version > format_version():
            raise IncompatibleData(
                f"the saved state has format version {last.format_version}, and this Rootward "
                f"reads up to {format_version()}: upgrade Rootward"
            )
        pieces: defaultdict[str, list[bytes]] = defaultdict(list)
        for name, offset in sorted(last.entries.items()):
            pieces[name.rpartition("#")[0]].append(saved.get(self._entry(name, offset), b""))
        for name, parts in pieces.items():
            if all(parts):
                self.state[name] = decoder.decode(b"".join(parts))
            else:  # only if a worker that had lost the partition went on deleting
                log.warning("the saved state lacks %s, which starts afresh", name)
        for migration in MIGRATIONS[last.format_version - 1 :]:
            self.state = migration(self.state)
        self.last = last

    def save(self, state: Mapping[str, object], offset: int, reread_from: int) -> Save:
        """Writes only what changed. The result must be stored before the next call."""
        entries: dict[str, bytes | None] = {}
        written: dict[str, tuple[bytes, int]] = {}
        sealed = {}
        for key, record in state.items():
            if key in self._sealed and self._sealed[key][0] is record:
                sealed[key] = self._sealed[key]
                written |= {name: self._written[name] for name in sealed[key][1]}
                continue
            payload, names = encode(record), list[str]()
            if isinstance(record, Sealed):
                sealed[key] = record, names
            for number, start in enumerate(range(0, len(payload), _PIECE_BYTES)):
                name, piece = f"{key}#{number:06}", payload[start : start + _PIECE_BYTES]
                names.append(name)
                digest = blake2b(piece, digest_size=16).digest()
                if name in self._written and self._written[name][0] == digest:
                    written[name] = self._written[name]
                else:
                    written[name] = digest, offset
                    entries[self._entry(name, offset)] = piece
        offsets = {name: at for name, (_, at) in written.items()}
        needed = {self._entry(name, at) for name, at in offsets.items()}
        obsolete = dict.fromkeys(sorted(self._stored - needed))
        self._written, self._stored, self._sealed = written, needed, sealed
        checkpoint = encode(Checkpoint(format_version(), offset, reread_from, offsets))
        return Save([entries, {self._key: checkpoint}, obsolete], reread_from)

    def _entry(self, name: str, offset: int) -> str:
        return f"{self._prefix}{name}@{offset}"
