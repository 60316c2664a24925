"""A linear map, batch normalisation and ReLU in two passes, and their gradients in two more.

A block of rows goes through every step of a pass while it is in the cache. Sums go by fixed blocks and
pieces, so they are the same for any thread count.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.dense import BLOCK, REGISTERS, TILE, fetch, tile
from edgewise.sparse.cpu.memory import AVX2, lanes_for, load, store
from edgewise.sparse.cpu.sparse import add_pieces
from edgewise.sparse.cpu.tensors import Array
from edgewise.sparse.cpu.vectors import full, where
from edgewise.sparse.jit import Kernel, helper, share

_WIDEST, _PIECES = 512, 16
MEAN, SCALE, SHIFT, PRECISION = range(4)  # the rows of `terms`


def fuses_perceptron(in_dim: int, hidden: int, out_dim: int) -> bool:
    return AVX2 and hidden == out_dim and min(in_dim, hidden) > 0 and max(in_dim, hidden) <= _WIDEST


class Unit:
    """One pass through a linear map, a normalisation and a ReLU, and back. The map's bias cancels."""

    def __init__(self, *weights: Tensor) -> None:
        self.w, self.bias, self.gamma, self.beta = [each.contiguous().numpy() for each in weights]
        self.width = self.w.shape[1]
        self.lanes = (lanes_for(self.width, 4, REGISTERS),)

    def forward(self, x: Array, onto: Array | None, norm: Any, y: Array, out: Array) -> None:
        self.x, self.y, self.terms = x, y, np.empty((4, self.width), np.float32)
        self.blocks = np.empty((2 * -(-len(x) // BLOCK), self.width), np.float32)
        self.work = 2 * y.size
        onto = np.zeros((1, self.width), np.float32) if onto is None else onto  # one build serves both
        project(self.lanes, x, self.w, onto, y, self.blocks, work=self.work)
        state = self.bias, self.gamma, self.beta, norm.running_mean, norm.running_var, norm.momentum, norm.eps
        activate(self.lanes, y, self.blocks, *state, self.terms, out, work=self.work)

    def gather(self, grad: Array) -> None:
        gather(self.lanes, grad, self.y, self.terms, self.blocks, work=self.work)

    def backward(self, grad: Array, for_x: Array, before: "Unit | None" = None) -> list[Tensor]:
        """The gradients of the weight, the bias, γ and β, once gathered. It gathers for the unit `before`."""
        pieces = min(_PIECES, 1 << (len(self.blocks) // 32).bit_length())
        for_norm = np.zeros((3, self.width), np.float32)
        scratch = empty((pieces + 1, *self.w.shape), self.w.dtype)
        for_w, w_t = scratch[1:], scratch[0].reshape(self.width, -1)
        w_t[:] = self.w.T
        given = grad, self.y, self.terms, self.blocks, self.x.T, w_t
        earlier = (before.y, before.terms, before.blocks) if before else (self.y[:0],) * 3
        propagate(self.lanes, *given, for_norm, for_w, for_x, *earlier, work=self.work)
        return [torch.from_numpy(each) for each in (add_pieces(for_w), for_norm[2], for_norm[1], for_norm[0])]


def _product(lanes: int) -> Callable[..., None]:
    multiply = tile(lanes)

    @helper
    def product(a: Array, b: Array, onto: Array, out: Array, rows: range, inner: range, soon: Any) -> None:
        """Meanwhile it fetches as many rows of the arrays `soon[1:]`, from the row `soon[0]`."""
        for column in range(0, b.shape[1], lanes):
            for i in range(rows.start, rows.stop, TILE):
                for array in soon[1:]:
                    fetch(array, soon[0] + i - rows.start, TILE * (column == 0))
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
            product(x, w, onto, y, rows, range(len(w)), (rows.stop, x))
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


def _gatherer(lanes: int) -> Callable[..., None]:
    read = _reader(lanes)

    @helper
    def gather_block(grad: Array, y: Array, terms: Array, sums: Array, block: int) -> None:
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

    return gather_block


@Kernel
def gather(lanes: int) -> Callable[..., None]:
    """Each block's column sums of the gradient before the ReLU, and of its product with `y − mean`."""
    gather_block = _gatherer(lanes)

    def run(part: int, parts: int, grad: Array, y: Array, terms: Array, sums: Array) -> None:
        first, last = share(len(sums) // 2, part, parts)
        for block in range(first, last):
            gather_block(grad, y, terms, sums, block)

    return run


@Kernel
def propagate(lanes: int) -> Callable[..., None]:
    """The gradients of β, γ, `w` (in pieces) and `x`. That of `y` overwrites it; `for_x` may be `x`."""
    read, product, gather_block = _reader(lanes), _product(lanes), _gatherer(lanes)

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
        y_before: Array,
        terms_before: Array,
        sums_before: Array,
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
        (first, last), before = share(len(for_w), part, parts), y_before if len(y_before) else for_x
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
                product(x_t, y, out, out, range(len(out)), rows, (rows.stop, y, grad))
                if len(for_x):
                    product(y, w_t, zeros, for_x, rows, range(width), (rows.stop, x_t.T, before))
                if len(y_before):
                    gather_block(for_x, y_before, terms_before, sums_before, block)

    return run
