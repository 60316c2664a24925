"""Which nodes are drawn, and where. A large graph is drawn by a sample."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from edgewise.drawing.layout import Neighbours, fitted, layout
from edgewise.graph import Graph, statistics

MOST_ROWS, MOST_EDGES = 3000, 15_000
SMALL = 100  # the nodes of a graph that is drawn in a gallery, or edited
_BALL, _GALLERY = 200, (5, 4)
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
        before, after = (neighbours(graph).among(self.nodes) @ [n, 1] for graph in (original, changed))
        groups = {
            "kept": np.intersect1d(before, after),
            "removed": np.setdiff1d(before, after),
            "added": np.setdiff1d(after, before),
        }
        step = len(before) // MOST_EDGES + 1
        ends = {name: np.column_stack(np.divmod(keys[::step], n)).tolist() for name, keys in groups.items()}
        return ends | {"count": len(neighbours(changed).others) // 2, "step": step}


@lru_cache(2)  # a large layout takes a second, and another column needs the same
def of_graph(graph: Graph) -> Drawing:
    joined, nodes = neighbours(graph), np.arange(graph.n_nodes)
    if len(nodes) > MOST_ROWS:  # lone nodes taken at random would share hardly an edge
        centres = np.random.default_rng(0).permutation(nodes)[:MOST_ROWS]
        nodes = joined.around(centres.tolist(), _BALL, MOST_ROWS)
    example = nodes[np.abs(np.diff(joined.starts)[nodes] - _LEGIBLE_DEGREE).argmin()]
    places = layout(len(nodes), joined.among(nodes))
    return Drawing(nodes, nodes, places, np.arange(len(nodes)), int(example))


def of_collection(graph: Graph) -> Drawing:
    """Some of its graphs in a grid."""
    assert graph.offsets is not None
    order = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(graph.offsets)))
    rows, (across, down) = order[:MOST_ROWS], _GALLERY
    pieces = [np.arange(*graph.offsets[row : row + 2])[:SMALL] for row in rows[: across * down]]
    places = [
        layout(len(nodes), neighbours(graph).among(nodes)) + 2.6 * np.array([k % across, k // across])
        for k, nodes in enumerate(pieces)
    ]
    example = rows[np.argmin([abs(len(nodes) - _LEGIBLE_SIZE) for nodes in pieces])]
    owners = np.repeat(np.arange(len(pieces)), [len(nodes) for nodes in pieces])
    return Drawing(rows, np.concatenate(pieces), fitted(np.vstack(places)), owners, int(example))


@lru_cache(4)
def neighbours(graph: Graph) -> Neighbours:
    """Which different nodes a row joins, in either direction."""
    pairs = statistics.simple_pairs(graph.rows)
    both = np.hstack([pairs, pairs[::-1]])
    matrix = csr_array((np.ones(both.shape[1], bool), tuple(both)), shape=(graph.n_nodes,) * 2)
    return Neighbours(matrix.indptr, matrix.indices)


def points(places: np.ndarray) -> dict[str, Any]:
    x, y = places.astype(float).round(3).T.tolist()
    return {"x": x, "y": y}
