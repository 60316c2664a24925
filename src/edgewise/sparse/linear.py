"""The linear map of a layer, for dense or sparse rows."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.errors import InputError
from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager
from edgewise.sparse.features import as_matrix
from edgewise.sparse.gradients import FULL_PRECISION, gradient_of_onto, needs_gradient, spmm
from edgewise.sparse.pattern import Matrix

_TALL = 256  # rows, below which calling torch costs less


@eager
def linear(x: Tensor, weight: Tensor, onto: Tensor | None = None) -> Tensor:
    """`onto + x @ weight`, where `onto` is a bias or has the result's shape."""
    check_width(x, weight.shape[0])
    if x.layout != torch.strided:
        return _sparse(as_matrix(x), weight, onto)
    if torch.is_autocast_enabled(x.device.type):
        return x @ weight if onto is None else torch.addmm(onto, x, weight)
    if x.dtype != weight.dtype:
        raise InputError(f"The features are {x.dtype} and the layer is {weight.dtype}. Cast one with .to().")
    shapes = (weight.shape[1:], (x.shape[0], weight.shape[1]))
    fits = onto is None or (onto.dtype == x.dtype and onto.shape in shapes)
    if x.shape[0] >= _TALL and fits and x.dtype in FULL_PRECISION and weight.numel() and backend(x).FUSED:
        if needs_gradient(x, weight, onto):
            return _Product.apply(x, weight, onto)
        return backend(x).product(x, weight, onto)
    return x @ weight if onto is None else torch.addmm(onto, x, weight)


def check_width(x: Tensor, width: int) -> None:
    if not isinstance(x, Tensor) or x.ndim != 2:
        raise InputError("Features must be a tensor with a row for each node and a column for each feature.")
    if x.shape[1] != width:
        raise InputError(f"The layer expected {width:,} features, got {x.shape[1]:,}.")


def _sparse(X: Matrix, weight: Tensor, onto: Tensor | None) -> Tensor:
    values: Any = X.values
    plain = values.dtype == weight.dtype and weight.dtype in FULL_PRECISION and not values.requires_grad
    if plain and needs_gradient(weight) and X.pattern.n_edges and weight.numel() and backend(weight).FUSED:
        return _SparseProduct.apply(X, weight, onto)
    return spmm(X, weight, onto)


def _weight_gradient(x: Tensor, grad: Tensor) -> Tensor:
    if x.is_cpu:
        from edgewise.sparse import gated  # Numba loads only once the CPU is used

        if gated.pays(x, grad):
            return gated.cross_product(x, grad)
    return backend(x).cross_product(x, grad)


class _Product(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, onto: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.onto_shape = None if onto is None else onto.shape
        return backend(x).product(x, weight, onto)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (for_x, for_weight, for_onto) = ctx.saved_tensors, ctx.needs_input_grad
        grad, grad_weight = grad.contiguous(), None
        if for_weight:
            grad_weight = x.T @ grad if torch.is_grad_enabled() else _weight_gradient(x, grad)
        grad_x = linear(grad, weight.T) if for_x else None
        return grad_x, grad_weight, gradient_of_onto(grad, ctx.onto_shape) if for_onto else None


class _SparseProduct(Function):
    """Sparse features change with each dropout mask, so their gradient scatters and never transposes."""

    @staticmethod
    def forward(ctx: Any, X: Matrix, weight: Tensor, onto: Tensor | None) -> Tensor:
        ctx.X, ctx.onto_shape = X, None if onto is None else onto.shape
        ctx.save_for_backward(X.values)
        return spmm(X, weight, onto)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        X, grad = ctx.X, grad.contiguous()
        if torch.is_grad_enabled():
            grad_weight = spmm(X.transposed(), grad)
        else:
            grad_weight = backend(grad).scatter(X.pattern, *ctx.saved_tensors, grad)
        return None, grad_weight, gradient_of_onto(grad, ctx.onto_shape) if ctx.needs_input_grad[2] else None
