"""Kernels on `z[e] = a[j] + b[i] + f[e] W`, a row per edge that lives only in registers.

Matrices are viewed with a row per node and group of heads, so that a vector never spans two groups.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.memory import at, lanes_for, load, prefetch, store
from edgewise.sparse.cpu.sparse import (
    RUN,
    add_pieces,
    head_groups,
    per_head,
    upcoming,
    weight_reader,
    work,
)
from edgewise.sparse.cpu.tensors import Array, array
from edgewise.sparse.cpu.vectors import full, sums, where
from edgewise.sparse.jit import Kernel, helper, share, share_rows

if TYPE_CHECKING:
    from edgewise.sparse.pattern import Pattern
    from edgewise.sparse.rectified import Terms


def _feature_adder(lanes: int) -> Callable[..., Any]:
    @helper
    def plus_features(z: Any, f: Any, W: Any, e: int, g: int, groups: int, column: int) -> Any:
        if f is not None:
            for k in range(f.shape[1]):
                z += at(f, (e, k)) * load(lanes, W, k * groups + g, column)
        return z

    return plus_features


@Kernel
def _scores(lanes: int, together: int) -> Callable[..., None]:
    plus_features = _feature_adder(lanes)

    def run(
        part: int,
        parts: int,
        indptr: Array,
        src: Array,
        slope: float,
        a: Array,
        b: Array,
        f: Any,
        W: Any,
        v: Array,
        out: Array,
    ) -> None:
        first, last = share_rows(indptr, part, parts)
        groups = len(v)
        for i in range(first, last):
            for e in range(at(indptr, i), at(indptr, i + 1)):
                j, ahead = at(src, e) * groups, upcoming(src, e) * groups
                for g in range(groups):
                    total = full(lanes, a, 0)
                    for column in range(0, a.shape[1], lanes):
                        prefetch(lanes, a, ahead + g, column)
                        z = load(lanes, a, j + g, column) + load(lanes, b, i * groups + g, column)
                        z = plus_features(z, f, W, e, g, groups, column)
                        total += load(lanes, v, g, column) * where(z < 0, z * slope, z)
                    store(sums(total, together), out, e, g * together)

    return run


def rectified_scores(A: Pattern, z: Terms, v: Array, slope: float) -> Array:
    """As `reference.rectified_scores`."""
    heads, dim = v.shape
    lanes, together, _ = head_groups(heads * dim, heads, v.itemsize)
    a, b, W, v = _grouped(dim * together, z.a, z.b, z.W, v)
    out = empty((A.n_edges, heads), v.dtype)
    _scores((lanes, together), A.indptr, A.src, slope, a, b, z.f, W, v, out, work=work(A, 2 * heads * dim))
    return out


@Kernel
def _sum(lanes: int) -> Callable[..., None]:
    plus_features, weight = _feature_adder(lanes), weight_reader(1, 0)

    def run(
        part: int,
        parts: int,
        indptr: Array,
        src: Array,
        w: Any,
        a: Array,
        f: Any,
        W: Any,
        onto: Array,
        out: Array,
    ) -> None:
        first, last = share_rows(indptr, part, parts)
        for column in range(0, a.shape[1], lanes):
            for i in range(first, last):
                total, stop = load(lanes, onto, i, column), at(indptr, i + 1)
                for start in range(at(indptr, i), stop, RUN):
                    partial = full(lanes, a, 0)
                    for e in range(start, min(start + RUN, stop)):
                        prefetch(lanes, a, upcoming(src, e), column)
                        z = plus_features(load(lanes, a, at(src, e), column), f, W, e, 0, 1, column)
                        partial += weight(w, e, 0) * where(z < 0, 0, z)
                    total += partial
                store(total, out, i, column)

    return run


def rectified_sum(A: Pattern, z: Terms, w: Array | None, onto: Array) -> Array:
    """As `reference.rectified_sum`."""
    width, out = onto.shape[1], empty(onto.shape, onto.dtype)
    arrays = A.indptr, A.src, per_head(w), z.a, z.f, z.W, onto, out
    _sum((lanes_for(width, onto.itemsize),), *arrays, work=work(A, 2 * width))
    return out


@Kernel
def _gradient(lanes: int, together: int, each: int) -> Callable[..., None]:
    plus_features, weight = _feature_adder(lanes), weight_reader(together, each)

    def run(
        part: int,
        parts: int,
        indptr: Array,
        src: Array,
        slope: float,
        order: Any,
        own: Array,
        other: Array,
        f: Any,
        W: Any,
        w: Any,
        v: Any,
        out: Array,
        shared: Array,
    ) -> None:
        """With `v`, `other` is the far end's term of `z`. Without, it is the gradient of the sums."""
        first, last = share(len(shared), part, parts)
        groups = len(own) // (len(indptr) - 1)
        for piece in range(first, last):
            start, stop = share_rows(indptr, piece, len(shared))
            totals = shared[piece]  # the gradient of `v`, then that of `W`
            for g in range(groups):
                for column in range(0, own.shape[1], lanes):
                    for i in range(start, stop):
                        total, for_v = full(lanes, own, 0), full(lanes, own, 0)
                        for e in range(at(indptr, i), at(indptr, i + 1)):
                            prefetch(lanes, other, upcoming(src, e) * groups + g, column)
                            k = e
                            if order is not None:
                                k = at(order, e)
                                if w is not None:
                                    prefetch(together, w, upcoming(order, e), g * together)
                                if f is not None:
                                    prefetch(8, f, upcoming(order, e), 0)
                            far = load(lanes, other, at(src, e) * groups + g, column)
                            z = plus_features(
                                load(lanes, own, i * groups + g, column), f, W, k, g, groups, column
                            )
                            if v is not None:
                                z += far
                            dz = full(lanes, own, 1) * weight(w, k, g * together)
                            dz = where(0 < z, dz, dz * slope)  # noqa: SIM300, as vectors define `<` alone
                            if v is not None:
                                for_v += dz * z
                                far = load(lanes, v, g, column)
                            dz *= far
                            total += dz
                            if order is not None:  # noqa: SIM102, as Numba prunes one test at a time
                                if f is not None:
                                    for c in range(f.shape[1]):
                                        row = (c + 1) * groups + g
                                        added = load(lanes, totals, row, column) + at(f, (k, c)) * dz
                                        store(added, totals, row, column)
                        store(total, out, i * groups + g, column)
                        store(load(lanes, totals, g, column) + for_v, totals, g, column)

    return run


