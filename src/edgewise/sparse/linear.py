"""The linear map of a layer, for dense or sparse rows."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.errors import InputError
from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager
from edgewise.sparse.features import as_matrix
from edgewise.sparse.gradients import (
    FEW,
    FULL_PRECISION,
    gradient_of_onto,
    needs_gradient,
    spmm,
    spmm_transposed,
)
from edgewise.sparse.pattern import Matrix
from edgewise.wording import count

_TALL = 256  # rows, below which calling torch costs less


@eager
def linear(x: Tensor, weight: Tensor, onto: Tensor | None = None) -> Tensor:
    """`onto + x @ weight`, where `onto` is a bias or has the result's shape."""
    check_width(x, weight.shape[0])
    if x.layout != torch.strided:
        return _sparse(as_matrix(x), weight, onto)
    if torch.is_autocast_enabled("cpu" if x.is_cpu else x.device.type):
        return x @ weight if onto is None else torch.addmm(onto, x, weight)
    if x.dtype != weight.dtype:
        raise InputError(f"The features are {x.dtype} and the layer is {weight.dtype}. Cast one with .to().")
    shapes = (weight.shape[1:], (x.shape[0], weight.shape[1]))
    fits = onto is None or (onto.dtype == x.dtype and onto.shape in shapes)
    if x.shape[0] >= _TALL and fits and x.dtype in FULL_PRECISION and weight.numel() and backend(x).FUSED:
        if needs_gradient(x, weight, onto):
            return _Product.apply(x, weight, onto, None)
        return backend(x).product(x, weight, onto)
    return x @ weight if onto is None else torch.addmm(onto, x, weight)


@eager
def summed_linear(A: Matrix, x: Tensor, weight: Tensor, onto: Tensor | None) -> Tensor:
    """`onto + A @ (x @ weight)`, for an `x` of the right width: on a small graph, one step of autograd."""
    pattern, (n, _), (_, width), dtype = A.pattern, x.shape, weight.shape, weight.dtype
    fits = onto is None or (onto.dtype == dtype and onto.shape in ((width,), (pattern.n_dst, width)))
    fits = fits and n == pattern.n_src and x.dtype == dtype and x.device == pattern.device == weight.device
    usual = dtype in FULL_PRECISION and A.memo is not None and pattern.n_edges and weight.numel()
    if fits and usual and n >= _TALL and n * width <= FEW and backend(x).FUSED and needs_gradient(weight):
        if x.layout != torch.strided:
            if not x.requires_grad and (X := as_matrix(x)).pattern.n_edges:
                return _SparseProduct.apply(X, weight, onto, A.cast(dtype))
        elif not torch.is_autocast_enabled("cpu"):
            return _Product.apply(x, weight, onto, A.cast(dtype))
    return spmm(A, linear(x, weight), onto)


def check_width(x: Tensor, width: int) -> None:
    if not isinstance(x, Tensor) or x.ndim != 2:
        raise InputError("Features must be a tensor with a row for each node and a column for each feature.")
    if x.shape[1] != width:
        raise InputError(f"The layer expected {count(width, 'feature')}, got {x.shape[1]:,}.")


def _sparse(X: Matrix, weight: Tensor, onto: Tensor | None) -> Tensor:
    values: Any = X.values
    plain = values.dtype == weight.dtype and weight.dtype in FULL_PRECISION and not values.requires_grad
    if plain and needs_gradient(weight) and X.pattern.n_edges and weight.numel() and backend(weight).FUSED:
        return _SparseProduct.apply(X, weight, onto, None)
    return spmm(X, weight, onto)


class _Product(Function):
    """`onto + x @ weight`, or with the sums `A`, `onto + A @ (x @ weight)`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, onto: Tensor | None, A: Matrix | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.A, ctx.onto_shape, kernels = A, None if onto is None else onto.shape, backend(x)
        if A is None:
            return kernels.product(x, weight, onto)
        return kernels.spmm(A.pattern, A.values, kernels.product(x, weight, None), onto)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (for_x, for_weight, for_onto, _) = ctx.saved_tensors, ctx.needs_input_grad
        grad, grad_onto = _before_sums(ctx, grad, for_onto)
        again, grad_x, grad_weight = torch.is_grad_enabled(), None, None
        if for_weight:
            grad_weight = x.T @ grad if again else backend(x).weight_gradient(x, grad)
        if for_x:
            grad_x = linear(grad, weight.T) if again else backend(x).product(grad, weight.T, None)
        return grad_x, grad_weight, grad_onto, None


class _SparseProduct(Function):
    """Sparse features change with each dropout mask, so their gradient scatters and never transposes."""

    @staticmethod
    def forward(ctx: Any, X: Matrix, weight: Tensor, onto: Tensor | None, A: Matrix | None) -> Tensor:
        ctx.X, ctx.A, ctx.onto_shape, kernels = X, A, None if onto is None else onto.shape, backend(weight)
        ctx.save_for_backward(X.values)
        if A is None:
            return spmm(X, weight, onto)
        return kernels.spmm(
            A.pattern, A.values, kernels.spmm(X.pattern, X.values, weight.contiguous(), None), onto
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        X, (grad, grad_onto) = ctx.X, _before_sums(ctx, grad, ctx.needs_input_grad[2])
        if torch.is_grad_enabled():
            grad_weight = spmm(X.transposed(), grad)
        else:
            grad_weight = backend(grad).scatter(X.pattern, *ctx.saved_tensors, grad)
        return None, grad_weight, grad_onto, None


def _before_sums(ctx: Any, grad: Tensor, for_onto: bool) -> tuple[Tensor, Tensor | None]:
    """The gradients of `x @ weight` and of `onto`."""
    grad = grad.contiguous()
    grad_onto = gradient_of_onto(grad, ctx.onto_shape) if for_onto else None
    return grad if ctx.A is None else spmm_transposed(ctx.A, grad), grad_onto
