"""The sparse kernels. A row's total stays in registers while its sources are fetched ahead."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.memory import assume, at, lanes_for, load, prefetch, seldom, store
from edgewise.sparse.cpu.tensors import Array
from edgewise.sparse.cpu.vectors import anywhere, full, repeat, sums, where
from edgewise.sparse.jit import Kernel, helper, share, share_rows

if TYPE_CHECKING:
    from edgewise.sparse.pattern import Pattern

AHEAD = 16
RUN = 512  # long rows add up in runs, so that rounding errors do not grow with a hub's degree
_CACHED = 1 << 20


@helper
def upcoming(src: Array, e: int) -> int:
    return at(src, min(e + AHEAD, len(src) - 1))


@helper
def ends_run(e: int, start: int) -> bool:
    return seldom((e - start + 1) & (RUN - 1) == 0)


def work(A: Pattern, width: int) -> int:
    """An edge costs at least a full register, and a row as much as a few edges."""
    return (A.n_edges + 8 * A.n_dst) * max(width, 16)


def is_far(x: Array) -> bool:
    """Whether `x` outgrows a core's cache, so that its rows are worth fetching ahead."""
    return x.nbytes > _CACHED


def as_rows(onto: Array | None) -> Array | None:
    """What a product is added onto, as a matrix of one row or of all."""
    return None if onto is None else onto.reshape(-1, onto.shape[-1])


@cache
def head_groups(width: int, heads: int, itemsize: int) -> tuple[int, int, int]:
    """The lanes of one pass over a row, the whole heads that it covers, and their width if several."""
    if width == 1:
        return 1, 1, 0
    dim, most = width // heads, lanes_for(1 << 20, itemsize)
    together = max(n for n in range(1, heads + 1) if n == 1 or (heads % n == 0 and n * dim <= most))
    return (together * dim, together, dim) if together > 1 else (lanes_for(dim, itemsize), 1, 0)


def weight_reader(together: int, each: int) -> Callable[..., Any]:
    """What reads an edge's weight for the lanes of one pass: a number, or a vector that spans heads."""

    @helper
    def one_head(w: Any, e: int, head: int) -> Any:
        return 1 if w is None else at(w, (e, head))

    @helper
    def several_heads(w: Array, e: int, head: int) -> Any:
        return repeat(load(together, w, e, head), each)

    return one_head if together == 1 else several_heads


@Kernel
def _spmm(lanes: int, together: int, each: int, heads: int, far: bool) -> Callable[..., None]:
    weight = weight_reader(together, each)

    def run(
        part: int, parts: int, indptr: Array, src: Array, w: Any, order: Any, x: Array, onto: Any, out: Array
    ) -> None:
        first, last = share_rows(indptr, part, parts)
        assume(out.shape[1] == x.shape[1])
        if w is not None:
            assume(w.shape[1] == heads)
        dim = x.shape[1] // heads
        # A pass may spill into the next head's columns, which the next pass then writes properly.
        for head in range(0, heads, together):
            for column in range(head * dim, (head + together) * dim, lanes):
                for i in range(first, last):
                    start, stop = at(indptr, i), at(indptr, i + 1)
                    total = full(lanes, x, 0)
                    if onto is not None:
                        total = load(lanes, onto, min(i, len(onto) - 1), column)
                    partial = full(lanes, x, 0)
                    for e in range(start, stop):
                        if far:
                            prefetch(lanes, x, upcoming(src, e), column)
                        k = e
                        if order is not None:
                            prefetch(together, w, upcoming(order, e), head)
                            k = at(order, e)
                        partial += weight(w, k, head) * load(lanes, x, at(src, e), column)
                        if ends_run(e, start):
                            total, partial = total + partial, full(lanes, x, 0)
                    store(total + partial, out, i, column)

    return run


def spmm(A: Pattern, w: Array | None, x: Array, onto: Array | None, order: Array | None = None) -> Array:
    """As `reference.spmm`. With `order`, the weight of edge `e` is `w[order[e]]`."""
    width, weights = x.shape[1], per_head(w)
    out = empty((A.n_dst, width), x.dtype)
    heads = 1 if weights is None else weights.shape[1]
    arrays = A.indptr, A.src, weights, order, x, as_rows(onto), out
    _spmm((*head_groups(width, heads, x.itemsize), heads, is_far(x)), *arrays, work=work(A, width))
    return out


def per_head(w: Array | None) -> Array | None:
    return None if w is None else w.reshape(w.shape[0], -1)


