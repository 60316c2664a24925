"""Arithmetic on whole matrices, in one pass and onto recycled memory where that pays."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager
from edgewise.sparse.gradients import FULL_PRECISION, through

_LARGE = 1 << 16  # entries, below which calling torch costs less


def worth_fusing(x: Tensor, *others: Tensor) -> bool:
    alike = all(other.dtype == x.dtype and other.device == x.device for other in others)
    return x.numel() >= _LARGE and x.dtype in FULL_PRECISION and alike and backend(x).FUSED


@eager
def blend(a: float, x: Tensor, b: float = 0.0, y: Tensor | None = None) -> Tensor:
    """`a x + b y`."""
    if y is None or not b:
        return x if a == 1 else _Blend.apply(a, x, 0, None) if worth_fusing(x) else a * x
    if x.shape == y.shape and worth_fusing(x, y):
        return _Blend.apply(a, x, b, y)
    return torch.add(x if a == 1 else a * x, y, alpha=b)


@eager
def concatenate(parts: Sequence[Tensor], dim: int) -> Tensor:
    """`torch.cat`, for matrices."""
    return _Concatenate.apply(dim, *parts) if worth_fusing(*parts) else torch.cat(list(parts), dim)


@eager
def standardize(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> tuple[Tensor, Tensor, Tensor]:
    """Batch normalisation of a matrix that is `worth_fusing`, with its columns' means and variances."""
    return _Standardize.apply(x.contiguous(), weight, bias, eps)


class _Blend(Function):
    @staticmethod
    def forward(ctx: Any, a: float, x: Tensor, b: float, y: Tensor | None) -> Tensor:
        ctx.a, ctx.b = a, b
        return backend(x).blend(float(a), x, float(b), y)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        _, for_x, _, for_y = ctx.needs_input_grad
        return None, blend(ctx.a, grad) if for_x else None, None, blend(ctx.b, grad) if for_y else None


class _Concatenate(Function):
    @staticmethod
    def forward(ctx: Any, dim: int, *parts: Tensor) -> Tensor:
        ctx.dim, ctx.sizes = dim, [part.shape[dim] for part in parts]
        shape = list(parts[0].shape)
        shape[dim] = sum(ctx.sizes)
        return torch.cat(parts, dim, out=backend(parts[0]).empty(tuple(shape), parts[0].dtype))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, *grad.split(ctx.sizes, ctx.dim)


class _Standardize(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> tuple[Tensor, ...]:
        # Moments about a rough mean take one pass, and lose no digits when the mean dwarfs the spread.
        rough = x[:: max(len(x) // 64, 1)].mean(0)
        offset, square = backend(x).moments(x, rough, None) / len(x)
        mean, variance = rough + offset, (square - offset * offset).clamp(min=0)
        ctx.eps, ctx.mean, ctx.precision = eps, mean.clone(), (variance + eps).rsqrt()
        ctx.save_for_backward(x, weight, bias)
        ctx.mark_non_differentiable(mean, variance)
        return backend(x).rescale(x, None, mean, weight * ctx.precision, bias), mean, variance

    @staticmethod
    def backward(ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, _bias = inputs = ctx.saved_tensors
        if torch.is_grad_enabled():

            def plain(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
                return torch.nn.functional.batch_norm(x, None, None, weight, bias, True, eps=ctx.eps)

            return *through(plain, inputs, grad), None
        grad, scale = grad.contiguous(), weight * ctx.precision
        total, product = backend(x).moments(x, ctx.mean, grad)
        for_weight, share = product * ctx.precision, scale / -len(x)
        for_x = backend(x).rescale(
            x, grad, ctx.mean, share * for_weight * ctx.precision, share * total, scale
        )
        return for_x, for_weight, total, None
