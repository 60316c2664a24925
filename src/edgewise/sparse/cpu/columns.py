"""The two passes of batch normalisation, and of its gradient: a sum down each column, then a rescaling."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.memory import lanes_for, load, store
from edgewise.sparse.cpu.tensors import Array
from edgewise.sparse.cpu.vectors import full
from edgewise.sparse.jit import Kernel, share

_ROWS = 256  # that add up together. Fixed pieces make a sum the same for any thread count.


@Kernel
def _moments(lanes: int) -> Callable[..., None]:
    def run(part: int, parts: int, x: Array, center: Array, y: Any, firsts: Array, seconds: Array) -> None:
        first, last = share(len(firsts), part, parts)
        for piece in range(first, last):
            for column in range(0, x.shape[1], lanes):
                total, products = full(lanes, x, 0), full(lanes, x, 0)
                for i in range(piece * _ROWS, min((piece + 1) * _ROWS, len(x))):
                    offset = other = load(lanes, x, i, column) - load(lanes, center, 0, column)
                    if y is not None:
                        other = load(lanes, y, i, column)
                    total += other
                    products += other * offset
                store(total, firsts, piece, column)
                store(products, seconds, piece, column)

    return run


def moments(x: Array, center: Array, y: Array | None) -> Array:
    """The column sums of `y` and of `y (x − center)`, as two rows. `y` is by default `x − center`."""
    out = empty((2, -(-len(x) // _ROWS), x.shape[1]), x.dtype)
    _moments((lanes_for(x.shape[1], x.itemsize),), x, center[None], y, *out, work=2 * x.size)
    return out.sum(1, np.float64).astype(x.dtype)


@Kernel
def _rescale(lanes: int) -> Callable[..., None]:
    def run(part: int, parts: int, x: Array, y: Any, terms: Array, out: Array) -> None:
        first, last = share(len(x), part, parts)
        for i in range(first, last):
            for column in range(0, x.shape[1], lanes):
                offset = load(lanes, x, i, column) - load(lanes, terms, 0, column)
                row = offset * load(lanes, terms, 1, column) + load(lanes, terms, 2, column)
                if y is not None:
                    row += load(lanes, y, i, column) * load(lanes, terms, 3, column)
                store(row, out, i, column)

    return run


def rescale(x: Array, y: Array | None, *terms: Array) -> Array:
    """`(x − center) a + b + y c`, for the `terms` center, a, b and, with `y`, c: each a value per column."""
    out = empty(x.shape, x.dtype)
    _rescale((lanes_for(x.shape[1], x.itemsize),), x, y, np.stack(terms), out, work=2 * x.size)
    return out