@Kernel
def _scatter(lanes: int) -> Callable[..., None]:
    def run(part: int, parts: int, indptr: Array, src: Array, w: Array, x: Array, outs: Array) -> None:
        first, last = share(len(outs), part, parts)
        for piece in range(first, last):
            out = outs[piece]
            start, stop = share_rows(indptr, piece, len(outs))
            for column in range(0, x.shape[1], lanes):
                for j in range(len(out)):
                    store(full(lanes, x, 0), out, j, column)
                for i in range(start, stop):
                    row = load(lanes, x, i, column)
                    # With few labels, most rows of a gradient are zero.
                    if anywhere(row != 0):
                        for e in range(at(indptr, i), at(indptr, i + 1)):
                            j = at(src, e)
                            store(load(lanes, out, j, column) + at(w, e) * row, out, j, column)

    return run


def scatter(A: Pattern, w: Array, x: Array) -> Array:
    """`Aᵀ x` without transposing. Fixed pieces, added in order, make it the same for any thread count."""
    width = x.shape[1]
    pieces = max(1, min(8, A.n_edges // (16 * A.n_src), A.n_edges // 20_000))
    lanes = lanes_for(width, x.itemsize)
    # Whole vectors, because a load cannot be served from a partial store that is still under way.
    outs = empty((pieces, A.n_src, -(-width // lanes) * lanes), x.dtype)
    _scatter((lanes,), A.indptr, A.src, w, x, outs, work=work(A, width) * (pieces > 1))
    return add_pieces(outs if outs.shape[2] == width else outs[:, :, :width])


def add_pieces(pieces: Array) -> Array:
    if len(pieces) == 1:
        return np.ascontiguousarray(pieces[0])
    with np.errstate(all="ignore"):  # as in torch, an overflow shows in the result alone
        return np.add.reduce(pieces)


@Kernel
def _sddmm(lanes: int, together: int) -> Callable[..., None]:
    def run(part: int, parts: int, indptr: Array, src: Array, a: Array, b: Array, out: Array) -> None:
        first, last = share_rows(indptr, part, parts)
        groups = out.shape[1] // together  # `a` and `b` have a row per node and group of heads
        for i in range(first, last):
            for e in range(at(indptr, i), at(indptr, i + 1)):
                j, ahead = at(src, e) * groups, upcoming(src, e) * groups
                for g in range(groups):
                    total = full(lanes, a, 0)
                    for column in range(0, a.shape[1], lanes):
                        prefetch(lanes, a, ahead + g, column)
                        total += load(lanes, a, j + g, column) * load(lanes, b, i * groups + g, column)
                    store(sums(total, together), out, e, g * together)

    return run


def sddmm(A: Pattern, a: Array, b: Array, heads: int) -> Array:
    width, out = a.shape[1], empty((A.n_edges, heads), a.dtype)
    lanes, together, _ = head_groups(width, heads, a.itemsize)
    a, b = (x.reshape(-1, width // heads * together) for x in (a, b))
    _sddmm((lanes, together), A.indptr, A.src, a, b, out, work=work(A, width))
    return out


@Kernel
def _argmax(lanes: int) -> Callable[..., None]:
    def run(part: int, parts: int, indptr: Array, src: Array, x: Array, out: Array) -> None:
        first, last = share_rows(indptr, part, parts)
        for column in range(0, x.shape[1], lanes):
            for i in range(first, last):
                start, stop = at(indptr, i), at(indptr, i + 1)
                best = full(lanes, x, -np.inf)
                winner = full(lanes, src, at(src, start) if start < stop else 0)
                for e in range(start, stop):
                    prefetch(lanes, x, upcoming(src, e), column)
                    row = load(lanes, x, at(src, e), column)
                    wins = (best < row) | ((row != row) & (best == best))
                    best, winner = where(wins, row, best), where(wins, at(src, e), winner)
                store(winner, out, i, column)

    return run


def argmax(A: Pattern, x: Array) -> Array:
    width, out = x.shape[1], empty((A.n_dst, x.shape[1]), np.dtype(np.int32))
    _argmax((lanes_for(width, x.itemsize, registers=4),), A.indptr, A.src, x, out, work=work(A, width))
    return out.astype(np.int64)


@Kernel
def _counting_sort() -> Callable[..., None]:
    def run(part: int, parts: int, keys: Array, ends: Array, order: Array) -> None:
        for key in keys:
            ends[key + 2] += 1
        for key in range(2, len(ends)):
            ends[key] += ends[key - 1]
        for position, key in enumerate(keys):
            order[ends[key + 1]] = position
            ends[key + 1] += 1

    return run


def group(keys: Array, n: int) -> tuple[Array, Array]:
    ends, order = np.zeros(n + 2, np.int64), np.empty(len(keys), np.int64)
    _counting_sort((), keys, ends, order)
    return ends[:-1], order
