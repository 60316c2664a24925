"""Neighbour sampling (Hamilton, Ying and Leskovec, 2017): a few edges into each node, layer by layer."""

from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.sampling.walks import uniform
from edgewise.sparse import Edges
from edgewise.sparse.checks import as_tensor, check_index
from edgewise.sparse.cpu.memory import prefetch
from edgewise.sparse.features import take_rows
from edgewise.sparse.gradients import spmm
from edgewise.sparse.jit import Kernel, share
from edgewise.sparse.pattern import Matrix, Pattern, remembered

Array = np.ndarray
ALL = -1
_AHEAD = 24
_SCAN = 64  # of a larger sample, looking through the chosen for a repeat would cost too much


class NeighborBatch(NamedTuple):
    """`net(batch.x, batch.edges)` has a row for each of `batch.seeds`.

    Attributes:
        x: The features of `nodes`.
        edges: A block for each layer, from the first to the last.
        nodes: The graph's number for each source of the first block. The seeds come first.
        positions: Where each seed stands among all the loader's seeds.
    """

    x: Any
    edges: list[Edges]
    seeds: Tensor
    nodes: Tensor
    positions: Tensor

    def to(self, device: torch.device | str) -> "NeighborBatch":
        x, seeds, nodes, positions = (None if t is None else t.to(device) for t in (self.x, *self[2:]))
        return NeighborBatch(x, [block.to(device) for block in self.edges], seeds, nodes, positions)  # type: ignore[arg-type]


