"""GIN's sum and perceptron, with batch normalisation and a ReLU after each map, as one step of autograd.

On a batch of small graphs, calling its seven operations one by one costs as much as their arithmetic.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import batch_norm

from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager
from edgewise.sparse.gradients import spmm, through
from edgewise.sparse.pattern import Matrix


@eager
def perceptron(sums: Matrix | None, x: Tensor, onto: Tensor | None, *maps: tuple[Any, Any]) -> Tensor:
    """`ReLU(norm(onto + ReLU(norm(sums x W + b)) W' + b'))` in training, for two pairs of map and norm.

    Its input is trusted: float32 on the CPU, square `sums`, and widths that `fuses_perceptron`.
    """
    weights = [each for linear, norm in maps for each in (linear.weight, linear.bias, norm.weight, norm.bias)]
    return _Perceptron.apply(sums, [norm for _, norm in maps], x, onto, *weights)


class _Perceptron(Function):
    @staticmethod
    def forward(
        ctx: Any, sums: Matrix | None, norms: list[Any], x: Tensor, onto: Tensor | None, *weights: Tensor
    ) -> Tensor:
        kernels = backend(x)
        ctx.sums, ctx.eps, ctx.own = sums, [norm.eps for norm in norms], onto is x and sums is not None
        ctx.save_for_backward(x, onto, *weights)
        first, second = ctx.units = kernels.Unit(*weights[:4]), kernels.Unit(*weights[4:])
        x = x.contiguous() if sums is None else kernels.spmm(sums.pattern, sums.values, x.contiguous(), None)
        rows = kernels.empty((4, x.shape[0], weights[0].shape[1]), x.dtype).numpy()
        first.forward(x.numpy(), None, norms[0], rows[0], rows[1])
        second.forward(rows[1], None if onto is None else onto.contiguous().numpy(), norms[1], *rows[2:])
        return torch.from_numpy(rows[3])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, kernels, (_, _, wants_x, wants_onto, *_) = (
            ctx.saved_tensors,
            backend(grad),
            ctx.needs_input_grad,
        )
        units, ctx.units = ctx.units, None  # a pass overwrites what a second one would need

        def composed(x: Tensor, onto: Tensor | None, *weights: Tensor) -> Tensor:
            h = x if ctx.sums is None else spmm(ctx.sums, x)
            for (w, b, γ, β), extra, eps in zip(
                (weights[:4], weights[4:]), (None, onto), ctx.eps, strict=True
            ):
                h = h @ w + (b if extra is None else b + extra)
                h = batch_norm(h, None, None, γ, β, True, eps=eps).relu()
            return h

        if torch.is_grad_enabled():
            return None, None, *through(composed, inputs, grad)
        if units is None:
            with torch.enable_grad():
                found = through(composed, inputs, grad)
            return None, None, *(each if each is None else each.detach() for each in found)
        (first, second), for_x = units, None
        if wants_x:  # a gradient takes the place of its rows, which are then in the cache, if they are ours
            for_x = (
                kernels.empty(first.x.shape, grad.dtype) if ctx.sums is None else torch.from_numpy(first.x)
            )
        second.gather(for_out := grad.contiguous().numpy())
        for_second = second.backward(for_out, second.x, first)
        for_first = first.backward(second.x, first.x[:0] if for_x is None else for_x.numpy())
        for_onto = torch.from_numpy(second.y) if wants_onto else None
        if for_x is not None and ctx.sums is not None:
            back = ctx.sums.transposed()
            for_x = kernels.spmm(back.pattern, back.values, for_x, for_onto if ctx.own else None)
        return None, None, for_x, None if ctx.own else for_onto, *for_first, *for_second
