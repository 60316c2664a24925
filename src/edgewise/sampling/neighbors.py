"""Neighbour sampling (Hamilton, Ying and Leskovec, 2017): a few edges into each node, layer by layer."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.sampling.draws import ALL, draw, renumbered
from edgewise.sampling.loader import Loader, NodeBatch, seed_nodes
from edgewise.sparse import Edges

__all__ = ["ALL", "NeighborLoader", "Neighborhoods"]

Array = np.ndarray


class Neighborhoods:
    """Samples the blocks around some nodes: in the whole graph, or as it was at each of `count` `times`."""

    def __init__(
        self, graph: Graph, fanout: Sequence[int], weighted: bool = False, times: Any = None, count: int = 0
    ) -> None:
        if np.ndim(fanout) != 1 or not all(isinstance(k, Integral) and (k >= 0 or k == ALL) for k in fanout):
            raise InputError(
                f"A fan-out is a whole number for each layer, or -1 for every edge, not {fanout}."
            )
        self.fanout, self.weighted, self.timeline = [int(k) for k in fanout], weighted, None
        if weighted and times is not None:
            raise InputError("Neighbours are drawn either by weight or before a time. Leave one of them out.")
        if times is not None:
            from edgewise.sampling.timeline import Timeline  # it needs Polars

            self.timeline = Timeline(graph)
            self.moments = self.timeline.moments(times, count)
        else:
            self.edges = graph.edges.to("cpu")
        if weighted and self.edges.matrix.values is None:
            raise InputError(
                f"{graph.name} has no edge weights to sample by. Name their column with --weight."
            )

    def blocks(
        self, nodes: Array, keys: Array, seeds: list[int], place: Array, hidden: Array | None = None
    ) -> tuple[list[Edges], Array]:
        """A block for each layer, and the first one's sources. The last one's draws go by `keys`."""
        blocks: list[Edges] = []
        left_out = None if hidden is None else torch.from_numpy(hidden)
        repeated = not np.diff(np.sort(nodes)).all()
        for fanout, seed in zip(reversed(self.fanout), seeds, strict=True):
            drawn = draw(self.edges, nodes, keys, fanout, seed, weighted=self.weighted, hidden=hidden)
            keys = nodes = renumbered(nodes, drawn.src, place)
            if repeated:
                drawn.keep_loops(nodes)
            entries, sources = torch.from_numpy(drawn.entries), torch.from_numpy(nodes)
            block = self.edges.block(drawn.pattern(len(nodes)), entries, sources, left_out)
            blocks.insert(0, drawn.weighed(block))
        return blocks, nodes


class NeighborLoader(Loader):
    """Batches of seed nodes, each with a sample of its neighbourhood as a block for each layer.

    Edges are drawn without replacement, and weighted by how many they stand for, so a sum over a block is
    unbiased. A node's self-loop is always among them.

    Args:
        seeds: Node numbers, or a mask.
        fanout: The most edges into a node, for each layer from the first to the last. -1 keeps them all.
        weighted: Draw edges in proportion to their weights.
        times: One for each seed, which then sees the graph of the rows before that time, at every hop.
        shuffle: Take the seeds in another order on each pass.
        seed: Fixes every pass, for any thread count. Without it they follow `torch.manual_seed`.
        rank, world: Yield only this process's share of each batch. All of them need the same seed.
    """

    def __init__(
        self,
        graph: Graph,
        seeds: ArrayLike,
        fanout: Sequence[int] = (15, 10),
        batch_size: int = 1024,
        *,
        weighted: bool = False,
        times: ArrayLike | None = None,
        shuffle: bool = True,
        seed: int | None = None,
        rank: int = 0,
        world: int = 1,
    ) -> None:
        self.seeds = seed_nodes(graph, seeds)
        super().__init__(graph, len(self.seeds), batch_size, shuffle, seed, rank, world)
        self.around = Neighborhoods(graph, fanout, weighted, times, self.count)

    def __iter__(self) -> Iterator[NodeBatch]:
        around, place = self.around, self._places()
        for joined, streams in self._steps(len(around.fanout)):
            positions = self._share(joined)
            seeds = self.seeds.numpy()[at := positions.numpy()]
            if around.timeline is None:
                blocks, found = around.blocks(seeds, at, streams, place)
            else:
                blocks, found = around.timeline.blocks(seeds, around.moments[at], around.fanout, streams)
            nodes = torch.from_numpy(found)
            yield NodeBatch(self._features(nodes), blocks, torch.from_numpy(seeds), nodes, positions)
