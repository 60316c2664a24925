"""A linear map, batch normalisation and ReLU in two passes, and their gradients in two more.

A block of rows goes through every step of a pass while it is in the cache. Sums go by fixed blocks and
pieces, so they are the same for any thread count.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from edgewise.sparse.cpu.dense import _BLOCK, _TILE, _tile
from edgewise.sparse.cpu.memory import load, store
from edgewise.sparse.cpu.vectors import full, where
from edgewise.sparse.jit import Kernel, helper, share

Array = np.ndarray
BLOCK = _BLOCK
MEAN, SCALE, SHIFT, PRECISION = range(4)  # the rows of `terms`


def _product(lanes: int) -> Callable[..., None]:
    multiply = _tile(lanes)

    @helper
    def product(a: Array, b: Array, onto: Array, out: Array, rows: range, inner: range) -> None:
        for column in range(0, b.shape[1], lanes):
            for i in range(rows.start, rows.stop, _TILE):
                multiply(a, b, onto, out, i, column, inner)

    return product


@helper
def _rows(block: int, n: int) -> range:
    return range(block * BLOCK, min((block + 1) * BLOCK, n))


@Kernel
def project(lanes: int) -> Callable[..., None]:
    """`y = onto + x w`, and each block's column means and sums of squares about them."""
    product = _product(lanes)

    def run(part: int, parts: int, x: Array, w: Array, onto: Array, y: Array, moments: Array) -> None:
        first, last = share(len(moments) // 2, part, parts)
        for block in range(first, last):
            rows = _rows(block, len(x))
            product(x, w, onto, y, rows, range(len(w)))
            for column in range(0, y.shape[1], lanes):
                total, squares = full(lanes, y, 0), full(lanes, y, 0)
                for i in rows:
                    total += load(lanes, y, i, column)
                mean = total / len(rows)
                for i in rows:
                    offset = load(lanes, y, i, column) - mean
                    squares += offset * offset
                store(mean, moments, 2 * block, column)
                store(squares, moments, 2 * block + 1, column)

    return run


@Kernel
def activate(lanes: int) -> Callable[..., None]:
    """`out = ReLU(γ (y − mean) / deviation + β)`. It also moves the running statistics."""
    read = _reader(lanes)

    def run(
        part: int,
        parts: int,
        y: Array,
        moments: Array,
        bias: Array,
        gamma: Array,
        beta: Array,
        running_mean: Array,
        running_variance: Array,
        momentum: float,
        eps: float,
        kept: Array,
        out: Array,
    ) -> None:
        (n, width), blocks = y.shape, len(moments) // 2
        mean, squares, terms = np.zeros(width), np.zeros(width), np.empty_like(kept)
        for block in range(blocks):
            for j in range(width):
                mean[j] += moments[2 * block, j] * (len(_rows(block, n)) / n)
        for block in range(blocks):
            for j in range(width):
                offset = moments[2 * block, j] - mean[j]
                squares[j] += moments[2 * block + 1, j] + len(_rows(block, n)) * offset * offset
        for j in range(width):
            terms[MEAN, j], terms[PRECISION, j] = mean[j], 1 / np.sqrt(squares[j] / n + eps)
            terms[SCALE, j], terms[SHIFT, j] = gamma[j] * terms[PRECISION, j], beta[j]
            if part == 0:
                running_mean[j] += momentum * (mean[j] + bias[j] - running_mean[j])
                running_variance[j] += momentum * (squares[j] / (n - 1) - running_variance[j])
                for k in range(len(terms)):
                    kept[k, j] = terms[k, j]
        first, last = share(blocks, part, parts)
        for column in range(0, width, lanes):
            centre, scale, shift = read(terms, column)
            for i in range(first * BLOCK, min(last * BLOCK, n)):
                row = (load(lanes, y, i, column) - centre) * scale + shift
                store(where(row < 0, 0, row), out, i, column)

    return run


def _reader(lanes: int) -> Callable[..., Any]:
    @helper
    def read(terms: Array, column: int) -> Any:
        mean, scale = load(lanes, terms, MEAN, column), load(lanes, terms, SCALE, column)
        return mean, scale, load(lanes, terms, SHIFT, column)

    return read


@Kernel
def gather(lanes: int) -> Callable[..., None]:
    """Each block's column sums of the gradient before the ReLU, and of its product with `y − mean`."""
    read = _reader(lanes)

    def run(part: int, parts: int, grad: Array, y: Array, terms: Array, sums: Array) -> None:
        first, last = share(len(sums) // 2, part, parts)
        for block in range(first, last):
            for column in range(0, y.shape[1], lanes):
                total, products = full(lanes, y, 0), full(lanes, y, 0)
                mean, scale, shift = read(terms, column)
                for i in _rows(block, len(y)):
                    offset = load(lanes, y, i, column) - mean
                    row = where(0 - shift < offset * scale, load(lanes, grad, i, column), 0)
                    total += row
                    products += row * offset
                store(total, sums, 2 * block, column)
                store(products, sums, 2 * block + 1, column)

    return run


@Kernel
def propagate(lanes: int) -> Callable[..., None]:
    """The gradients of β, γ, `w` (in pieces) and `x`. That of `y` overwrites it; `for_x` may be `x`."""
    read, product = _reader(lanes), _product(lanes)

    def run(
        part: int,
        parts: int,
        grad: Array,
        y: Array,
        terms: Array,
        sums: Array,
        x_t: Array,
        w_t: Array,
        for_norm: Array,
        for_w: Array,
        for_x: Array,
    ) -> None:
        (n, width), blocks = y.shape, len(sums) // 2
        means, zeros = np.zeros_like(for_norm), np.zeros((1, len(x_t)), y.dtype)
        for k in range(len(sums)):
            for j in range(width):
                means[k % 2, j] += sums[k, j]
        for j in range(width):
            if part == 0:
                for_norm[0, j], for_norm[1, j] = means[0, j], means[1, j] * terms[PRECISION, j]
            means[0, j] /= n
            means[1, j] *= terms[PRECISION, j] * terms[PRECISION, j] / n
        first, last = share(len(for_w), part, parts)
        for piece in range(first, last):
            out = for_w[piece]
            out.fill(0)
            start, stop = share(blocks, piece, len(for_w))
            for block in range(start, stop):
                rows = _rows(block, n)
                for column in range(0, width, lanes):
                    mean, scale, shift = read(terms, column)
                    level, slope = load(lanes, means, 0, column), load(lanes, means, 1, column)
                    for i in rows:
                        offset = load(lanes, y, i, column) - mean
                        row = where(0 - shift < offset * scale, load(lanes, grad, i, column), 0)
                        store((row - level - offset * slope) * scale, y, i, column)
                product(x_t, y, out, out, range(len(out)), rows)
                if len(for_x):
                    product(y, w_t, zeros, for_x, rows, range(width))

    return run
