"""The linear map of a layer, for dense or sparse rows, alone or with what surrounds it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise.errors import InputError
from edgewise.sparse.dispatch import backend
from edgewise.sparse.dropout import Mask, Rectifier, rectified
from edgewise.sparse.eager import eager
from edgewise.sparse.features import as_matrix
from edgewise.sparse.gradients import FULL_PRECISION, needs_gradient, spmm, through
from edgewise.sparse.pattern import Matrix
from edgewise.wording import count

_TALL = 256  # rows, below which torch's own product alone costs less
_FEW = 1 << 22  # entries, past which a joined step would save no time and hold its memory for longer


@eager
def linear(
    x: Tensor,
    W: Tensor,
    onto: Tensor | None = None,
    *,
    sums: Matrix | None = None,
    beside: tuple[Tensor, Tensor] | None = None,
    then: Rectifier | None = None,
) -> Tensor:
    """`then(onto + sums x W + y V)`, where `onto` is a bias or a row per result, and `beside` is `y, V`.

    On a small graph it is one step of autograd, since recording a step costs more than its arithmetic.
    """
    y, V = beside or (None, None)
    a = _operand(x, W)
    b = None if V is None else a if y is x else _operand(y, V)
    n, alone = x.shape[0], sums is None and V is None and then is None
    pays = n >= _TALL or isinstance(a, Matrix) if alone else n * W.shape[1] <= _FEW
    if pays and _joins(n, sums, a, W, onto, b, V):
        given = sums and sums.cast(W.dtype), then and Mask.drawn(then.p), a, W, onto, None if y is x else b, V
        if needs_gradient(x, W, onto, y, V):
            return _Affine.apply(*given)
        return backend(W).affine_map(*given)
    return _plain(a, W, onto) if alone else rectified(_apart(linear, sums, x, W, onto, y, V), then)


def check_width(x: Any, width: int) -> None:
    if not isinstance(x, Tensor) or x.ndim != 2:
        raise InputError("Features must be a tensor with a row for each node and a column for each feature.")
    if x.shape[1] != width:
        raise InputError(f"The layer expected {count(width, 'feature')}, got {x.shape[1]:,}.")


def _operand(x: Any, W: Tensor) -> Tensor | Matrix:
    check_width(x, W.shape[0])
    if x.layout != torch.strided:
        return as_matrix(x)
    if x.dtype != W.dtype and not torch.is_autocast_enabled(x.device.type):
        raise InputError(f"The features are {x.dtype} and the layer is {W.dtype}. Cast one with .to().")
    return x


def _joins(
    n: int, A: Matrix | None, x: Any, W: Tensor, onto: Tensor | None, y: Any, V: Tensor | None
) -> bool:
    """Whether the kernels, which trust their input, take these. The composition names what is wrong."""
    dtype, (_, width), rows = W.dtype, W.shape, n if A is None else A.pattern.n_dst
    if dtype not in FULL_PRECISION or not (backend(W).FUSED and W.numel() and _suits(x, n, dtype)):
        return False
    if A is not None and not (A.memo is not None and A.pattern.n_edges and A.pattern.n_src == n):
        return False
    if V is not None and not (V.dtype == dtype and V.shape[1] == width and _suits(y, rows, dtype)):
        return False
    if onto is not None and not (onto.dtype == dtype and onto.shape in ((width,), (rows, width))):
        return False
    return A is None or A.pattern.src.is_cpu


def _suits(x: Any, rows: int, dtype: torch.dtype) -> bool:
    if isinstance(x, Tensor):
        return x.is_cpu and x.shape[0] == rows > 0 and not torch.is_autocast_enabled("cpu")
    values = x.values
    usual = values.is_cpu and values.dtype == dtype and not values.requires_grad
    return usual and x.pattern.n_dst == rows and x.pattern.n_edges > 0


def _plain(x: Tensor | Matrix, W: Tensor, onto: Tensor | None) -> Tensor:
    if isinstance(x, Matrix):
        return spmm(x, W, onto)
    return x @ W if onto is None else torch.addmm(onto, x, W)


def _apart(
    product: Callable[..., Tensor], A: Matrix | None, x: Any, W: Any, onto: Any, y: Any, V: Any
) -> Tensor:
    if V is not None:
        onto = product(x if y is None else y, V, onto)
    return product(x, W, onto) if A is None else spmm(A, product(x, W, None), onto)


class _Affine(Function):
    @staticmethod
    def forward(
        ctx: Any, A: Matrix | None, mask: Mask | None, x: Any, W: Tensor, onto: Any, y: Any, V: Any
    ) -> Tensor:
        out = backend(W).affine_map(A, mask, x, W, onto, y, V)
        ctx.A, ctx.mask, ctx.onto_shape = A, mask, None if onto is None else onto.shape
        ctx.sparse = X, Y = [rows if isinstance(rows, Matrix) else None for rows in (x, y)]
        # A sparse one's values are saved too, so that torch notices a later change of them.
        ctx.save_for_backward(X.values if X else x, W, Y.values if Y else y, V, mask and out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, W, y, V, out), (X, Y), (_, _, *wanted) = ctx.saved_tensors, ctx.sparse, ctx.needs_input_grad
        if not torch.is_grad_enabled():
            is_bias = ctx.onto_shape != grad.shape
            given = ctx.A, ctx.mask, X or x, W, is_bias, Y or y, V, out, grad, wanted
            for_x, for_W, for_onto, for_y, for_V = backend(W).affine_gradient(*given)
            if wanted[2] and not is_bias and out is None:
                for_onto = grad  # autograd would take another tensor on its memory as free to add onto
            return None, None, for_x, for_W, for_onto, for_y, for_V

        def composed(x: Tensor, W: Tensor, y: Tensor, V: Tensor) -> Tensor:
            return _apart(_plain, ctx.A, X or x, W, None, Y or y, V)

        grad = grad if out is None else (grad * ctx.mask.scale).where(out != 0, 0)
        for_x, for_W, for_y, for_V = through(composed, (x, W, y, V), grad)
        return None, None, for_x, for_W, grad.sum_to_size(ctx.onto_shape) if wanted[2] else None, for_y, for_V
