"""Attention's score and softmax in one kernel, with a lane for each head."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.memory import at, load, prefetch, store
from edgewise.sparse.cpu.sparse import RUN, upcoming, work
from edgewise.sparse.cpu.tensors import Array
from edgewise.sparse.cpu.vectors import PIECE, exp, full, where
from edgewise.sparse.jit import Kernel, share_rows

if TYPE_CHECKING:
    from edgewise.sparse.pattern import Pattern


@Kernel
def _softmax(lanes: int) -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        indptr: Array,
        src: Array,
        scores: Any,
        a: Any,
        b: Any,
        slope: float,
        out: Array,
    ) -> None:
        first, last = share_rows(indptr, part, parts)
        largest = np.finfo(out.dtype).max
        for head in range(0, out.shape[1], lanes):
            for i in range(first, last):
                start, stop = at(indptr, i), at(indptr, i + 1)
                top = full(lanes, out, -largest)
                for e in range(start, stop):
                    z = full(lanes, out, 0)
                    if a is not None:
                        prefetch(lanes, a, upcoming(src, e), head)
                        z = load(lanes, a, at(src, e), head) + load(lanes, b, i, head)
                        z = where(z < 0, z * slope, z)
                    if scores is not None:
                        z += load(lanes, scores, e, head)
                    z = where(largest < z, largest, z)
                    top = where(top < z, z, top)
                    store(z, out, e, head)
                total = full(lanes, out, 0)
                for begin in range(start, stop, RUN):
                    partial = full(lanes, out, 0)
                    for e in range(begin, min(begin + RUN, stop)):
                        power = exp(load(lanes, out, e, head) - top)
                        partial += power
                        store(power, out, e, head)
                    total += partial
                scale = where(total == 0, 0, 1 / total)
                for e in range(start, stop):
                    store(load(lanes, out, e, head) * scale, out, e, head)

    return run


def softmax(A: Pattern, scores: Array | None, a: Array | None, b: Array | None, slope: float) -> Array:
    """The softmax over each row of `scores[e] + LeakyReLU(a[j] + b[i])`. Either term may be absent."""
    like: Any = scores if a is None else a
    out = empty((A.n_edges, like.shape[1]), like.dtype)
    _softmax((min(like.shape[1], PIECE),), A.indptr, A.src, scores, a, b, slope, out, work=work(A, 64))
    return out


@Kernel
def _softmax_gradient(lanes: int) -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        indptr: Array,
        src: Array,
        weights: Array,
        grad: Array,
        a: Any,
        b: Any,
        slope: float,
        out: Array,
        totals: Array,
    ) -> None:
        first, last = share_rows(indptr, part, parts)
        for head in range(0, out.shape[1], lanes):
            for i in range(first, last):
                edges = range(at(indptr, i), at(indptr, i + 1))
                mean, total = full(lanes, out, 0), full(lanes, out, 0)
                for e in edges:
                    mean += load(lanes, weights, e, head) * load(lanes, grad, e, head)
                for e in edges:
                    g = load(lanes, weights, e, head) * (load(lanes, grad, e, head) - mean)
                    if a is not None:
                        prefetch(lanes, a, upcoming(src, e), head)
                        z = load(lanes, a, at(src, e), head) + load(lanes, b, i, head)
                        g = where(0 < z, g, g * slope)  # noqa: SIM300, as vectors define `<` alone
                    total += g
                    store(g, out, e, head)
                store(total, totals, i, head)

    return run


def softmax_gradient(
    A: Pattern, weights: Array, grad: Array, a: Array | None, b: Array | None, slope: float
) -> tuple[Array, Array]:
    """The gradient per edge of `a[j] + b[i]`, or else of the scores, and its sum over each row."""
    heads = weights.shape[1]
    out, totals = empty(weights.shape, weights.dtype), empty((A.n_dst, heads), weights.dtype)
    arrays = A.indptr, A.src, weights, grad, a, b, slope, out, totals
    _softmax_gradient((min(heads, PIECE),), *arrays, work=work(A, 48))
    return out, totals
