"""Batches that are one subgraph for every layer, which suits layers that span several hops."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from edgewise.graph import Graph
from edgewise.sampling.draws import Drawn, renumbered
from edgewise.sampling.loader import Loader, NodeBatch, at_least_one, seed_nodes
from edgewise.sampling.partition import clusters
from edgewise.sampling.walks import walks_back
from edgewise.sparse import Edges
from edgewise.sparse.blocks import count_kinds
from edgewise.sparse.jit import Kernel, share

Array = np.ndarray
_NODES_PER_SEED = 16
_MIXED = 4  # clusters in a batch, at the least: one alone would hold mostly one class


class _SubgraphLoader(Loader):
    def __init__(self, graph: Graph, seeds: ArrayLike, *arguments: Any) -> None:
        self.seeds, self.edges = seed_nodes(graph, seeds), graph.edges.to("cpu")
        super().__init__(graph, len(self.seeds), *arguments)

    def _batch(self, positions: Tensor, others: Array, place: Array) -> NodeBatch:
        """The subgraph on these seeds and other nodes."""
        seeds = self.seeds[positions]
        found = renumbered(seeds.numpy(), others.astype(np.int32), place)
        nodes = torch.from_numpy(found)
        return NodeBatch(self._features(nodes), self._induced(found, place), seeds, nodes, positions)

    def _induced(self, nodes: Array, place: Array) -> Edges:
        """The edges into a node also stand for those of their kind that it lost, so it keeps its degree."""
        edges, indptr = self.edges, np.zeros(len(nodes) + 1, np.int64)
        graph = edges.pattern.indptr, edges.pattern.src, nodes, place
        listed = int((edges.pattern.indptr[nodes + 1] - edges.pattern.indptr[nodes]).sum())
        place[nodes] = np.arange(len(nodes))
        _count((), *graph, indptr[1:], work=8 * listed)
        total = int(np.cumsum(indptr, out=indptr)[-1])
        entries, src, counts = (
            np.empty(total, np.int64),
            np.empty(total, np.int32),
            np.empty(total, np.float32),
        )
        values = edges.matrix.values, edges.kind, count_kinds(edges)
        _keep((), *graph, *values, indptr, entries, src, counts, work=8 * listed)
        place[nodes] = -1
        kept = Drawn(indptr, entries, src, counts if total < listed else None, None)
        return kept.weighed(
            replace(edges.taken(kept.pattern(len(nodes)), torch.from_numpy(entries)), offsets=None)
        )


class WalkLoader(_SubgraphLoader):
    """Batches of seed nodes, with the subgraph on the nodes of random walks from them (Zeng et al., 2020).

    A batch has at most `1 + walks * length` nodes for each seed. The other arguments are those of
    `NeighborLoader`, but each process makes a subgraph of its own for its share.

    Args:
        walks, length: How many start at each seed, and how many steps each takes against the edges.
    """

    def __init__(
        self,
        graph: Graph,
        seeds: ArrayLike,
        batch_size: int = 1024,
        *,
        walks: int = 5,
        length: int = 3,
        shuffle: bool = True,
        seed: int | None = None,
        rank: int = 0,
        world: int = 1,
    ) -> None:
        super().__init__(graph, seeds, batch_size, shuffle, seed, rank, world)
        self.walks, self.length = at_least_one("walks", walks), at_least_one("length", length)

    def __iter__(self) -> Iterator[NodeBatch]:
        place = self._places()
        for joined, (stream,) in self._steps(1):
            positions = self._share(joined)
            starts = self.seeds[positions].numpy().repeat(self.walks)
            met = walks_back(self.edges, starts, self.length, stream + self.rank)
            yield self._batch(positions, met[met >= 0], place)


class ClusterLoader(_SubgraphLoader):
    """Batches that are the subgraph on a few clusters, joined afresh on each pass (Chiang et al., 2019).

    The other arguments are those of `WalkLoader`.

    Args:
        batch_size: About how many seeds a batch holds, unless they are so rare that `max_nodes` decides.
        max_nodes: About the most nodes in a batch. By default 16 times `batch_size`.
    """

    def __init__(
        self,
        graph: Graph,
        seeds: ArrayLike,
        batch_size: int = 1024,
        *,
        max_nodes: int | None = None,
        shuffle: bool = True,
        seed: int | None = None,
        rank: int = 0,
        world: int = 1,
    ) -> None:
        super().__init__(graph, seeds, batch_size, shuffle, seed, rank, world)
        most = at_least_one("max_nodes", _NODES_PER_SEED * batch_size if max_nodes is None else max_nodes)
        n, held = graph.n_nodes, np.bincount(self.seeds.numpy(), minlength=graph.n_nodes)
        steps = ceil(max(n / most, self.count / batch_size))
        cluster = clusters(self.edges, _MIXED * steps if steps > 1 else 1)
        # A load of one fills a batch. A cluster is cut where it passes a third, so batches come out even.
        order = np.argsort(cluster, kind="stable")
        load, starts = np.stack([held[order] / batch_size, np.full(n, 1 / most)]), _offsets(cluster)
        before = load.cumsum(1) - load
        thirds = (3 * (before - before[:, starts[:-1]].repeat(np.diff(starts), 1))).astype(int).sum(0)
        piece = np.empty(n, np.int64)
        piece[order] = np.cumsum((np.diff(cluster[order], prepend=-1) | np.diff(thirds, prepend=0)) != 0) - 1
        self.members = np.split(order.astype(np.int32), _offsets(piece)[1:-1])
        of_seeds = piece[self.seeds.numpy()]
        self.held = np.split(np.argsort(of_seeds, kind="stable"), _offsets(of_seeds, len(self.members))[1:-1])
        sizes = np.array([list(map(len, each)) for each in (self.held, self.members)])
        self.used = np.flatnonzero(sizes[0])
        self.load = (sizes / [[batch_size], [most]]).max(0)

    def __len__(self) -> int:
        """No cluster outweighs a batch, so none is left empty."""
        load = self.load[self.used]
        return min(ceil(load.sum() - 1e-9), max(int(load.sum() / load.max() - 1e-9), 1)) if len(load) else 0

    def __iter__(self) -> Iterator[NodeBatch]:
        order, place, steps = self.used[self._order(len(self.used)).numpy()], self._places(), len(self)
        if not steps:
            return
        before = np.cumsum(self.load[order]) - self.load[order]
        cuts = np.searchsorted(before, np.arange(1, steps) / steps * self.load[order].sum())
        for pieces in np.split(order, cuts):
            owners = np.repeat(pieces, [len(self.held[k]) for k in pieces])
            positions = self._share(torch.from_numpy(np.concatenate([self.held[k] for k in pieces])))
            members = [self.members[k] for k in self._share(torch.from_numpy(owners)).unique().tolist()]
            yield self._batch(positions, np.concatenate([np.empty(0, np.int32), *members]), place)


def _offsets(groups: Array, count: int = 0) -> Array:
    return np.append(0, np.bincount(groups, minlength=count).cumsum())


@Kernel
def _count() -> Callable[..., None]:
    def run(part: int, parts: int, whole: Array, src: Array, nodes: Array, place: Array, kept: Array) -> None:
        first, last = share(len(nodes), part, parts)
        for i in range(first, last):
            count = 0
            for e in range(whole[nodes[i]], whole[nodes[i] + 1]):
                count += place[src[e]] >= 0
            kept[i] = count

    return run


@Kernel
def _keep() -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        whole: Array,
        sources: Array,
        nodes: Array,
        place: Array,
        weights: Any,
        kind: Any,
        kinds: int,
        indptr: Array,
        entries: Array,
        src: Array,
        counts: Array,
    ) -> None:
        first, last = share(len(nodes), part, parts)
        totals = np.empty((2, kinds))  # of each kind: all of a row's weight, and what is kept of it
        for i in range(first, last):
            node, at = nodes[i], indptr[i]
            for e in range(whole[node], whole[node + 1]):
                k = 0 if kind is None else kind[e]
                totals[0, k] = totals[1, k] = 0
            for e in range(whole[node], whole[node + 1]):
                k = 0 if kind is None else kind[e]
                size = (1.0 if weights is None else abs(weights[e])) * (sources[e] != node)
                totals[0, k] += size
                if place[sources[e]] >= 0:
                    totals[1, k] += size
                    entries[at], src[at] = e, place[sources[e]] if sources[e] != node else i
                    at += 1
            for j in range(indptr[i], at):
                k = 0 if kind is None else kind[entries[j]]
                counts[j] = totals[0, k] / totals[1, k] if src[j] != i and totals[1, k] else 1.0

    return run
