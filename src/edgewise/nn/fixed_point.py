"""The fixed point of a contraction, with Almeida-Pineda gradients, which need none of the iterations."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, log
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.errors import EdgewiseError
from edgewise.sparse.eager import eager
from edgewise.sparse.gradients import needs_gradient
from edgewise.sparse.pointwise import blend

_STEPS_PER_CHECK = 4


class ConvergenceError(EdgewiseError, ArithmeticError):
    """An iteration that did not reach its tolerance."""


@dataclass(frozen=True)
class Solver:
    """Iterates until the distance that can remain is within `tolerance` of the largest entry."""

    contraction: float
    tolerance: float
    max_steps: int | None = None

    @eager
    def __call__(self, F: Callable[..., Tensor], start: Tensor, *inputs: Tensor) -> Tensor:
        """The `h` for which `h = F(h, *inputs)`."""
        with torch.no_grad():
            h = self.iterate(lambda h: F(h, *inputs), start).detach()
        out = F(h, *inputs)
        if not needs_gradient(out):
            return out
        constants = [each.detach() for each in inputs]
        return _AlmeidaPineda.apply(out, h, lambda h: F(h, *constants), self)

    def iterate(self, step: Callable[[Tensor], Tensor], h: Tensor) -> Tensor:
        κ = max(self.contraction, 0.01)
        limit = self.max_steps or _STEPS_PER_CHECK + ceil(log(1e-9 * self.tolerance * (1 - κ)) / log(κ))
        for count in range(1, limit + 1):
            h, before = step(h), h
            if count % _STEPS_PER_CHECK and count < limit:
                continue
            if _largest(blend(1, h, -1, before)) * κ / (1 - κ) <= self.tolerance * (size := _largest(h)):
                return h
            if not size < torch.inf:
                raise ConvergenceError(
                    "The recurrent state is not finite. Check the features, or lower the lr."
                )
        raise ConvergenceError(
            f"The recurrent state did not settle within {self.tolerance:g} in {limit:,} steps. "
            "Lower the contraction, or raise the tolerance or max_steps."
        )


class _AlmeidaPineda(Function):
    """Turns the gradient `g` of one step at the fixed point into the `z` of `z = (∂F/∂h)ᵀ z + g`."""

    @staticmethod
    def forward(ctx: Any, out: Tensor, h: Tensor, F: Callable[[Tensor], Tensor], solver: Solver) -> Tensor:
        ctx.F, ctx.solver = F, solver
        ctx.save_for_backward(h)
        return out.view_as(out)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise EdgewiseError("The recurrent layer has first derivatives only.")

        def step(z: Tensor) -> Tensor:
            return blend(1, torch.autograd.grad(out, h, z, retain_graph=True)[0], 1, grad)

        with torch.autocast(grad.device.type, enabled=False):
            with torch.enable_grad():
                out = ctx.F(h := ctx.saved_tensors[0].detach().requires_grad_())
            return ctx.solver.iterate(step, grad), None, None, None


def _largest(x: Tensor) -> float:
    low, high = x.aminmax() if x.numel() else x.new_zeros(2)
    return float(high.maximum(-low))
