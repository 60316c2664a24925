"""The paths of two and three steps between given pairs of nodes.

The graph is simple and undirected, and each node's neighbours are in rising order.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from edgewise.graph import EdgeTable
from edgewise.sparse import Edges
from edgewise.sparse.jit import Kernel, helper, share, share_rows
from edgewise.sparse.pattern import Matrix, Pattern

Array = np.ndarray
HUB = 1024  # the most neighbours of one node that a walk visits


def simple(src: Array, dst: Array, n: int) -> Edges:
    """These pairs in both directions, without repeats or loops."""
    return EdgeTable(src[src != dst], dst[src != dst], n).messages()


def common_neighbors(edges: Edges, src: Tensor, dst: Tensor) -> Edges:
    """Edges from each node to the pairs whose two ends it is next to."""
    graph, indptr = edges.pattern, torch.zeros(len(src) + 1, dtype=torch.int64)
    arrays, work = (graph.indptr, graph.src, src, dst, indptr), 64 * len(src)
    _intersect((False,), *arrays, torch.zeros(0, dtype=torch.int32), work=work)
    found = torch.empty(int(indptr.cumsum_(0)[-1]), dtype=torch.int32)
    _intersect((True,), *arrays, found, work=work)
    return Edges(Matrix(Pattern(indptr, found, graph.n_src)))


def three_steps(edges: Edges, pairs: Pattern, first: Tensor, second: Tensor) -> Tensor:
    """`Σ first[i] second[j]` over the walks u, i, j, v, for each v in each row u of `pairs`.

    Of a hub's neighbours, a sample stands for the rest, which bounds the work for each pair.
    """
    graph, out = edges.pattern, torch.zeros(pairs.n_edges, first.shape[1])
    arrays = graph.indptr, graph.src, pairs.indptr, pairs.src, first.contiguous(), second.contiguous()
    _walk((first.shape[1], HUB), *arrays, out, work=256 * pairs.n_edges)
    return out


@Kernel
def _intersect(write: bool) -> Callable[..., None]:
    def run(
        part: int, parts: int, indptr: Array, near: Array, src: Array, dst: Array, ends: Array, found: Array
    ) -> None:
        start, stop = share(len(src), part, parts)
        for k in range(start, stop):
            few, many, count = src[k], dst[k], 0
            if indptr[few + 1] - indptr[few] > indptr[many + 1] - indptr[many]:
                few, many = many, few
            low, end = indptr[many], indptr[many + 1]
            for e in range(indptr[few], indptr[few + 1]):
                step = 1
                while low < end and near[low] < near[e]:  # strides that double pass a hub's list quickly
                    leap = low + step < end and near[low + step] < near[e]
                    low += step if leap else 1
                    step = 2 * step if leap else 1
                if low < end and near[low] == near[e]:
                    if write:
                        found[ends[k] + count] = near[e]
                    count += 1
            if not write:
                ends[k + 1] = count

    return run


@Kernel
def _walk(width: int, hub: int) -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        indptr: Array,
        near: Array,
        starts: Array,
        targets: Array,
        first: Array,
        second: Array,
        out: Array,
    ) -> None:
        n = len(indptr) - 1
        reached, owner = np.zeros((n, width), np.float32), np.full(n, -1, np.int32)
        start, stop = share_rows(starts, part, parts)
        for u in range(start, stop):
            if starts[u] == starts[u + 1]:
                continue
            outer = _stride(indptr, u, hub)
            for e in range(indptr[u], indptr[u + 1], outer):
                i = near[_one_of(e, outer, indptr[u + 1])]
                inner = _stride(indptr, i, hub)
                for f in range(indptr[i], indptr[i + 1], inner):
                    j = near[_one_of(f, inner, indptr[i + 1])]
                    kept = np.float32(owner[j] == u)
                    owner[j] = u
                    for c in range(width):
                        reached[j, c] = kept * reached[j, c] + np.float32(outer * inner) * first[i, c]
            for k in range(starts[u], starts[u + 1]):
                v = targets[k]
                last = _stride(indptr, v, hub)
                for e in range(indptr[v], indptr[v + 1], last):
                    j = near[_one_of(e, last, indptr[v + 1])]
                    if owner[j] == u:
                        for c in range(width):
                            out[k, c] += np.float32(last) * reached[j, c] * second[j, c]

    return run


@helper
def _stride(indptr: Array, node: int, hub: int) -> int:
    return 1 + (indptr[node + 1] - indptr[node]) // (hub + 1)


@helper
def _one_of(start: int, stride: int, end: int) -> int:
    """A place in a stride, by a hash: fixed offsets would make two hubs' samples always meet, or never."""
    if stride == 1:
        return start
    mixed = (start * 0x9E3779B1) & 0xFFFFFFFF
    mixed = ((mixed ^ (mixed >> 15)) * 0x2C1B3C6D) & 0xFFFFFFFF
    return start + (mixed >> 12) % min(stride, end - start)
