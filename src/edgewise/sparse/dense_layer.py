"""A linear map with its ReLU and dropout on the CPU: one kernel forward, and one for all the gradients.

On a few thousand rows, starting a kernel costs as much as running it, and a block of rows that was just
written is still in cache for the next step.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.sparse.cpu.dense import BLOCK, REGISTERS, SMALL, TILE, tile
from edgewise.sparse.cpu.memory import AVX2, lanes_for, load, store
from edgewise.sparse.cpu.pointwise import LANES, noise
from edgewise.sparse.cpu.sparse import add_pieces, as_rows
from edgewise.sparse.cpu.tensors import Array, array, empty, tensor
from edgewise.sparse.cpu.vectors import count_up, where
from edgewise.sparse.jit import Kernel, share


def suits(weight: Tensor) -> bool:
    return AVX2 and 0 < weight.numel() <= SMALL


class DenseLayer(Function):
    """`x @ weight` plus `bias`, `onto` or both. Unless `p` is None, a ReLU and that much dropout follow."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Any, onto: Any, p: float | None) -> Tensor:
        added = bias if onto is None else onto if bias is None else onto + bias
        out, seed = empty((len(x), weight.shape[1]), x.dtype), int(torch.randint(2**62, ())) if p else 0
        arrays = x, weight, as_rows(array(added)), p is not None, float(p or 0), seed, out
        _forward(_lanes(weight)[1:], *arrays, work=4 * x.numel() + 4 * out.numel())
        ctx.p = p
        ctx.save_for_backward(x, weight, None if p is None else out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, out), scale, grad = ctx.saved_tensors, 1 / (1 - (ctx.p or 0)), grad.contiguous()
        _, _, for_bias, for_onto, _ = ctx.needs_input_grad
        if torch.is_grad_enabled():  # a higher derivative is wanted, so use what autograd can follow
            grad = grad if out is None else (grad * scale).where(out != 0, 0)
            added = grad.sum(0) if for_bias else None, grad if for_onto else None
            return grad @ weight.T, x.T @ grad, *added, None
        gated, for_x = grad if out is None else empty(grad.shape, x.dtype), empty(x.shape, x.dtype)
        pieces = 1 << min(5, max(0, (len(x) // 512).bit_length() - 1))
        outs = empty((pieces, len(weight) + 1, weight.shape[1]), x.dtype)
        arrays = (
            x,
            np.ascontiguousarray(weight.detach().numpy().T),
            grad,
            out is not None,
            grad if out is None else out,
            scale,
        )
        _backward(_lanes(weight), *arrays, gated, for_x, outs, work=8 * x.numel() * (pieces > 1))
        total = tensor(add_pieces(outs.numpy()))
        return for_x, total[:-1], total[-1] if for_bias else None, gated if for_onto else None, None


def _lanes(weight: Tensor) -> tuple[int, ...]:
    return tuple(lanes_for(width, weight.itemsize, REGISTERS) for width in weight.shape)


@Kernel
def _forward(lanes: int) -> Callable[..., None]:
    multiply = tile(lanes)

    def run(
        part: int, parts: int, x: Array, w: Array, onto: Array, relu: bool, p: float, seed: int, out: Array
    ) -> None:
        first, last = share(-(-len(x) // BLOCK), part, parts)
        flat, width, threshold, scale = out.reshape(1, -1), w.shape[1], np.int64(p * 2**32), 1 / (1 - p)
        for start in range(first * BLOCK, last * BLOCK, BLOCK):
            stop = min(start + BLOCK, len(x))
            for column in range(0, width, lanes):
                for i in range(start, stop, TILE):
                    multiply(x, w, onto, out, i, column, range(len(w)))
            for k in range(start * width, stop * width * relu, LANES):
                values = load(LANES, flat, 0, k)
                dropped = (noise(count_up(LANES) + k, seed) < threshold) | (values < 0)
                store(where(dropped, 0, values * scale), flat, 0, k)

    return run


@Kernel
def _backward(ins: int, lanes: int) -> Callable[..., None]:
    """Each piece has the weight's gradient and then the bias's. Fixed pieces suit any thread count."""
    to_input, to_weight = tile(ins), tile(lanes)

    def run(
        part: int,
        parts: int,
        x: Array,
        w_t: Array,
        grad: Array,
        relu: bool,
        out: Array,
        scale: float,
        gated: Array,
        for_x: Array,
        pieces: Array,
    ) -> None:
        begin, end = share(len(pieces), part, parts)
        x_t, width = x.T, x.shape[1]
        for k in range(begin, end):
            piece = pieces[k]
            piece[:] = 0
            for_w = piece[:width]
            first, last = share(-(-len(x) // BLOCK), k, len(pieces))
            for start in range(first * BLOCK, last * BLOCK, BLOCK):
                stop = min(start + BLOCK, len(x))
                for column in range(0, len(w_t), lanes):
                    total = load(lanes, piece, width, column)
                    for i in range(start, stop):
                        row = load(lanes, grad, i, column)
                        if relu:
                            row = where(load(lanes, out, i, column) == 0, 0, row * scale)
                            store(row, gated, i, column)
                        total += row
                    store(total, piece, width, column)
                    for i in range(0, width, TILE):
                        to_weight(x_t, gated, for_w, for_w, i, column, range(start, stop))
                for column in range(0, width, ins):
                    for i in range(start, stop, TILE):
                        to_input(gated, w_t, None, for_x, i, column, range(len(w_t)))

    return run
