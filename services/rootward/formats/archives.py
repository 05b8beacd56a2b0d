"""From paths to the plain files inside them, through folders, compression and archives.

Kinds are told by content. What is unpacked goes to memory or to a temporary file without a name,
so a member's path is only ever a label.
"""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from io import SEEK_END
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

from rootward.errors import BadInput, TooLarge, Unavailable

MAX_DEPTH = 6  # a .tar.gz is two layers
MAX_UNPACKED_BYTES = 16 * 2**30  # from one file on disk, over all its layers
MAX_MEMBERS = 100_000
# Logs shrink up to some 200 times. Past this, waiting for 16 GiB would only fill the disk.
MAX_RATIO = 500
ANY_RATIO_BYTES = 256 * 2**20
MAX_INDEX_BYTES = 32 * 2**20
_IN_MEMORY_BYTES = 16 * 2**20
_BLOCK_BYTES = 2**16

_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    (b"\xfd7zXZ\x00",): lzma.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
}
# zipfile raises RuntimeError for an unknown method, and ValueError for wrong names and offsets.
_DAMAGE = (
    OSError,
    EOFError,
    OverflowError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


class Member(NamedTuple):
    """A plain file. `data` can seek, and is open only until the next one is asked for."""

    name: str
    data: IO[bytes]
    damage: str = ""  # why `data` is only the beginning


class Unreadable(NamedTuple):
    name: str
    reason: str


def members(paths: Iterable[Path]) -> Generator[Member | Unreadable, None, None]:
    """Each file once, in the order given and then by name. Raises BadInput for a missing path."""
    paths = list(paths)
    for path in paths:
        try:
            path.stat()
        except (FileNotFoundError, NotADirectoryError):
            raise BadInput(f"{path} does not exist; give a file, folder or archive") from None
        except (OSError, ValueError) as error:
            raise BadInput(f"{path} cannot be opened: {_why(error)}") from None
    seen: set[Path] = set()
    waiting = paths[::-1]
    while waiting:
        path = waiting.pop()
        try:
            path.stat()  # fails for a link that is broken or leads to itself
            if (real := path.resolve()) in seen:
                continue
            seen.add(real)
            if path.is_dir():
                inside = (one for one in path.iterdir() if not _is_litter(one.name))
                waiting += sorted(inside, reverse=True)
            elif path.is_file() or path in paths:  # a pipe is read only if asked for by name
                with path.open("rb") as data:
                    yield from unpacked(str(path), data)
        except OSError as error:
            yield Unreadable(str(path), f"cannot be opened: {_why(error)}")


def unpacked(name: str, data: IO[bytes]) -> Generator[Member | Unreadable, None, None]:
    """The plain files in what is already open, which may be a pipe."""
    yield from _Unpacker().file(name, data)


def _is_litter(path: str) -> bool:
    parts = (part for part in path.replace("\\", "/").split("/") if part not in (".", ".."))
    return any(part.startswith(".") or part in ("__MACOSX", "Thumbs.db") for part in parts)


def _why(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error).partition("\n")[0]


def _damaged(error: Exception) -> str:
    return f"cannot be unpacked to its end ({_why(error)}); copy or pack it again"


def _check_count(files: int) -> None:
    if files > MAX_MEMBERS:
        raise TooLarge(f"holds more than {MAX_MEMBERS:,} files")


class _Guarded:
    """zipfile reads its index in one piece, and tarfile a long name, whatever size is claimed."""

    def __init__(self, data: IO[bytes]) -> None:
        self._data = data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._data, name)

    def read(self, size: int = -1) -> bytes:
        if size > MAX_INDEX_BYTES:
            raise TooLarge(f"has more than {MAX_INDEX_BYTES // 2**20} MiB of file names")
        return self._data.read(size)


