"""A network's exact outputs in bounded memory: one layer at a time, for a few nodes at a time.

Each layer is computed only for the nodes that the wanted outputs depend on. Its rows lie in a temporary file
if they are many.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise.graph import Graph
from edgewise.graph.edge_table import run_starts
from edgewise.memory import roomy
from edgewise.nn import GNN
from edgewise.nn.graphnet import State
from edgewise.sampling.neighbors import ALL, Neighborhoods
from edgewise.sparse import Edges
from edgewise.sparse.features import take_rows
from edgewise.sparse.gathered import Gathered

_PIECE = 2**27  # bytes: larger pieces are no faster
_SMALLEST_PIECE = 2**20


@torch.no_grad()
def outputs(
    net: GNN, x: Tensor, edges: Edges, memory: float, rows: np.ndarray | None = None, embed: bool = False
) -> Tensor:
    """`net(x, edges)[rows]`, or `net.embed`'s, on the CPU. It needs a `net.reach`. `memory` is in bytes."""
    stages: list[Any] = list(net.eval().stages[: max(len(net.stages) - embed, 1)])
    device, graph = next(net.parameters()).device, _Blocks(edges)
    piece = min(max(memory / 8, _SMALLEST_PIECE), _PIECE)
    on_graph = [net.encoder <= k < net.encoder + net.depth for k in range(len(stages))]

    needed = [np.arange(edges.n_dst) if rows is None else _distinct(rows)]
    for reads_edges in on_graph[:0:-1]:
        needed.insert(0, graph.with_sources(needed[0], piece) if reads_edges and net.reach else needed[0])

    h, x0, jumps = _Rows(x), None, []
    for k, (stage, nodes) in enumerate(zip(stages, needed, strict=True)):
        x0 = h if k == net.encoder else x0
        out, degree = _Rows.of(nodes, stage.out_dim, edges.n_dst), on_graph[k] and net.reach
        for at in _pieces(edges if degree else None, nodes, piece / (8 * (h.width + stage.out_dim) + 64)):
            block, sources = (
                graph.block(nodes[at], ALL if degree else 0) if on_graph[k] else (None, nodes[at])
            )
            first = x0[sources].to(device) if x0 and stage.takes_x0 else None
            out.values[at] = stage(State(h[sources].to(device)), _on(block, device), first).nodes
        h = out
        if net.jumping is not None and on_graph[k]:
            jumps.append(out)
            if len(jumps) == net.depth:
                h = _Rows.of(nodes, net.jumping.out_dim, edges.n_dst)
                for at in _pieces(None, nodes, piece / (16 * net.depth * out.width)):
                    h.values[at] = net.jumping([each[nodes[at]].to(device) for each in jumps])
    return h.values if rows is None else picked(h.values, h.places(rows).numpy())


def picked(values: Tensor, rows: np.ndarray) -> Tensor:
    """`values[rows]`, in a temporary file if they are many."""
    if np.array_equal(rows, np.arange(len(values))):
        return values
    out = torch.from_numpy(roomy((len(rows), values.shape[1])))
    return torch.index_select(values, 0, torch.from_numpy(rows), out=out)


def is_gatherable(x: Tensor) -> bool:
    return x.is_cpu and not x.is_sparse_csr and x.dtype == torch.float32 and x.is_contiguous()


def within(edges: Edges, nodes: np.ndarray, hops: int) -> np.ndarray:
    """These nodes and those within so many hops of them, or all the nodes if that is most of them."""
    graph, nodes = _Blocks(edges), _distinct(nodes)
    for _ in range(hops):
        nodes = graph.with_sources(nodes, _PIECE)
    return nodes


class _Rows:
    """A row for each of some nodes, or of all."""

    def __init__(self, values: Tensor, place: np.ndarray | None = None) -> None:
        self.values, self.place = values, place
        self.width = values.shape[1] if not values.is_sparse_csr else 3 * values._nnz() // max(len(values), 1)

    @classmethod
    def of(cls, nodes: np.ndarray, width: int, n: int) -> "_Rows":
        place = None
        if len(nodes) < n:
            place = np.empty(n, np.int64)
            place[nodes] = np.arange(len(nodes))
        return cls(torch.from_numpy(roomy((len(nodes), width))), place)

    def places(self, nodes: np.ndarray) -> Tensor:
        return torch.from_numpy(nodes if self.place is None else self.place[nodes])

    def __getitem__(self, nodes: np.ndarray) -> Tensor:
        x, at = self.values, self.places(nodes)
        return Gathered(x.detach(), at) if is_gatherable(x) else take_rows(x, at)


def _pieces(edges: Edges | None, nodes: np.ndarray, most: float) -> Iterator[slice]:
    """Stretches of `nodes` that count about `most`, with their edges. A hub is never split."""
    indptr = None if edges is None else edges.pattern.indptr.numpy()
    counts = np.ones(len(nodes), int) if indptr is None else indptr[nodes + 1] - indptr[nodes] + 1
    starts = np.unique((counts.cumsum() - counts) // max(int(most), 1), return_index=True)[1]
    return map(slice, starts, [*starts[1:], len(nodes)])


class _Blocks:
    def __init__(self, edges: Edges) -> None:
        self.edges, self.graph, self.place = edges, Graph(edges), np.full(edges.n_dst, -1, np.int32)

    def block(self, nodes: np.ndarray, fanout: int) -> tuple[Edges, np.ndarray]:
        (block,), sources = Neighborhoods(self.graph, [fanout]).blocks(nodes, nodes, [0], self.place)
        return block, sources

    def with_sources(self, nodes: np.ndarray, piece: float) -> np.ndarray:
        if 2 * len(nodes) > self.edges.n_dst:  # finding the few that could be spared would cost more
            return np.arange(self.edges.n_dst)
        reached = np.zeros(self.edges.n_dst, bool)
        for at in _pieces(self.edges, nodes, piece / 64):
            reached[self.block(nodes[at], ALL)[1]] = True
        return np.flatnonzero(reached)


def _distinct(nodes: np.ndarray) -> np.ndarray:
    """`np.unique` hashes, which takes many times as long."""
    nodes = np.sort(nodes).astype(np.int64)
    return nodes[run_starts(nodes)]


def _on(block: Edges | None, device: torch.device) -> Edges | None:
    return None if block is None else block.to(device)
