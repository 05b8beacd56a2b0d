"""PageRank by power iteration. That of networkx needs SciPy, which is slow to import and large."""

from collections.abc import Iterable, Sequence

import numpy as np

_TOLERANCE = 1e-6  # for each node
_MOST_ROUNDS = 1000


def pagerank(
    nodes: Sequence[str], edges: Iterable[tuple[str, str, float]], damping: float
) -> dict[str, float]:
    """A node with no weight on its way out gives its rank to all."""
    if not (size := len(nodes)):
        return {}
    position = {name: at for at, name in enumerate(nodes)}
    rows = [(position[start], position[end], weight) for start, end, weight in edges if weight]
    starts, ends, weights = np.array(rows).reshape(-1, 3).T
    starts, ends = starts.astype(int), ends.astype(int)
    outgoing = np.bincount(starts, weights, size)
    shares, ranks = weights / outgoing[starts], np.full(size, 1 / size)
    for _ in range(_MOST_ROUNDS):
        passed = np.bincount(ends, ranks[starts] * shares, size) + ranks[outgoing == 0].sum() / size
        last, ranks = ranks, damping * passed + (1 - damping) / size
        if np.abs(ranks - last).sum() < size * _TOLERANCE:
            break
    return dict(zip(nodes, ranks.tolist(), strict=True))