class _Unpacker:
    """Opens one file on disk, and counts all that comes out of it against the limits."""

    def __init__(self) -> None:
        self._bytes = 0
        self._members = 0
        self._most_bytes = MAX_UNPACKED_BYTES

    def file(self, name: str, data: IO[bytes]) -> Iterator[Member | Unreadable]:
        try:
            yield from self._open(name, data, 0) if data.seekable() else self._copy(name, data, 0)
        except TooLarge as error:
            yield Unreadable(name, f"{error}; unpack it yourself and give the files you need")

    def _open(
        self, name: str, data: IO[bytes], depth: int, damage: str = ""
    ) -> Iterator[Member | Unreadable]:
        if depth == 0:
            plausible = max(data.seek(0, SEEK_END) * MAX_RATIO, ANY_RATIO_BYTES)
            self._most_bytes = min(plausible, MAX_UNPACKED_BYTES)
        data.seek(0)
        start = data.read(512)
        data.seek(0)
        parts = _parts(name, data, start)
        if parts is None:
            yield Member(name, data, damage)
            return
        if depth == MAX_DEPTH:
            yield Unreadable(name, f"is packed more than {MAX_DEPTH} layers deep; unpack it first")
            return
        try:
            for part_name, part in parts:
                if isinstance(part, str):
                    yield Unreadable(part_name, part)
                else:
                    yield from self._copy(part_name, part, depth + 1)
        except _DAMAGE as error:
            damage = damage or _damaged(error)
        if damage:
            yield Unreadable(name, damage)

    def _copy(self, name: str, source: Any, depth: int) -> Iterator[Member | Unreadable]:
        """Readers need to seek, and whatever precedes damage is still worth reading."""
        self._members += 1
        _check_count(self._members)
        damage = ""
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as copy:
            try:
                while block := source.read1(_BLOCK_BYTES):
                    self._keep(block, copy)
            except _DAMAGE as error:
                damage = _damaged(error)
            yield from self._open(name, copy, depth, damage)

    def _keep(self, block: bytes, copy: IO[bytes]) -> None:
        self._bytes += len(block)
        if self._bytes > MAX_UNPACKED_BYTES:
            raise TooLarge(f"unpacks to more than {MAX_UNPACKED_BYTES / 2**30:g} GiB")
        if self._bytes > self._most_bytes:
            raise TooLarge(f"unpacks to more than {MAX_RATIO} times its size")
        try:
            copy.write(block)
        except OSError as error:
            raise Unavailable(
                f"cannot unpack into the temporary folder ({_why(error)}); "
                "set TMPDIR to a folder with room"
            ) from error


# A name, with its bytes or with why there are none.
_Parts = Iterator[tuple[str, IO[bytes] | str]]


def _parts(name: str, data: IO[bytes], start: bytes) -> _Parts | None:
    """None for a plain file."""
    for magic, decompress in _DECOMPRESSORS.items():
        if start.startswith(magic):
            return iter([(name, decompress(data))])
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip_parts(name, _Guarded(data))
    if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
        return _tar_parts(name, _Guarded(data))
    return None


def _zip_parts(name: str, data: Any) -> _Parts:
    with zipfile.ZipFile(data) as archive:
        _check_count(len(archive.infolist()))
        if "[Content_Types].xml" in archive.namelist():
            yield name, "is an Office document; save the sheet as CSV"
            return
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename.split("/")):
            if entry.filename.endswith("/") or _is_litter(entry.filename):
                continue
            label = f"{name}/{entry.filename}"
            if entry.flag_bits & 1:
                yield label, "is encrypted; unpack it with its password first"
                continue
            try:
                with archive.open(entry) as part:
                    yield label, part
            except _DAMAGE as error:
                yield label, _damaged(error)


def _tar_parts(name: str, data: Any) -> _Parts:
    with tarfile.open(fileobj=data, mode="r:") as archive:
        files = []
        damage = None
        try:
            for count, entry in enumerate(archive, 1):
                _check_count(count)
                if entry.isfile() and not _is_litter(entry.name):
                    files.append(entry)
        except _DAMAGE as error:
            damage = error
        # By name, so that an archive gives what its folder gives.
        for entry in sorted(files, key=lambda entry: entry.name.split("/")):
            if part := archive.extractfile(entry):
                yield f"{name}/{entry.name.removeprefix('./')}", part
        if damage:
            raise damage
