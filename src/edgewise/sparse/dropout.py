"""Dropout, alone or fused with ReLU, for dense or sparse rows."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.errors import InputError
from edgewise.sparse.dispatch import backend
from edgewise.sparse.features import as_matrix, with_values
from edgewise.sparse.gradients import FULL_PRECISION, needs_gradient


def dropout(x: Tensor, p: float, training: bool = True, *, relu: bool = False) -> Tensor:
    """Zero a random share `p` of `x` and scale the rest up, after a ReLU if asked.

    The mask follows `torch.manual_seed`. Of a sparse `x`, only the stored values are touched.
    """
    if not 0 <= p < 1:
        raise InputError(f"Dropout must be at least 0 and below 1, not {p}.")
    p = p if training else 0.0
    if not p and not relu:
        return x
    if x.layout != torch.strided:
        X: Any = as_matrix(x)
        return with_values(x, X.pattern, dropout(X.values, p, relu=relu))
    if not backend(x).FUSED or x.dtype not in FULL_PRECISION or not x.numel():
        return torch.nn.functional.dropout(x.relu() if relu else x, p)
    seed = int(torch.randint(2**62, (), device="cpu")) if p else 0
    return _Dropout.apply(x, relu, p, seed) if needs_gradient(x) else backend(x).drop(x, relu, p, seed)


class _Dropout(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, relu: bool, p: float, seed: int) -> Tensor:
        out = backend(x).drop(x, relu, p, seed)
        ctx.p, ctx.seed = p, seed
        ctx.save_for_backward(out if relu else None)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (out,), scale = ctx.saved_tensors, 1 / (1 - ctx.p)
        if out is None:
            grad = _Dropout.apply(grad, False, ctx.p, ctx.seed)
        elif torch.is_grad_enabled():
            grad = (grad * scale).where(out != 0, 0)
        else:
            grad = backend(grad).gate(grad, out, scale)
        return grad, None, None, None
