"""Modularity (Newman and Girvan, 2004), and the classic searches for its maximum."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array

from edgewise.graph import Graph
from edgewise.graph.edge_table import run_starts
from edgewise.seeding import seeded_igraph

Array = np.ndarray
_SPARE = 200  # communities beyond those wanted that are merged with care; any smaller are simply attached


@dataclass(frozen=True)
class Ties:
    """Each related pair once, whatever its direction and kind."""

    src: Array
    dst: Array
    weight: Array
    n: int

    @classmethod
    def of(cls, graph: Graph) -> Self:
        edges = replace(graph.rows, kind=None, kinds=(), features=None).messages()
        src, dst = edges.src.numpy(), edges.dst.numpy()
        weight = np.ones(len(edges)) if edges.weight is None else edges.weight.double().numpy()
        once = (src <= dst) & (weight > 0)
        return cls(src[once], dst[once], weight[once], graph.n_nodes)

    @cached_property
    def degree(self) -> Array:
        return np.bincount(self.src, self.weight, self.n) + np.bincount(self.dst, self.weight, self.n)

    def modularity(self, clusters: Array) -> float:
        """The share of the weight within clusters, less the share that their degrees would give by chance."""
        total = self.weight.sum() or 1
        inside = self.weight[clusters[self.src] == clusters[self.dst]].sum() / total
        return float(inside - np.square(np.bincount(clusters, self.degree) / (2 * total)).sum())

    def standard_error(self, clusters: Array) -> float:
        """That of the modularity, were the edges a sample."""
        inside, shares = clusters[self.src] == clusters[self.dst], self.weight / (self.weight.sum() or 1)
        return float(np.sqrt(np.square(shares * (inside - shares[inside].sum())).sum()))

    def shuffled(self, seed: int) -> Self:
        """With the same numbers of edges at each node, joined at random."""
        src, dst = np.split(np.random.default_rng(seed).permutation(np.concatenate([self.src, self.dst])), 2)
        return replace(self, src=src, dst=dst)

    def communities(self, how: str, count: int | None, seed: int) -> Array:
        """By `leiden` or `louvain`. For a `count`, the resolution rises until there are enough to merge."""
        resolution, found = 1.0, self._search(how, 1.0, seed)
        if count is None:
            return found
        for _ in range(16):
            volumes = np.bincount(found, self.degree)
            shares = count * volumes / (volumes.sum() or 1)  # of what an even cluster would hold
            if np.count_nonzero(shares >= 0.1) >= count or shares.max() < 1:  # or none is left to split
                break
            resolution *= 1.4
            found = self._search(how, resolution, seed)
        return self._merged(found if found.max() + 1 >= count else np.arange(self.n), count)

    def spread(self, clusters: Array) -> Array:
        """With each -1 replaced by its neighbours' commonest cluster, outwards from those that have one."""
        ends = np.concatenate([self.src, self.dst]), np.concatenate([self.dst, self.src])
        joined = coo_array((np.tile(self.weight, 2), ends), (self.n, self.n)).tocsr()
        clusters, front, size = clusters.copy(), np.flatnonzero(clusters >= 0), clusters.max(initial=0) + 1
        while len(front):  # a long path takes a round for each node, so a round builds no matrix
            starts, counts = joined.indptr[front], joined.indptr[front + 1] - joined.indptr[front]
            at = np.arange(counts.sum()) + np.repeat(starts + counts - counts.cumsum(), counts)
            near, votes = joined.indices[at].astype(np.int64), np.repeat(clusters[front], counts)
            new = clusters[near] < 0
            ballots, which = np.unique(near[new] * size + votes[new], return_inverse=True)
            nodes, voted = np.divmod(ballots, size)
            winners = np.lexsort((-np.bincount(which, joined.data[at[new]]), nodes))[run_starts(nodes)]
            front = nodes[winners]
            clusters[front] = voted[winners]
        return clusters

    @cached_property
    def _network(self) -> Any:
        import igraph

        return igraph.Graph(self.n, np.column_stack([self.src, self.dst]))

    def _search(self, how: str, resolution: float, seed: int) -> Array:
        with seeded_igraph(seed):
            if how == "louvain":
                found = self._network.community_multilevel(self.weight.tolist(), resolution=resolution)
            else:
                found = self._network.community_leiden("modularity", self.weight.tolist(), resolution)
        return np.array(found.membership)

    def _merged(self, found: Array, count: int) -> Array:
        """Join whichever two clusters cost the least modularity, until so many are left."""
        volumes = np.bincount(found, self.degree)
        size = min(len(volumes), count + _SPARE)
        rank = np.argsort(np.argsort(-volumes, kind="stable"))[found]
        found = self.spread(np.where(rank < size, rank, -1))
        found[found < 0] = size - 1
        total, volumes = 2 * self.weight.sum(), np.bincount(found, self.degree, size)
        gain = coo_array((self.weight / total, (found[self.src], found[self.dst])), (size, size)).toarray()
        gain += gain.T - np.outer(volumes, volumes) / total**2
        np.fill_diagonal(gain, -np.inf)
        into = np.arange(size)
        for _ in range(size - count):
            kept, gone = divmod(int(gain.argmax()), size)
            gain[kept] = gain[:, kept] = gain[kept] + gain[gone]
            gain[gone] = gain[:, gone] = -np.inf
            into[into == gone] = kept
        return into[found]


def by_size(clusters: Array, count: int = 0) -> Array:
    """The new number of each old one, such that cluster 0 is the largest."""
    return np.argsort(np.argsort(-np.bincount(clusters, minlength=count), kind="stable"))
