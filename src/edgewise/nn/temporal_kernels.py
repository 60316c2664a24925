"""The CPU loops behind `temporal_fused`."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from edgewise.sparse.cpu.memory import at, lanes_for, load, store
from edgewise.sparse.cpu.sparse import work
from edgewise.sparse.cpu.tensors import Array, array, empty
from edgewise.sparse.cpu.vectors import exp, full, sums, where
from edgewise.sparse.jit import Kernel, helper, share, share_rows
from edgewise.sparse.pattern import Pattern

_PIECES = 8  # of the weights' gradient. Fixed pieces, added in order, suit any thread count


def _plus_product(lanes: int) -> Callable[..., Any]:
    @helper
    def plus(total: Any, x: Array, row: int, W: Array, first: int, column: int) -> Any:
        """`total + x[row] @ W[first:]`. Most flags are zero, and are passed over."""
        for k in range(x.shape[1]):
            value = at(x, (row, k))
            if value != 0:
                total += value * load(lanes, W, first + k, column)
        return total

    return plus


@Kernel
def _embed(lanes: int) -> Callable[..., None]:
    plus = _plus_product(lanes)

    def run(
        part: int,
        parts: int,
        x: Array,
        gaps: Array,
        context: Array,
        W: Array,
        V: Array,
        z: Array,
        h: Array,
        c: Array,
    ) -> None:
        (first, last), steps, windows = share(len(z), part, parts), len(h) // len(c), len(c) // len(z)
        for column in range(0, h.shape[1], lanes):
            for i in range(first, last):
                for r in range(i * windows, (i + 1) * windows):
                    shared = plus(load(lanes, z, i, column), context, r, V, 0, column)
                    store(shared, c, r, column)
                    for t in range(r * steps, (r + 1) * steps):
                        row = plus(plus(shared, x, t, W, 0, column), gaps, t, W, x.shape[1], column)
                        store(where(row < 0, 0, row), h, t, column)

    return run


@Kernel
def _embed_gradient(lanes: int) -> Callable[..., None]:
    plus = _plus_product(lanes)

    @helper
    def add_outer(x: Array, row: int, grad: Any, out: Array, first: int, column: int) -> None:
        for k in range(x.shape[1]):
            value = at(x, (row, k))
            if value != 0:
                store(load(lanes, out, first + k, column) + value * grad, out, first + k, column)

    def run(
        part: int,
        parts: int,
        x: Array,
        gaps: Array,
        context: Array,
        W: Array,
        c: Array,
        of_h: Array,
        of_c: Array,
        for_z: Array,
        pieces: Array,
    ) -> None:
        (begin, end), steps, windows = share(len(pieces), part, parts), len(x) // len(c), len(c) // len(for_z)
        for k in range(begin, end):
            (first, last), piece = share(len(for_z), k, len(pieces)), pieces[k]
            for column in range(0, c.shape[1], lanes):
                for i in range(first, last):
                    of_node = full(lanes, c, 0)
                    for r in range(i * windows, (i + 1) * windows):
                        shared, total = load(lanes, c, r, column), load(lanes, of_c, r, column)
                        for t in range(r * steps, (r + 1) * steps):
                            # Computing a row again costs less than fetching it.
                            row = plus(plus(shared, x, t, W, 0, column), gaps, t, W, x.shape[1], column)
                            grad = where(0 < row, load(lanes, of_h, t, column), 0)  # noqa: SIM300
                            add_outer(x, t, grad, piece, 0, column)
                            add_outer(gaps, t, grad, piece, x.shape[1], column)
                            total += grad
                        add_outer(context, r, total, piece, len(W), column)
                        of_node += total
                    store(of_node, for_z, i, column)

    return run


def embed(inputs: tuple[Tensor, ...], W: Tensor, V: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    h, c = (empty((len(rows), z.shape[1]), z.dtype) for rows in inputs[1:])
    _embed(_lanes(z), *map(array, inputs), W, V, z, h, c, work=4 * h.numel())
    return h, c


def embed_gradient(
    inputs: tuple[Tensor, ...], W: Tensor, c: Tensor, nodes: int, grads: tuple[Tensor, ...]
) -> tuple[Tensor, ...]:
    """Those of `W`, `V` and `z`."""
    for_z, pieces = (
        c.new_empty(nodes, c.shape[1]),
        c.new_zeros(_PIECES, len(W) + inputs[2].shape[1], c.shape[1]),
    )
    arrays = *map(array, inputs), W, c, *map(array, grads), for_z, pieces
    _embed_gradient(_lanes(c), *arrays, work=4 * grads[0].numel())
    total = pieces.sum(0)
    return total[: len(W)], total[len(W) :], for_z


@Kernel
def _sum_gradient(lanes: int) -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        indptr: Array,
        dst: Array,
        order: Array,
        w: Array,
        x: Array,
        of_sums: Array,
        of_rest: Array,
        for_w: Array,
        for_x: Array,
    ) -> None:
        first, last = share_rows(indptr, part, parts)
        for column in range(0, x.shape[1], lanes):
            for j in range(first, last):
                own, total = load(lanes, x, j, column), load(lanes, of_rest, j, column)
                for e in range(at(indptr, j), at(indptr, j + 1)):
                    k, grad = at(order, e), load(lanes, of_sums, at(dst, e), column)
                    total += at(w, k) * grad
                    store(load(1, for_w, k, 0) + sums(own * grad, 1), for_w, k, 0)
                store(total, for_x, j, column)

    return run


def sum_gradient(A: Pattern, w: Tensor, x: Tensor, of_sums: Tensor, of_rest: Tensor) -> tuple[Tensor, Tensor]:
    """Those of `w` and `x`, in one pass over the gradient of the sums."""
    (back, order), for_w, for_x = A.transposed(), w.new_zeros(len(w), 1), empty(x.shape, x.dtype)
    arrays = back.indptr, back.src, order, w, x, of_sums, of_rest, for_w, for_x
    _sum_gradient((lanes_for(x.shape[1], x.itemsize),), *arrays, work=work(A, 2 * x.shape[1]))
    return for_w[:, 0], for_x


@Kernel
def _shares(lanes: int) -> Callable[..., None]:
    """`keys` has a row for each node and layer, and `out` one for each layer."""

    def run(
        part: int, parts: int, indptr: Array, src: Array, w: Array, keys: Array, z: Array, out: Array
    ) -> None:
        for layer in range(len(out)):
            alpha = out[layer]
            for i in range(len(z)):
                own, top, total = load(lanes, z, i, 0), -math.inf, 0.0
                for e in range(indptr[i], indptr[i + 1]):
                    store(sums(own * load(lanes, keys, src[e] * len(out) + layer, 0), 1), out, layer, e)
                    top = max(top, alpha[e]) if w[e] else top
                for e in range(indptr[i], indptr[i + 1]):
                    alpha[e] = w[e] * math.exp(min(alpha[e] - top, 0))
                    total += alpha[e]
                for e in range(indptr[i], indptr[i + 1]):
                    alpha[e] /= total if total else 1

    return run


@Kernel
def _shares_gradient(lanes: int) -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        indptr: Array,
        src: Array,
        alpha: Array,
        grad: Array,
        keys: Array,
        z: Array,
        for_keys: Array,
        for_z: Array,
    ) -> None:
        for i in range(len(z)):
            own, total = load(lanes, z, i, 0), full(lanes, z, 0)
            for layer in range(len(alpha)):
                mean = 0.0
                for e in range(indptr[i], indptr[i + 1]):
                    mean += alpha[layer, e] * grad[layer, e]
                for e in range(indptr[i], indptr[i + 1]):
                    j, of_score = src[e] * len(alpha) + layer, alpha[layer, e] * (grad[layer, e] - mean)
                    store(load(lanes, for_keys, j, 0) + of_score * own, for_keys, j, 0)
                    total += of_score * load(lanes, keys, j, 0)
            store(total, for_z, i, 0)

    return run


def shares(A: Pattern, w: Tensor, keys: Tensor, z: Tensor) -> Tensor:
    out = z.new_empty(len(keys) // len(z), len(w))
    _shares((z.shape[1],), A.indptr, A.src, w, keys, z, out)
    return out


def shares_gradient(
    A: Pattern, alpha: Tensor, grad: Tensor, keys: Tensor, z: Tensor
) -> tuple[Tensor, Tensor]:
    for_keys, for_z = torch.zeros_like(keys), torch.empty_like(z)
    _shares_gradient((z.shape[1],), A.indptr, A.src, alpha, grad, keys, z, for_keys, for_z)
    return for_keys, for_z


@helper
def _sigmoid(x: Any) -> Any:
    power = exp(where(x < 0, x, 0 - x))
    return where(x < 0, power, 1) / (1 + power)


@Kernel
def _gates(lanes: int) -> Callable[..., None]:
    """`a` and `b` have a row for each gate. Given `grad`, `out` is the gradient of the state before."""

    def run(
        part: int, parts: int, a: Array, b: Array, state: Array, out: Array, grad: Any, for_a: Any, for_b: Any
    ) -> None:
        first, last = share(len(state), part, parts)
        for i in range(first, last):
            for column in range(0, state.shape[1], lanes):
                k, old = 3 * i, load(lanes, state, i, column)
                r = _sigmoid(load(lanes, a, k, column) + load(lanes, b, k, column))
                z = _sigmoid(load(lanes, a, k + 1, column) + load(lanes, b, k + 1, column))
                kept = r * load(lanes, b, k + 2, column)
                n = 2 * _sigmoid(2 * (load(lanes, a, k + 2, column) + kept)) - 1
                if grad is None:
                    store(n + z * (old - n), out, i, column)
                else:
                    g = load(lanes, grad, i, column)
                    for_n = g * (1 - z) * (1 - n * n)
                    for_r, for_z = for_n * kept * (1 - r), g * (old - n) * z * (1 - z)
                    store(g * z, out, i, column)
                    for gates, of_new in (for_a, for_n), (for_b, for_n * r):
                        store(for_r, gates, k, column)
                        store(for_z, gates, k + 1, column)
                        store(of_new, gates, k + 2, column)

    return run


def gates(a: Tensor, b: Tensor, state: Tensor, grad: Tensor | None = None) -> tuple[Tensor, ...]:
    """The next state or, given its `grad`, the gradients of `a`, `b` and `state`."""
    out, width = empty(state.shape, state.dtype), state.shape[1]
    outs = [] if grad is None else [empty(a.shape, a.dtype) for _ in (a, b)]
    x, y, *for_inputs = (array(each).reshape(-1, width) for each in (a, b, *outs))
    rest = (None, None, None) if grad is None else (array(grad), *for_inputs)
    _gates((lanes_for(width, a.itemsize, registers=2),), x, y, array(state), out, *rest, work=8 * a.numel())
    return *outs, out


def _lanes(rows: Tensor) -> tuple[int]:
    """Narrow rows use the build of the usual width, as another would take longer to compile than it saves."""
    return (lanes_for(max(rows.shape[1], 64), rows.itemsize, registers=4),)
