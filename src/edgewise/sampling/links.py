"""Batches of pairs of nodes, from a graph that lacks the edges between them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from edgewise.graph import Graph
from edgewise.sampling.loader import Loader, moved, node_count
from edgewise.sampling.negatives import Negatives
from edgewise.sampling.neighbors import Neighborhoods
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_count, check_pairs
from edgewise.sparse.pattern import ranges


class LinkBatch(NamedTuple):
    """With `z = net(batch.x, batch.edges)`, the ends of the pairs are `z[batch.src]` and `z[batch.dst]`.

    Attributes:
        nodes: The graph's number for each row of `x`, and so for each row of `z`.
        y: 1 for each of the given pairs, which come first, and 0 for each drawn non-link.
        positions: Where each given pair stands among all the loader's pairs.
    """

    x: Any
    edges: list[Edges]
    src: Tensor
    dst: Tensor
    y: Tensor
    nodes: Tensor
    positions: Tensor

    def to(self, device: torch.device | str) -> "LinkBatch":
        return moved(self, device)


class LinkLoader(Loader):
    """Batches of the pairs `src[k], dst[k]`, with a sample of their ends' neighbourhoods.

    The edges between a batch's pairs are in none of its blocks or degrees, whatever their direction or kind.
    With `times`, each pair instead sees the graph of the rows before its time. The other arguments are
    those of `NeighborLoader`.

    Args:
        negatives: So many non-links for each pair: from its source to a node of its destination's type.
            None is an edge or a given pair, either way round and at any time.
        hide: False keeps the pairs' own edges, to predict a label of edges that are known to exist.
    """

    def __init__(
        self,
        graph: Graph,
        src: ArrayLike,
        dst: ArrayLike,
        fanout: Sequence[int] = (15, 10),
        batch_size: int = 1024,
        *,
        negatives: int = 0,
        hide: bool = True,
        weighted: bool = False,
        times: ArrayLike | None = None,
        shuffle: bool = True,
        seed: int | None = None,
        rank: int = 0,
        world: int = 1,
    ) -> None:
        n = node_count(graph)
        self.ends = torch.stack(check_pairs(src, dst, n, n)).cpu().long()
        super().__init__(graph, self.ends.shape[1], batch_size, shuffle, seed, rank, world)
        self.around = Neighborhoods(graph, fanout, weighted, times, self.count)
        self.negatives, self.hide = check_count("negatives", negatives), hide

    def __iter__(self) -> Iterator[LinkBatch]:
        around, place = self.around, self._places()
        for joined, streams in self._steps(len(around.fanout)):
            positions = self._share(joined)
            of = positions.repeat(1 + self.negatives).numpy()
            ends = self.ends.numpy()[:, of]
            ends[1, len(positions) :] = self._share(self._strangers(joined)).T.flatten()
            if (timeline := around.timeline) is None:
                seeds, at = np.unique(ends, return_inverse=True)
                hidden = between(around.edges, *self.ends[:, joined]) if self.hide else None
                blocks, found = around.blocks(seeds, seeds, streams, place, hidden)
            else:
                keys, at = np.unique(ends * timeline.span + around.moments[of], return_inverse=True)
                blocks, found = timeline.blocks(*np.divmod(keys, timeline.span), around.fanout, streams)
            nodes, (src, dst) = torch.from_numpy(found), torch.from_numpy(at.reshape(2, -1))
            y = (torch.arange(len(src)) < len(positions)).float()
            yield LinkBatch(self._features(nodes), blocks, src, dst, y, nodes, positions)

    def _strangers(self, positions: Tensor) -> Tensor:
        """A row of them for each of these pairs."""
        src, dst = self.ends[:, positions, None].expand(-1, -1, self.negatives)
        found = torch.empty(src.shape, dtype=torch.long)
        for among, negatives in self._negatives if self.negatives else ():
            mine = (dst >= among.start) & (dst < among.stop)
            found[mine] = negatives.of(src[mine], self.generator)
        return found

    @cached_property
    def _negatives(self) -> list[tuple[range, Negatives]]:
        dst, types = self.ends[1], list(self.graph.types.values()) or [range(self.graph.n_nodes)]
        used = [among for among in types if ((dst >= among.start) & (dst < among.stop)).any()]
        edges, own = self.graph.edges.to("cpu"), self.ends
        linked = [torch.stack([edges.src, edges.dst]), own, own.flip(0)]
        if isinstance(self.graph.structure, Edges):  # a table's messages already pass both ways
            linked.append(linked[0].flip(0))
        ends = torch.cat(linked, 1)
        barred = Edges.from_pairs(ends[0], ends[1], self.graph.n_nodes)
        return [(among, Negatives(barred, among)) for among in used]


def between(edges: Edges, src: Tensor, dst: Tensor) -> np.ndarray:
    """The ascending positions of the edges that join these pairs, either way round."""
    nodes, n = torch.cat([src, dst]).unique(), edges.n_src
    offsets, entries = ranges(edges.pattern.indptr, nodes)
    found = (nodes.repeat_interleave(offsets.diff()) * n + edges.pattern.src[entries]).numpy()
    pairs = torch.cat([src * n + dst, dst * n + src]).sort().values.numpy()
    return entries.numpy()[pairs[np.searchsorted(pairs, found) % max(len(pairs), 1)] == found]
