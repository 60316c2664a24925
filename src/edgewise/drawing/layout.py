"""Which nodes of a graph to draw, and where."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edgewise.seeding import seeded_igraph

if TYPE_CHECKING:
    import igraph

_BY_DISTANCES, _BY_FORCES = 150, 600  # the most nodes that each method is quick for
_MOST_PAIRS, _PIVOTS = 30_000, 40


class Neighbours(NamedTuple):
    """A graph's edges in both directions, as compressed rows."""

    starts: np.ndarray
    others: np.ndarray

    def of(self, node: int) -> np.ndarray:
        return self.others[self.starts[node] : self.starts[node + 1]]

    def around(self, centres: Iterable[int], each: int, most: int) -> np.ndarray:
        """The nodes nearest to one centre after another: up to `each` for a centre, and `most` in all."""
        taken: dict[int, None] = {}
        for centre in centres:
            queue, full = [centre], min(len(taken) + each, most)
            for node in queue:
                if node not in taken and len(taken) < full:
                    taken[node] = None
                    queue += self.of(node)[:each].tolist()
        return np.sort(np.fromiter(taken, np.int64))

    def among(self, nodes: np.ndarray) -> np.ndarray:
        """A row for each joined pair of these nodes, as two positions among them."""
        place = np.full(len(self.starts) - 1, -1)
        place[nodes] = np.arange(len(nodes))
        others = [place[self.of(node)] for node in nodes]
        pairs = [(k, other) for k, each in enumerate(others) for other in np.unique(each[each > k]).tolist()]
        return np.array(pairs, np.int64).reshape(-1, 2)


def layout(n: int, pairs: np.ndarray) -> np.ndarray:
    """A point between -1 and 1 for each node, the same at every call. `pairs` has a row for each edge."""
    import igraph

    if n < 2:
        return np.zeros((n, 2))
    network = igraph.Graph(n, pairs[:: len(pairs) // _MOST_PAIRS + 1].tolist()).simplify()
    with seeded_igraph(0):
        if n <= _BY_DISTANCES:
            places = _tied(network).layout_kamada_kawai()
        elif n <= _BY_FORCES or not len(pairs):
            places = network.layout_fruchterman_reingold(niter=200, seed=_outline(network).tolist())
        else:
            places = network.layout_umap(epochs=120, min_dist=0.5, seed=(_outline(network) / 5).tolist())
    return fitted(np.array(places.coords)[:n])


def fitted(places: np.ndarray) -> np.ndarray:
    """Centred, and scaled to lie between -1 and 1."""
    places = places - (places.max(0) + places.min(0)) / 2
    return places / (np.abs(places).max() or 1)


def _tied(network: "igraph.Graph") -> "igraph.Graph":
    """With a further node that joins the components, which would otherwise lie on top of each other."""
    if len(firsts := [nodes[0] for nodes in network.connected_components()]) > 1:
        tie = network.add_vertex().index
        network.add_edges([(first, tie) for first in firsts])
    return network


def _outline(network: "igraph.Graph") -> np.ndarray:
    """Rough places from the distances to a few nodes (pivot MDS), from which a layout needs few steps."""
    n, random = network.vcount(), np.random.default_rng(0)
    distances = np.array(network.distances(random.choice(n, _PIVOTS, replace=False).tolist()), float).T
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].mean()
    distances -= distances.mean(0)
    distances -= distances.mean(1, keepdims=True)
    places = np.linalg.svd(distances, full_matrices=False)[0][:, :2]
    return places * n / 2 + random.normal(size=places.shape)
