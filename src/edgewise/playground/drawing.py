"""Which nodes are drawn, and where. A large graph is drawn by a sample."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import igraph
import numpy as np
from scipy.sparse import csr_array

from edgewise.graph import Graph, statistics

MOST_ROWS, MOST_EDGES = 3000, 15_000
SMALL = 100  # the nodes of a graph that is drawn in a gallery, or edited
_BALL, _GALLERY = 200, (5, 4)
_FEW, _PIVOTS = 600, 40
_LEGIBLE_DEGREE, _LEGIBLE_SIZE = 8, 14


@dataclass(frozen=True)
class Drawing:
    """
    Attributes:
        rows: The nodes or graphs whose embedding is shown.
        nodes, places: The nodes that are drawn, and their points in the plane.
        owners: For each of them, its own or its graph's position in `rows`.
        example: A row that is good to look at first.
    """

    rows: np.ndarray
    nodes: np.ndarray
    places: np.ndarray
    owners: np.ndarray
    example: int

    def describe(self) -> dict[str, Any]:
        return points(self.places) | {"owners": self.owners.tolist(), "example": self.example}

    def edges(self, original: Graph, changed: Graph) -> dict[str, Any]:
        """The ends of the edges between drawn nodes, by what the change did to them."""
        n = len(self.nodes)
        before, after = (pairs_among(graph, self.nodes) @ [n, 1] for graph in (original, changed))
        groups = {
            "kept": np.intersect1d(before, after),
            "removed": np.setdiff1d(before, after),
            "added": np.setdiff1d(after, before),
        }
        step = len(before) // MOST_EDGES + 1
        ends = {name: np.column_stack(np.divmod(keys[::step], n)).tolist() for name, keys in groups.items()}
        return ends | {"count": adjacency(changed).nnz // 2, "step": step}


@lru_cache(2)  # a layout is random, and must hold still when another column is chosen
def of_graph(graph: Graph) -> Drawing:
    nodes = np.arange(graph.n_nodes) if graph.n_nodes <= MOST_ROWS else _balls(adjacency(graph))
    example = nodes[np.abs(np.diff(adjacency(graph).indptr)[nodes] - _LEGIBLE_DEGREE).argmin()]
    places = layout(len(nodes), pairs_among(graph, nodes))
    return Drawing(nodes, nodes, places, np.arange(len(nodes)), int(example))


def of_collection(graph: Graph) -> Drawing:
    """Some of its graphs in a grid."""
    assert graph.offsets is not None
    order = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(graph.offsets)))
    rows, (across, down) = order[:MOST_ROWS], _GALLERY
    pieces = [np.arange(*graph.offsets[row : row + 2])[:SMALL] for row in rows[: across * down]]
    places = [
        layout(len(nodes), pairs_among(graph, nodes)) + 2.6 * np.array([k % across, k // across])
        for k, nodes in enumerate(pieces)
    ]
    example = rows[np.argmin([abs(len(nodes) - _LEGIBLE_SIZE) for nodes in pieces])]
    owners = np.repeat(np.arange(len(pieces)), [len(nodes) for nodes in pieces])
    return Drawing(rows, np.concatenate(pieces), fitted(np.vstack(places)), owners, int(example))


@lru_cache(4)
def adjacency(graph: Graph) -> csr_array:
    """Which different nodes a row joins, in either direction."""
    pairs = statistics.simple_pairs(graph.rows)
    both = np.hstack([pairs, pairs[::-1]])
    return csr_array((np.ones(both.shape[1], bool), tuple(both)), shape=(graph.n_nodes,) * 2)


def pairs_among(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """A row for each joined pair of these nodes, as two positions among them."""
    ends = np.column_stack(adjacency(graph)[nodes][:, nodes].nonzero()).astype(np.int64)
    return ends[ends[:, 0] < ends[:, 1]]


def layout(n: int, pairs: np.ndarray) -> np.ndarray:
    """A point for each node, between -1 and 1."""
    network = igraph.Graph(n, pairs[:: len(pairs) // (2 * MOST_EDGES) + 1].tolist())
    if n <= SMALL:
        places = network.layout_kamada_kawai()
    elif n <= _FEW or not len(pairs):
        places = network.layout_fruchterman_reingold(niter=200, seed=_outline(network).tolist())
    else:
        places = network.layout_umap(epochs=120, min_dist=0.5, seed=(_outline(network) / 5).tolist())
    return fitted(np.array(places.coords))


def fitted(places: np.ndarray) -> np.ndarray:
    """Centred, and scaled to lie between -1 and 1."""
    places = places - (places.max(0) + places.min(0)) / 2
    return places / (np.abs(places).max() or 1)


def points(places: np.ndarray) -> dict[str, Any]:
    x, y = places.astype(float).round(3).T.tolist()
    return {"x": x, "y": y}


def _outline(network: igraph.Graph) -> np.ndarray:
    """Rough places from the distances to a few nodes (pivot MDS), from which a layout needs few steps."""
    n, random = network.vcount(), np.random.default_rng(0)
    distances = np.array(network.distances(random.choice(n, _PIVOTS, replace=False).tolist()), float).T
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].mean()
    distances -= distances.mean(0)
    distances -= distances.mean(1, keepdims=True)
    places = np.linalg.svd(distances, full_matrices=False)[0][:, :2]
    return places * n / 2 + random.normal(size=places.shape)


def _balls(joined: csr_array) -> np.ndarray:
    """The surroundings of nodes taken at random. Lone nodes taken so would share hardly an edge."""
    taken: dict[int, None] = {}
    for start in np.random.default_rng(0).permutation(joined.shape[0])[:MOST_ROWS].tolist():
        queue, full = [start], min(len(taken) + _BALL, MOST_ROWS)
        for node in queue:
            if node not in taken and len(taken) < full:
                taken[node] = None
                queue += joined.indices[joined.indptr[node] : joined.indptr[node + 1]][:_BALL].tolist()
    return np.sort(np.fromiter(taken, np.int64))
