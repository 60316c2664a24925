"""Dropout, alone or fused with ReLU or ELU, for dense or sparse rows."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn import functional

from edgewise.sparse.checks import check_share
from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager
from edgewise.sparse.features import as_matrix, with_values
from edgewise.sparse.gradients import FULL_PRECISION, needs_gradient


@eager
def dropout(x: Tensor, p: float, training: bool = True, *, relu: bool = False, elu: bool = False) -> Tensor:
    """Zero a random share `p` of `x` and scale the rest up, after a ReLU or an ELU if asked.

    The mask follows `torch.manual_seed`. Of a sparse `x`, only the stored values are touched.
    """
    check_share("Dropout", p, whole=False)
    p, activation = p if training else 0.0, "relu" if relu else "elu" if elu else None
    if not p and not activation:
        return x
    if x.layout != torch.strided:
        X: Any = as_matrix(x)
        return with_values(x, X.pattern, dropout(X.values, p, relu=relu, elu=elu))
    if not backend(x).FUSED or x.dtype not in FULL_PRECISION or not x.numel():
        return functional.dropout(getattr(functional, activation)(x) if activation else x, p)
    return (_Dropout.apply if needs_gradient(x) else backend(x).drop)(x, activation, *Mask.drawn(p))


class Mask(NamedTuple):
    """Which places a dropout zeroes: a kernel hashes each place with the seed."""

    p: float
    seed: int

    @classmethod
    def drawn(cls, p: float) -> "Mask":
        """A new one, from torch's random stream."""
        p = check_share("Dropout", p, whole=False)
        return cls(p, int(torch.randint(2**62, (), device="cpu")) if p else 0)

    @property
    def scale(self) -> float:
        return 1 / (1 - self.p)


class Rectifier(NamedTuple):
    """A ReLU and a dropout of `p`, handed to a layer so that they can join its last step."""

    p: float = 0.0


def rectified(x: Tensor, then: Rectifier | None) -> Tensor:
    return x if then is None else dropout(x, then.p, relu=True)


class _Dropout(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, activation: str | None, p: float, seed: int) -> Tensor:
        out = backend(x).drop(x, activation, p, seed)
        ctx.activation, ctx.p, ctx.seed = activation, p, seed
        ctx.save_for_backward(out if activation else None)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (out,), scale = ctx.saved_tensors, 1 / (1 - ctx.p)
        if out is None:
            grad = _Dropout.apply(grad, None, ctx.p, ctx.seed)
        elif ctx.activation == "elu" and torch.is_grad_enabled():
            grad = _Dropout.apply(grad * (out.clamp(max=0) / scale + 1), None, ctx.p, ctx.seed)
        elif ctx.activation == "elu":
            grad = backend(grad).drop(grad, None, ctx.p, ctx.seed, out)
        elif torch.is_grad_enabled():
            grad = (grad * scale).where(out != 0, 0)
        else:
            grad = backend(grad).gate(grad, out, scale)
        return grad, None, None, None
