"""Softmax over the edges into each destination, fused with an additive score where a back end can."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import leaky_relu

from edgewise.errors import InputError
from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager
from edgewise.sparse.gradients import check_operand, maximum, narrowed, needs_gradient, spmm, widened
from edgewise.sparse.pattern import Matrix, Pattern


@eager
def softmax(A: Pattern, scores: Tensor) -> Tensor:
    """Scores per edge, normalised over each destination. A row of minus infinities gives zeros."""
    check_operand(A, scores, A.n_edges, "edge")
    wide = widened(scores)
    if backend(scores).FUSED and scores.numel():
        flat = wide.reshape(A.n_edges, -1).contiguous()
        return narrowed(_Softmax.apply(A, flat, None, None, 1.0).view(scores.shape), scores)
    into, back = A.edges_to_dst(), Matrix(A.dst_to_edges())
    limits = torch.finfo(wide.dtype)
    wide = wide.clamp(max=limits.max)
    top = maximum(into, wide.detach()).clamp(min=limits.min)
    powers = (wide - spmm(back, top)).exp()
    total = spmm(Matrix(into), powers)
    return narrowed(powers / spmm(back, total.where(total > 0, 1)), scores)


@eager
def additive_softmax(A: Pattern, a: Tensor, b: Tensor, slope: float, bias: Tensor | None) -> Tensor:
    """The softmax of `LeakyReLU(a[j] + b[i]) + bias[e]`, where `a` and `b` have a column per head."""
    check_operand(A, a, A.n_src, "source node")
    check_operand(A, b, A.n_dst, "destination node")
    if a.ndim != 2 or a.shape[1:] != b.shape[1:]:
        raise InputError(f"Scores need a column per head at both ends, not {a.shape} and {b.shape}.")
    left = widened(a).contiguous()
    right = b.to(left.dtype).contiguous()
    if bias is not None:
        bias = bias.to(left.dtype)[:, None].expand(-1, a.shape[1]).contiguous()
    if backend(a).FUSED and A.n_edges and a.shape[1] and not needs_gradient(bias):
        return narrowed(_Softmax.apply(A, bias, left, right, float(slope)), a)
    scores = leaky_relu(_ends_added(A, left, right), slope)
    return narrowed(softmax(A, scores if bias is None else scores + bias), a)


def _ends_added(A: Pattern, a: Tensor, b: Tensor) -> Tensor:
    return spmm(Matrix(A.src_to_edges()), a, spmm(Matrix(A.dst_to_edges()), b))


class _Softmax(Function):
    @staticmethod
    def forward(ctx: Any, A: Pattern, scores: Any, a: Any, b: Any, slope: float) -> Tensor:
        weights = backend(A.src).softmax(A, scores, a, b, slope)
        if ctx.needs_input_grad[2]:
            A.edges_to_src()
        ctx.A, ctx.slope = A, slope
        ctx.save_for_backward(weights, a, b)
        return weights

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        A, (weights, a, b) = ctx.A, ctx.saved_tensors
        if torch.is_grad_enabled():  # a higher derivative is wanted, so use what autograd can follow
            into = Matrix(A.edges_to_dst())
            per_edge = weights * (grad - spmm(Matrix(A.dst_to_edges()), spmm(into, weights * grad)))
            if a is not None:
                per_edge = per_edge.where(_ends_added(A, a, b) > 0, per_edge * ctx.slope)
            per_row = spmm(into, per_edge)
        else:
            per_edge, per_row = backend(grad).softmax_gradient(A, weights, grad, a, b, ctx.slope)
        if a is None:
            return None, per_edge, None, None, None
        return None, None, spmm(Matrix(A.edges_to_src()), per_edge), per_row, None
