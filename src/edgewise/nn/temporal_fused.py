"""Steps of the temporal layers that each take one kernel on the CPU, and plain operations elsewhere."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.nn.linear import Linear
from edgewise.sparse import Edges
from edgewise.sparse.dispatch import backend
from edgewise.sparse.dropout import dropout
from edgewise.sparse.eager import eager
from edgewise.sparse.gradients import needs_gradient, sddmm, spmm
from edgewise.sparse.pattern import Matrix, Pattern, remembered
from edgewise.sparse.pointwise import worth_fusing
from edgewise.sparse.rectified import Terms, rectified_sum

_FEW = 12  # inputs of a step, past which a matrix product beats the fused kernel
_ROWS = 2048  # below which a fit is over before more kernels would have compiled


@eager
def dense(linear: Any, x: Tensor, onto: Tensor | None = None, relu: bool = False, p: float = 0.0) -> Tensor:
    """`linear(x, onto=onto)`, and with `relu` then that and a dropout of `p`."""
    weight, bias = linear.weight, linear.bias
    added = [each for each in (bias, onto) if each is not None]
    if added and _fusable(x, weight, *added):
        from edgewise.sparse import dense_layer  # Numba loads only once the CPU is used

        if dense_layer.suits(weight):
            return dense_layer.DenseLayer.apply(x.contiguous(), weight, bias, onto, p if relu else None)
    return dropout(linear(x, onto=onto), p * relu, relu=relu)


class StepInput(Linear):
    """`h_t = ReLU(x_t W + c)`, where `c` has a row for each node and window, which its steps share."""

    def __init__(self, in_dim: int, out_dim: int) -> None:
        super().__init__(in_dim, out_dim, bias=False)
        self.memo: dict[Any, Any] = {}

    def embedded(self, x: Tensor, c: Tensor) -> Tensor:
        if x.shape[1] > _FEW or not _fusable(c, x):
            h = self(x).view(len(c), -1, c.shape[1]) + c[:, None]
            return dropout(h.view(len(x), -1), 0, relu=True)
        to_steps, zeros = self._to_steps(len(c), len(x) // len(c))
        return rectified_sum(to_steps, Terms(c, None, x, self.weight), zeros)

    @remembered
    def _to_steps(self, windows: int, steps: int) -> tuple[Matrix, Tensor]:
        """An edge from each window to each of its steps, along which one kernel does the whole equation."""
        rows = torch.arange(windows * steps + 1)
        # NumPy's zeros take no memory while nothing writes to them.
        zeros = torch.from_numpy(np.zeros((windows * steps, self.weight.shape[1]), np.float32))
        return Matrix(Pattern(rows, rows[:-1] // steps, windows)), zeros


@eager
def sum_beside(h: Tensor, edges: Edges) -> tuple[Tensor, Tensor]:
    """The weighted sums of the neighbours' rows, and `h` again for its other uses.

    The gradient of those uses is then what the sums' own is added onto, with no pass of its own.
    """
    w = edges.matrix.values
    if w is not None and len(edges) and needs_gradient(h) and _fusable(h, w):
        return _SumBeside.apply(edges.pattern, w, h.contiguous())
    return edges.sum(h.reshape(edges.n_src, -1)).view(h.shape), h


def _fusable(rows: Tensor, *others: Tensor) -> bool:
    return rows.is_cpu and len(rows) >= _ROWS and worth_fusing(rows, *others)


class _SumBeside(Function):
    @staticmethod
    def forward(ctx: Any, A: Pattern, w: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
        ctx.A = A
        ctx.save_for_backward(w, h)
        return backend(h).spmm(A, w, h.view(A.n_src, -1), None).view(h.shape), h

    @staticmethod
    def backward(ctx: Any, of_sums: Tensor, of_rest: Tensor) -> tuple[Tensor | None, ...]:
        A, (w, h) = ctx.A, ctx.saved_tensors
        x, of_sums, of_rest = (each.reshape(A.n_src, -1).contiguous() for each in (h, of_sums, of_rest))
        for_w = sddmm(A, x, of_sums).view(w.shape) if ctx.needs_input_grad[1] else None
        if torch.is_grad_enabled():  # a higher derivative is wanted, so use what autograd can follow
            return None, for_w, spmm(Matrix(A, w).transposed(), of_sums, of_rest).view(h.shape)
        back, order = A.transposed()
        return None, for_w, backend(h).spmm(back, w, of_sums, of_rest, order).view(h.shape)
