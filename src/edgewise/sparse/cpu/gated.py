"""A weight's gradient where ReLU and dropout have zeroed most of the gradient that reaches it."""

from collections.abc import Callable

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.dense import cross_product
from edgewise.sparse.cpu.memory import AVX2, at, lanes_for, load, prefetch, store
from edgewise.sparse.cpu.sparse import add_pieces
from edgewise.sparse.cpu.tensors import Array
from edgewise.sparse.cpu.vectors import full
from edgewise.sparse.jit import Kernel, share

_BLOCK = 64  # rows: one word marks which of them are not zero in a column
_TALL, _NARROWEST, _WIDEST, _DENSEST = 4096, 64, 512, 0.35


def weight_gradient(x: Array, grad: Array) -> Array:
    """`xᵀ @ grad`, in whichever way costs less."""
    return _gated_product(x, grad) if pays(x, grad) else cross_product(x, grad)


def pays(x: Array, grad: Array) -> bool:
    """Whether so few of the gradient's entries are not zero, going by some of its rows."""
    widths = x.shape[1], grad.shape[1]
    if not (AVX2 and x.shape[0] >= _TALL and widths[0] >= _NARROWEST and max(widths) <= _WIDEST):
        return False
    some = grad[:: len(grad) // 32]
    return int(np.count_nonzero(some != 0)) < _DENSEST * some.size


def _gated_product(x: Array, grad: Array) -> Array:
    """`xᵀ @ grad`. Fixed pieces, added in order, make it the same for any thread count.

    A NaN or infinity in `grad` spreads as usual. One in `x` spreads only where `grad` is not zero.
    """
    outs = empty((min(32, len(x) // 2048 * 2), grad.shape[1], x.shape[1]), x.dtype)
    _skipping_zeros((lanes_for(x.shape[1], x.itemsize),), x, grad, outs, work=16 * x.size)
    return np.ascontiguousarray(add_pieces(outs).T)


@Kernel
def _skipping_zeros(lanes: int) -> Callable[..., None]:
    def run(part: int, parts: int, x: Array, grad: Array, outs: Array) -> None:
        first, last = share(len(outs), part, parts)
        marks = np.empty(grad.shape[1], np.uint64)
        for piece in range(first, last):
            out = outs[piece]
            start, stop = share(len(x), piece, len(outs))
            for block in range(start, stop, _BLOCK):
                marks[:] = 0
                for i in range(block, min(block + _BLOCK, stop)):
                    bit = np.uint64(1) << np.uint64(i - block)
                    for c in range(len(marks)):
                        marks[c] |= bit if at(grad, (i, c)) != 0 else np.uint64(0)
                for column in range(0, x.shape[1], lanes):
                    for c in range(len(marks)):
                        prefetch(lanes, grad if c & 1 else x, block + _BLOCK + (c >> 1), column)
                        total = full(lanes, x, 0) if block == start else load(lanes, out, c, column)
                        left = marks[c]
                        while left:
                            row = block + np.int64(trailing_zeros(left))
                            total += at(grad, (row, c)) * load(lanes, x, row, column)
                            left &= left - np.uint64(1)
                        store(total, out, c, column)

    return run
