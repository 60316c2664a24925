"""The three sparse kernels with their shapes, empty cases and gradients, once for every back end.

Each gradient is written in terms of the kernels themselves, so derivatives of any order follow.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.errors import InputError
from edgewise.sparse.checks import check_rows, head_width
from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager
from edgewise.sparse.pattern import Matrix, Pattern

FULL_PRECISION = (torch.float32, torch.float64)


def widened(x: Tensor) -> Tensor:
    """`x` in a type that sums accurately: float32 unless it is float64."""
    return x if x.dtype in FULL_PRECISION else x.float()


def narrowed(out: Tensor, like: Tensor) -> Tensor:
    """A result back in its input's half precision."""
    return out if out.dtype == like.dtype or not like.is_floating_point() else out.to(like.dtype)


def needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)


def check_operand(A: Pattern, x: Tensor, n: int, each: str) -> None:
    if not isinstance(x, Tensor):
        raise InputError(f"The input must be a torch tensor, not {type(x).__name__}.")
    check_rows("The input", x, n, each)
    if x.device != A.device:
        raise InputError(f"The edges are on {A.device} and the input is on {x.device}. Use edges.to(device).")
    if x.layout != torch.strided or x.is_complex():
        raise InputError("The input must be a dense tensor of real numbers.")


@eager
def spmm(A: Matrix, x: Tensor, onto: Tensor | None = None) -> Tensor:
    """`out[i] = onto[i] + Σ w[e] x[j]`. With a column of `w` per head, a row of `x` splits among them.

    `onto` has the result's shape, or that of one of its rows.
    """
    pattern = A.pattern
    check_operand(pattern, x, pattern.n_src, "source node")
    wide = widened(x)
    A = A.cast(wide.dtype)
    width = prod(x.shape[1:])
    if A.values is not None and A.values.ndim == 2:
        head_width(width, A.values.shape[1])
    if onto is not None:
        if onto.shape not in (x.shape[1:], (pattern.n_dst, *x.shape[1:])):
            raise InputError(f"Cannot add sums of shape {(pattern.n_dst, *x.shape[1:])} onto {onto.shape}.")
        onto = onto if onto.dtype == wide.dtype else onto.to(wide.dtype)
    if x.ndim != 2:
        wide = wide.reshape(pattern.n_src, width)
        onto = None if onto is None else onto.reshape(*onto.shape[: onto.ndim - x.ndim + 1], width)
    if needs_gradient(A.values, wide, onto):
        out = _Spmm.apply(A, A.values, wide, onto)
    else:
        out = _spmm(A, wide, onto)
    return narrowed(out if x.ndim == 2 else out.reshape(pattern.n_dst, *x.shape[1:]), x)


@eager
def sddmm(A: Pattern, a: Tensor, b: Tensor, heads: int = 1) -> Tensor:
    """`out[e, h] = ⟨a[j, h], b[i, h]⟩`, for matrices whose rows split among the heads."""
    check_operand(A, a, A.n_src, "source node")
    check_operand(A, b, A.n_dst, "destination node")
    if a.shape[1:] != b.shape[1:]:
        raise InputError(f"Cannot take dot products of rows of shape {a.shape[1:]} and {b.shape[1:]}.")
    head_width(a.shape[1], heads)
    dtype = torch.promote_types(widened(a).dtype, widened(b).dtype)
    out = _Sddmm.apply(A, a.to(dtype), b.to(dtype), heads)
    return narrowed(out, a) if a.dtype == b.dtype else out


@eager
def maximum(A: Pattern, x: Tensor) -> Tensor:
    """The largest source value per row and feature. One source wins a tie and takes the whole gradient."""
    check_operand(A, x, A.n_src, "source node")
    if not A.n_edges or not x.numel():
        return spmm(Matrix(A), x)
    flat = x.reshape(A.n_src, -1)
    exact = widened(flat) if x.is_floating_point() else flat.double()
    winners = backend(x).argmax(A, exact.detach().contiguous())
    out = (exact if x.is_floating_point() else flat).gather(0, winners)
    return narrowed(out.where(A.counts()[:, None] > 0, 0).view(A.n_dst, *x.shape[1:]), x)


