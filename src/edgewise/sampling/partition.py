"""Clusters of a graph, by igraph's Leiden algorithm (Traag, Waltman and van Eck, 2019)."""

import numpy as np

from edgewise.graph.edge_table import run_starts
from edgewise.sampling.draws import ALL, draw
from edgewise.seeding import seeded_igraph
from edgewise.sparse import Edges
from edgewise.sparse.pattern import remembered

_MOST_EDGES, _LEAST_FANOUT = 4_000_000, 2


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
    pairs = np.sort(np.minimum(drawn.src, dst) * n + np.maximum(drawn.src, dst))
    del drawn, dst
    with seeded_igraph(0):
        network = igraph.Graph(n, np.column_stack(np.divmod(pairs[run_starts(pairs)], n)))
        return np.array(network.community_leiden("modularity", resolution=parts).membership)
