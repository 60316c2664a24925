"""Products of a tall matrix and a small one, the shape of every layer's linear map.

General BLAS routines first repack the tall operand, and torch's runs at half speed on AMD processors.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from edgewise.sparse.cpu.buffers import empty
from edgewise.sparse.cpu.memory import AVX2, AVX512, at, lanes_for, load, prefetch, store
from edgewise.sparse.cpu.sparse import add_pieces, as_rows
from edgewise.sparse.cpu.tensors import Array, tensor
from edgewise.sparse.cpu.vectors import full
from edgewise.sparse.jit import Kernel, helper, share

REGISTERS = 4 if AVX512 else 2  # for each of a tile's six rows
TILE = 6
BLOCK = 96  # rows of the tall operand that stay in cache together
SMALL = 1 << 18  # entries of the small operand, past which BLAS's blocking wins
_STREAMED = 1 << 23  # bytes of the tall operand, past which it comes from memory


@helper
def fetch(x: Array, start: int, count: int) -> None:
    """Ask for some whole rows, so that they arrive while others are multiplied."""
    for k in range(0, count * x.shape[1], 64 // x.itemsize):
        prefetch(1, x, start, k)


def tile(lanes: int) -> Callable[..., None]:
    @helper
    def start(onto: Any, like: Array, i: int, column: int) -> Any:
        if onto is None:
            return full(lanes, like, 0)
        return load(lanes, onto, min(i, len(onto) - 1), column)

    @helper
    def multiply(a: Array, b: Array, onto: Any, out: Array, i: int, column: int, inner: range) -> None:
        """Six rows of `out = onto + a[:, inner] @ b[inner]`. Past the last row it repeats that row."""
        end = len(out) - 1
        i1, i2, i3, i4, i5 = (
            min(i + 1, end),
            min(i + 2, end),
            min(i + 3, end),
            min(i + 4, end),
            min(i + 5, end),
        )
        t0, t1, t2 = start(onto, b, i, column), start(onto, b, i1, column), start(onto, b, i2, column)
        t3, t4, t5 = start(onto, b, i3, column), start(onto, b, i4, column), start(onto, b, i5, column)
        for k in inner:
            row = load(lanes, b, k, column)
            t0 += at(a, (i, k)) * row
            t1 += at(a, (i1, k)) * row
            t2 += at(a, (i2, k)) * row
            t3 += at(a, (i3, k)) * row
            t4 += at(a, (i4, k)) * row
            t5 += at(a, (i5, k)) * row
        store(t0, out, i, column)
        store(t1, out, i1, column)
        store(t2, out, i2, column)
        store(t3, out, i3, column)
        store(t4, out, i4, column)
        store(t5, out, i5, column)

    return multiply


@Kernel
def _product(lanes: int, far: bool) -> Callable[..., None]:
    multiply = tile(lanes)

    def run(part: int, parts: int, a: Array, b: Array, onto: Any, out: Array) -> None:
        first, last = share(-(-len(a) // BLOCK), part, parts)
        for block in range(first, last):
            for column in range(0, b.shape[1], lanes):
                for i in range(block * BLOCK, min((block + 1) * BLOCK, len(a)), TILE):
                    if far and column == 0:
                        fetch(a, i + 2 * TILE, TILE)
                        fetch(out, i + 2 * TILE, TILE)
                    multiply(a, b, onto, out, i, column, range(len(b)))

    return run


@Kernel
def _cross_product(lanes: int, far: bool) -> Callable[..., None]:
    multiply = tile(lanes)

    def run(part: int, parts: int, a_t: Array, b: Array, outs: Array) -> None:
        first, last = share(len(outs), part, parts)
        a, each = a_t.T, -(-BLOCK * TILE // len(a_t))  # rows of the next block to fetch for each tile
        for piece in range(first, last):
            out = outs[piece]
            start, stop = share(len(b), piece, len(outs))
            for k in range(start, stop, BLOCK):
                for column in range(0, b.shape[1], lanes):
                    for i in range(0, len(out), TILE):
                        if far and column == 0:
                            fetch(a, k + BLOCK + i // TILE * each, each)
                            fetch(b, k + BLOCK + i // TILE * each, each)
                        multiply(a_t, b, out, out, i, column, range(k, min(k + BLOCK, stop)))

    return run


def product(a: Array, b: Array, onto: Array | None) -> Array:
    """`onto + a @ b`."""
    out = empty((len(a), b.shape[1]), a.dtype)
    if AVX2 and b.size <= SMALL:
        _product(_constants(a, b), a, np.ascontiguousarray(b), as_rows(onto), out, work=_work(a, b))
    elif onto is None:
        torch.mm(tensor(a), tensor(b), out=tensor(out))
    else:
        torch.addmm(tensor(onto), tensor(a), tensor(b), out=tensor(out))
    return out


def cross_product(a: Array, b: Array) -> Array:
    """`aᵀ @ b`. Fixed pieces, added in order, make it the same for any thread count."""
    size = a.shape[1] * b.shape[1]
    if not AVX2 or size > SMALL:
        out = empty((a.shape[1], b.shape[1]), a.dtype)
        torch.mm(tensor(a).T, tensor(b), out=tensor(out))  # with `out`, autocast keeps the type
        return out
    pieces = 1 << min(5, max(0, (a.shape[0] // 512).bit_length() - 1))
    outs = empty((pieces, a.shape[1], b.shape[1]), a.dtype)
    outs.fill(0)
    _cross_product(_constants(a, b), a.T, b, outs, work=_work(a, b) * (pieces > 1))
    return add_pieces(outs)


@Kernel
def _column_sums(lanes: int) -> Callable[..., None]:
    def run(part: int, parts: int, x: Array, out: Array) -> None:
        first, last = share(len(out), part, parts)
        for piece in range(first, last):
            start, stop = share(len(x), piece, len(out))
            for column in range(0, x.shape[1], lanes):
                total = full(lanes, x, 0)
                for i in range(start, stop):
                    total += load(lanes, x, i, column)
                store(total, out, piece, column)

    return run


def column_sums(x: Array) -> Array:
    outs = np.empty((-(-len(x) // 256), x.shape[1]), x.dtype)
    _column_sums((lanes_for(x.shape[1], x.itemsize),), x, outs, work=x.size)
    return column_sums(outs) if len(outs) > 64 else add_pieces(outs)


def _constants(a: Array, b: Array) -> tuple[int, bool]:
    return lanes_for(b.shape[1], a.itemsize, REGISTERS), a.nbytes > _STREAMED and a.shape[1] <= 512


def _work(a: Array, b: Array) -> int:
    return len(a) * max(a.shape[1], 16) * max(b.shape[1], 16) // 4