def through(composed: Callable[..., Tensor], inputs: Sequence[Tensor | None], grad: Tensor) -> list[Any]:
    """A fused kernel's gradients by way of its composition, so that autograd can differentiate them again."""
    # An alias for each keeps their gradients apart when one input was computed from another.
    aliases = [None if t is None else t.view_as(t) for t in inputs]
    wanted = [t for t in aliases if t is not None and t.requires_grad]
    found = iter(torch.autograd.grad(composed(*aliases), wanted, grad, create_graph=True) if wanted else ())
    return [next(found) if t is not None and t.requires_grad else None for t in aliases]


def _gradient_of_onto(grad: Tensor, shape: torch.Size) -> Tensor:
    """The gradient of what a product was added onto: a matrix, or one row that served them all."""
    if len(shape) == 2:
        return grad
    kernels = backend(grad)
    if not kernels.FUSED or torch.is_grad_enabled() or len(grad) < 1024 or not grad.numel():
        return grad.sum(0)
    return kernels.column_sums(grad)


def _spmm(A: Matrix, x: Tensor, onto: Tensor | None) -> Tensor:
    if not A.pattern.n_edges or not x.shape[1]:
        out = x.new_zeros(A.pattern.n_dst, x.shape[1])
        return out if onto is None else out.add_(onto)
    kernels = backend(x)
    return (
        kernels.times(A, x, onto)
        if kernels.FUSED
        else kernels.spmm(A.pattern, A.values, x.contiguous(), onto)
    )


def _transposed_spmm(A: Matrix, x: Tensor) -> Tensor:
    """`Aᵀ x`. Values that change at each step are read where they are, through the transpose's order."""
    w = A.values
    if torch.is_grad_enabled() or not (backend(x).FUSED and x.numel() and A.pattern.n_edges):
        return spmm(A.transposed(), x)
    if w is None or (A.memo is not None and w.ndim == 1):
        return _spmm(A.transposed(), x, None)
    pattern, order = A.pattern.transposed()
    return backend(x).spmm(pattern, w, x, None, order)


class _Spmm(Function):
    @staticmethod
    def forward(ctx: Any, A: Matrix, w: Tensor | None, x: Tensor, onto: Tensor | None) -> Tensor:
        _, for_w, for_x, for_onto = ctx.needs_input_grad
        if for_x:
            A.pattern.transposed()
        ctx.A, ctx.onto_shape = A, onto.shape if for_onto and onto is not None else None
        ctx.save_for_backward(x if for_w else None, w)  # so that torch notices a later change of `w`
        return _spmm(A, x, onto)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        _, for_w, for_x, for_onto = ctx.needs_input_grad
        A, (x, _), grad_w = ctx.A, ctx.saved_tensors, None
        if for_w:
            heads = prod(A.values.shape[1:])
            grad_w = sddmm(A.pattern, x, grad, heads).view(A.values.shape)
        grad_x = _transposed_spmm(A, grad) if for_x else None
        return None, grad_w, grad_x, _gradient_of_onto(grad, ctx.onto_shape) if for_onto else None


class _Sddmm(Function):
    @staticmethod
    def forward(ctx: Any, A: Pattern, a: Tensor, b: Tensor, heads: int) -> Tensor:
        if ctx.needs_input_grad[1]:
            A.transposed()
        ctx.A = A
        ctx.save_for_backward(a, b)
        if not A.n_edges or not a.shape[1]:
            return a.new_zeros(A.n_edges, heads)
        return backend(a).sddmm(A, a.contiguous(), b.contiguous(), heads)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (a, b), (_, for_a, for_b, _) = ctx.saved_tensors, ctx.needs_input_grad
        A = Matrix(ctx.A, grad)
        return None, _transposed_spmm(A, b) if for_a else None, spmm(A, a) if for_b else None, None
