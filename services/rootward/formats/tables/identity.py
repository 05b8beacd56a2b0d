"""Whose row it is: its service, pod and node, and its trace and span ids."""

import re
from collections.abc import Callable
from pathlib import PurePath
from typing import TypeVar
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from rootward.formats.log_text import uncoloured
from rootward.formats.names import UNKNOWN_SERVICE, span_number, workload_of
from rootward.formats.tables.header import Header, Role
from rootward.formats.tables.numbers import is_gap
from rootward.formats.tables.sheet import Cells, Chunk

T = TypeVar("T")

# In the order in which they name the service. A container is often just "app" or "server".
NAMING_ROLES = (Role.SERVICE, Role.POD, Role.CONTAINER, Role.INSTANCE, Role.NODE)
_GENERIC_NAME = re.compile(
    r"(?:metrics?|logs?|data|series|timeseries|values?|export|table|output|results?|stdin|csv"
    r"|[\W_\d])*",
    re.IGNORECASE,
)
_EXTENSIONS = re.compile(r"(?:\.(?:[ct]sv|txt|dat|log|gz|tgz|xz|bz2|zip|tar))+$", re.IGNORECASE)


def each(function: Callable[[str], T], cells: Cells) -> list[T]:
    """`function` of each cell, called once for each distinct one."""
    results = {cell: function(cell) for cell in set(cells)}
    return list(map(results.__getitem__, cells))


def _tidy(cell: str) -> str:
    """One name is spelled one way, whatever an editor or a terminal added."""
    return "" if is_gap(cell) else normalize("NFC", uncoloured(cell)).replace("\0", "").strip()


def _workload(cell: str) -> str:
    return workload_of(_tidy(cell))


def texts(chunk: Chunk, column: int | None) -> Cells | str:
    """A column for `Table.from_columns`: empty if the table has none."""
    return "" if column is None else each(_tidy, chunk.columns[column])


def named_after(file_name: str) -> str:
    """The file's stem, or its folder's name if the stem says nothing, as in cart/metrics.csv."""
    path = PurePath(file_name)
    stem = _EXTENSIONS.sub("", path.name)
    folder = _EXTENSIONS.sub("", path.parent.name)
    if _GENERIC_NAME.fullmatch(stem) and folder.strip("."):
        return folder
    return stem or UNKNOWN_SERVICE


def origin(header: Header, chunk: Chunk, fallback: str) -> dict[str, Cells | str]:
    """The columns that all telemetry has, apart from the time."""
    services: list[str] = []
    for column in header.all(*NAMING_ROLES):
        is_pod = column in header.all(Role.POD)
        names = each(_workload if is_pod else _tidy, chunk.columns[column])
        services = [a or b for a, b in zip(services, names, strict=True)] if services else names
        if all(services):
            break
    else:
        services = [service or UNKNOWN_SERVICE for service in services]
    return {
        "service": services or fallback,
        "instance": texts(chunk, header.first(Role.POD, Role.INSTANCE)),
        "node": texts(chunk, header.first(Role.NODE)),
        "namespace": texts(chunk, header.first(Role.NAMESPACE)),
    }


def span_numbers(cells: Cells) -> NDArray[np.uint64]:
    """`span_number` of each cell, at once for those that are sixteen hex digits."""
    digits = [cell if len(cell) == 16 else f"{span_number(cell):016x}" for cell in cells]
    try:
        packed = bytes.fromhex("".join(digits))
    except ValueError:
        packed = b""
    if len(packed) == 8 * len(cells):
        return np.frombuffer(packed, ">u8").astype(np.uint64)
    return np.array(each(span_number, cells), np.uint64)
