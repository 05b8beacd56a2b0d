"""Window figures are stored as metrics, so they age and make room as raw telemetry does.

They go under names that no real stream can have, and are spread over several by service, so that
a chart reads a part of them.
"""

from zlib import crc32

import numpy as np

from rootward.adapters.store import Store
from rootward.events.figures import Figures
from rootward.events.telemetry import Batch, Metrics

_PARTS = 8


def part_of(service: str) -> int:
    return crc32(service.encode(errors="replace")) % _PARTS


def add_figures(store: Store, figures: Figures, now_ns: int) -> None:
    points = figures.points
    parts = points.map_text(points.service, part_of)
    for part in np.unique(parts).tolist():
        store.add(Batch.of(_name(figures.stream, part), points.take(parts == part), now_ns))


def stored_figures(store: Store, stream: str, part: int, since_ns: int, until_ns: int) -> Metrics:
    """Of all the services in that part, oldest first."""
    return store.metrics(_name(stream, part), since_ns, until_ns)


def _name(stream: str, part: int) -> str:
    return f"{stream}/figures/{part}"
