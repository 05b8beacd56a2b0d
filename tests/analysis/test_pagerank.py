"""PageRank, beside the solution of its equations."""

import random

import networkx
import numpy as np
import pytest

from rootward.analysis.pagerank import pagerank


@pytest.mark.parametrize("seed", range(20))
def test_it_is_the_stationary_distribution_of_the_google_matrix(seed):
    rng = random.Random(seed)
    graph = networkx.gnp_random_graph(rng.randint(1, 15), rng.random() / 2, seed, directed=True)
    for edge in graph.edges.values():
        edge["weight"] = rng.choice([0.0, 1.0, 250.0])
    expected = np.linalg.matrix_power(networkx.google_matrix(graph, alpha=0.85), 500)[0]

    ranks = pagerank(list(graph), graph.edges(data="weight"), 0.85)

    assert list(ranks.values()) == pytest.approx(expected, abs=1e-4)


def test_nothing_has_no_rank():
    assert pagerank([], [], 0.85) == {}