def rectified_gradient(
    A: Pattern, z: Terms, w: Array | None, v: Array | None, grad: Array | None, slope: float
) -> tuple[Array | None, ...]:
    """As `reference.rectified_gradient`. One pass goes by source, and with `b` another by destination."""
    width, heads = z.a.shape[1], 1 if v is None else len(v)
    constants = lanes, together, _ = head_groups(width, heads, z.a.itemsize)
    span, columns = width // heads * together, 0 if z.f is None else z.f.shape[1]
    a, b, W, v, grad = _grouped(span, z.a, z.b, z.W, v, grad)
    pieces = 1 << min(5, (A.n_edges // 4096).bit_length())

    def by_rows(B: Pattern, order: Any, own: Array, other: Array) -> tuple[Array, Array]:
        out = empty((B.n_dst, width), own.dtype)
        shared = np.zeros((pieces, (1 + columns) * width // span, -(-span // lanes) * lanes), own.dtype)
        arrays = (
            B.indptr,
            B.src,
            slope,
            order,
            own,
            other,
            z.f,
            W,
            per_head(w),
            v,
            out.reshape(-1, span),
            shared,
        )
        _gradient(constants, *arrays, work=work(A, 2 * width) * (pieces > 1))
        return out, add_pieces(shared[:, :, :span]).reshape(-1, width)

    for_a, totals = by_rows(*A.transposed(), a, grad if b is None else b)
    for_b = None if b is None else by_rows(A, None, b, a)[0]
    return (
        for_a,
        for_b,
        None if W is None else totals[1:],
        None if v is None else totals[0].reshape(heads, -1),
    )


def _grouped(span: int, *matrices: Any) -> list[Any]:
    return [None if matrix is None else array(matrix).reshape(-1, span) for matrix in matrices]