class NeighborLoader:
    """Batches of seed nodes, each with a sample of its neighbourhood.

    Edges are drawn without replacement, and weighted by how many they stand for, so a sum over a block is
    unbiased. A node's self-loop is always among them.

    Args:
        seeds: Node numbers, or a mask.
        fanout: The most edges into a node, for each layer from the first to the last. -1 keeps them all.
        shuffle: Take the seeds in another order on each pass.
        seed: Fixes every pass, for any thread count. Without it they follow `torch.manual_seed`.
    """

    def __init__(
        self,
        graph: Graph,
        seeds: ArrayLike,
        fanout: Sequence[int] = (15, 10),
        batch_size: int = 1024,
        *,
        shuffle: bool = True,
        seed: int | None = None,
    ) -> None:
        given = as_tensor("seeds", seeds).cpu()
        if given.dtype == torch.bool and given.shape == (graph.n_nodes,):
            given = given.nonzero()[:, 0]
        self.seeds = check_index("node", given, graph.n_nodes, "Seed").long()
        if np.ndim(fanout) != 1 or not all(isinstance(k, Integral) and (k >= 0 or k == ALL) for k in fanout):
            raise InputError(
                f"A fan-out is a whole number for each layer, or -1 for every edge, not {fanout}."
            )
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise InputError(f"batch_size must be a whole number of at least 1, not {batch_size!r}.")
        self.edges, self.x = graph.edges.to("cpu"), None if graph.x is None else graph.x.cpu()
        self.fanout, self.batch_size, self.shuffle = [int(k) for k in fanout], batch_size, shuffle
        self.generator = None if seed is None else torch.Generator().manual_seed(seed)

    def __len__(self) -> int:
        return -(-len(self.seeds) // self.batch_size)

    def __iter__(self) -> Iterator[NeighborBatch]:
        count, place = len(self.seeds), np.full(self.edges.n_src, -1, np.int32)
        order = torch.randperm(count, generator=self.generator) if self.shuffle else torch.arange(count)
        streams = torch.randint(2**62, (len(self), len(self.fanout)), generator=self.generator).tolist()
        for positions, layers in zip(order.split(self.batch_size), streams, strict=False):
            nodes = seeds = self.seeds[positions]
            blocks: list[Edges] = []
            for fanout, stream in zip(reversed(self.fanout), layers, strict=True):
                block, nodes = _block(self.edges, nodes, fanout, stream, place)
                blocks.insert(0, block)
            yield NeighborBatch(self._features(nodes), blocks, seeds, nodes, positions)

    def _features(self, nodes: Tensor) -> Tensor | None:
        x = self.x
        if x is None or x.layout != torch.strided or x.dtype != torch.float32:
            return None if x is None else take_rows(x, nodes)
        # As a product, the gather fetches ahead and writes to recycled memory.
        return spmm(Matrix(Pattern(torch.arange(len(nodes) + 1), nodes, len(x))), x)


def _block(edges: Edges, nodes: Tensor, fanout: int, seed: int, place: Array) -> tuple[Edges, Tensor]:
    """The sampled edges into `nodes`, and their sources. `place` is scratch space that holds -1."""
    whole, rows = edges.pattern, nodes.numpy()
    starts = whole.indptr.numpy()[rows]
    degrees = whole.indptr.numpy()[rows + 1] - starts
    indptr = np.zeros(len(rows) + 1, np.int64)
    np.cumsum(degrees if fanout == ALL else np.minimum(degrees, fanout), out=indptr[1:])
    total = int(indptr[-1])
    entries, src = np.empty(total, np.int64), np.empty(total, np.int32)
    counts, shares = np.empty((2, total), np.float32)
    arrays = rows, starts, degrees, _loops(edges), whole.src[None], seed, indptr, entries, src, counts, shares
    _draw((), *arrays, work=64 * total)
    sources = np.empty(len(rows) + total + 2, np.int64)
    _renumber((), rows, place[None], src, sources)
    found = torch.from_numpy(sources[: sources[-1]])
    pattern = Pattern(torch.from_numpy(indptr), torch.from_numpy(src), len(found))
    block = edges.block(pattern, torch.from_numpy(entries), found)
    if total < degrees.sum():
        block = block.standing_for(torch.from_numpy(counts), torch.from_numpy(shares))
    return block, found


@remembered
def _loops(edges: Edges) -> Array | None:
    """The position of each node's self-loop among the edges, or -1. None if the graph has no loop."""
    found = np.full(edges.n_dst, -1)
    _find_loops((), edges.pattern.indptr, edges.pattern.src, found)
    return found if (found >= 0).any() else None


@Kernel
def _find_loops() -> Callable[..., None]:
    def run(part: int, parts: int, indptr: Array, src: Array, found: Array) -> None:
        for i in range(len(found)):
            for e in range(indptr[i], indptr[i + 1]):
                if src[e] == i:
                    found[i] = e

    return run


@Kernel
def _draw() -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        rows: Array,
        starts: Array,
        degrees: Array,
        loops: Any,
        whole: Array,
        seed: int,
        indptr: Array,
        entries: Array,
        src: Array,
        counts: Array,
        shares: Array,
    ) -> None:
        first, last = share(len(rows), part, parts)
        for i in range(first, last):
            at, end, n, loop = indptr[i], indptr[i + 1], degrees[i], np.int64(2**62)
            if loops is not None and loops[rows[i]] >= 0 and 1 < end - at < n:
                loop = entries[at] = loops[rows[i]]
                counts[at], shares[at] = 1, 1 / n
                at, n = at + 1, n - 1
            k = end - at
            if k == n or k > _SCAN:  # one pass that takes each edge with the chance that is left
                taken = 0
                for e in range(n):
                    if taken < k and (k == n or uniform(seed, i, e) * (n - e) < k - taken):
                        entries[at + taken] = e
                        taken += 1
            else:  # Floyd's algorithm
                for taken in range(k):
                    top = n - k + taken
                    e = int(uniform(seed, i, taken) * (top + 1))
                    repeated = False
                    for earlier in range(at, at + taken):
                        repeated |= entries[earlier] == e
                    entries[at + taken] = top if repeated else e
            for j in range(at, end):
                e = starts[i] + entries[j]
                entries[j], counts[j], shares[j] = e + (e >= loop), n / k, n / k / degrees[i]
        for j in range(indptr[first], indptr[last]):
            prefetch(1, whole, 0, entries[min(j + _AHEAD, indptr[last] - 1)])
            src[j] = whole[0, entries[j]]

    return run


@Kernel
def _renumber() -> Callable[..., None]:
    def run(part: int, parts: int, rows: Array, place: Array, src: Array, sources: Array) -> None:
        """Number the sources from 0, `rows` first. The last entry of `sources` gets their count."""
        count = len(rows)
        for i, node in enumerate(rows):
            place[0, node], sources[i] = i, node
        for e, node in enumerate(src):
            prefetch(1, place, 0, src[min(e + _AHEAD, len(src) - 1)])
            known = place[0, node]
            new = known < 0  # without a branch, which would be a coin toss
            src[e] = place[0, node] = known + new * (count + 1)
            sources[count] = node
            count += new
        for node in sources[:count]:
            place[0, node] = -1
        sources[-1] = count

    return run
