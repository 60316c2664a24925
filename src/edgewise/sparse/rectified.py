"""Scores and sums of a rectified row per edge, `z[e] = a[j] + b[i] + f[e] W`, which is never stored.

Learned edge features or weights, and second derivatives, go through the same thing composed of the
plain kernels, which does hold a row per edge.
"""

from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import leaky_relu

from edgewise.errors import InputError
from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager
from edgewise.sparse.gradients import check_operand, narrowed, needs_gradient, spmm, through, widened
from edgewise.sparse.pattern import Matrix, Pattern


class Terms(NamedTuple):
    a: Tensor
    b: Tensor | None
    f: Tensor | None
    W: Tensor | None


@eager
def rectified_scores(A: Pattern, z: Terms, v: Tensor, slope: float) -> Tensor:
    """`out[e, h] = ⟨v[h], LeakyReLU(z[e, h])⟩`, where a row of `z` splits among the rows of `v`."""
    wide = _checked(A, z)
    if v.ndim != 2 or v.numel() != z.a.shape[1] or z.b is None:
        raise InputError(f"Scores need both ends, and a vector of heads × width with {z.a.shape[1]} in all.")
    v = v.to(wide.a.dtype).contiguous()
    fused = A.n_edges and v.numel() and not needs_gradient(z.f)
    scores: Any = _Scores.apply if fused else _scores
    return narrowed(scores(A, float(slope), *wide, v), z.a)


@eager
def rectified_sum(A: Matrix, z: Terms, onto: Tensor) -> Tensor:
    """`out[i] = onto[i] + Σ w[e] ReLU(z[e])`, for a `z` without `b`."""
    wide = _checked(A.pattern, z._replace(b=onto))
    A = A.cast(wide.a.dtype)
    fused = A.pattern.n_edges and onto.numel() and not needs_gradient(z.f, A.values)
    return narrowed((_Sum.apply if fused else _sum)(A, *wide), z.a)


def _checked(A: Pattern, z: Terms) -> Any:
    """The terms as kernels take them: contiguous, and of one type."""
    check_operand(A, z.a, A.n_src, "source node")
    if z.b is not None:
        check_operand(A, z.b, A.n_dst, "destination node")
    if z.a.ndim != 2 or any(term is not None and term.shape[1:] != z.a.shape[1:] for term in (z.b, z.W)):
        raise InputError("Both ends, and the map of the edge features, must be matrices of one width.")
    dtype = widened(z.a).dtype
    return Terms._make(None if term is None else term.to(dtype).contiguous() for term in z)


def _rows(A: Pattern, a: Tensor, b: Tensor | None, f: Tensor | None, W: Any) -> Tensor:
    z = spmm(Matrix(A.src_to_edges()), a, None if f is None else f @ W)
    return z if b is None else spmm(Matrix(A.dst_to_edges()), b, z)


def _scores(A: Pattern, slope: float, a: Tensor, b: Tensor, f: Any, W: Any, v: Tensor) -> Tensor:
    return (leaky_relu(_rows(A, a, b, f, W), slope).view(A.n_edges, *v.shape) * v).sum(2)


def _sum(A: Matrix, a: Tensor, onto: Tensor, f: Any, W: Any) -> Tensor:
    return spmm(Matrix(A.pattern.edges_to_dst(), A.values), _rows(A.pattern, a, None, f, W).relu(), onto)


class _Scores(Function):
    @staticmethod
    def forward(
        ctx: Any, A: Pattern, slope: float, a: Tensor, b: Tensor, f: Any, W: Any, v: Tensor
    ) -> Tensor:
        if any(ctx.needs_input_grad):
            A.transposed()
        ctx.A, ctx.slope = A, slope
        ctx.save_for_backward(a, b, f, W, v)
        return backend(a).rectified_scores(A, Terms(a, b, f, W), v, slope)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        *z, v = inputs = ctx.saved_tensors
        if torch.is_grad_enabled():
            return None, None, *through(partial(_scores, ctx.A, ctx.slope), inputs, grad)
        a, b, W, v = backend(grad).rectified_gradient(ctx.A, Terms(*z), grad, v, None, ctx.slope)
        return None, None, a, b, None, W, v


class _Sum(Function):
    @staticmethod
    def forward(ctx: Any, A: Matrix, a: Tensor, onto: Tensor, f: Any, W: Any) -> Tensor:
        if any(ctx.needs_input_grad):
            A.pattern.transposed()
        ctx.A = A
        ctx.save_for_backward(a, f, W)
        return backend(a).rectified_sum(A.pattern, Terms(a, None, f, W), A.values, onto)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        A, (a, f, W) = ctx.A, ctx.saved_tensors
        if torch.is_grad_enabled():
            a, _, _, W = through(partial(_sum, A), (a, torch.zeros_like(grad), f, W), grad)
        else:
            z = Terms(a, None, f, W)
            a, _, W, _ = backend(grad).rectified_gradient(
                A.pattern, z, A.values, None, grad.contiguous(), 0.0
            )
        return None, a, grad, None, W
