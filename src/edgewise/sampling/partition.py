"""Clusters of a graph, by igraph's Leiden algorithm (Traag, Waltman and van Eck, 2019)."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from edgewise.sampling.draws import ALL, draw
from edgewise.sparse import Edges
from edgewise.sparse.pattern import remembered

_MOST_EDGES, _LEAST_FANOUT = 4_000_000, 2
_lock = threading.Lock()  # igraph has one random generator


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    import igraph

    with _lock:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            yield
        finally:
            igraph.set_random_number_generator(random)


@remembered
def clusters(edges: Edges, parts: int) -> np.ndarray:
    """Each node's cluster, of which none has much more than one of so many parts of the edges.

    igraph holds its own copy of a graph, so a large one is represented by a few edges into each node.
    """
    import igraph

    n = edges.n_dst
    if parts <= 1:
        return np.zeros(n, np.int64)
    nodes = np.arange(n)
    fanout = ALL if len(edges) <= _MOST_EDGES else max(_MOST_EDGES // n, _LEAST_FANOUT)
    drawn = draw(edges, nodes, nodes, fanout, 0)
    dst = nodes.repeat(np.diff(drawn.indptr))
    pairs = np.unique(np.minimum(drawn.src, dst) * n + np.maximum(drawn.src, dst))
    del drawn, dst
    with seeded_igraph(0):
        network = igraph.Graph(n, np.column_stack(np.divmod(pairs, n)))
        return np.array(network.community_leiden("modularity", resolution=parts).membership)
