"""`onto + A x W + y V` with its ReLU and dropout, and its gradients, as a few kernels in a row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from edgewise.sparse.cpu.dense import column_sums, product
from edgewise.sparse.cpu.filled import times
from edgewise.sparse.cpu.gated import weight_gradient
from edgewise.sparse.cpu.pointwise import gate, rectify
from edgewise.sparse.cpu.sparse import scatter, spmm
from edgewise.sparse.cpu.tensors import Array, array

if TYPE_CHECKING:
    from edgewise.sparse.dropout import Mask
    from edgewise.sparse.pattern import Matrix


def affine_map(
    A: Matrix | None, mask: Mask | None, x: Any, W: Array, onto: Array | None, y: Any, V: Array | None
) -> Array:
    """`x` and `y` are arrays or sparse matrices. Without `V` there is no `y V`, and without `y` it is `x`."""
    if V is not None:
        onto = _mapped(x if y is None else y, V, onto)
    out = _mapped(x, W, onto) if A is None else times(A, _mapped(x, W, None), onto)
    if mask is not None:
        rectify(out, *mask)
    return out


def affine_gradient(
    A: Matrix | None,
    mask: Mask | None,
    x: Any,
    W: Array,
    is_bias: bool,
    y: Any,
    V: Any,
    out: Any,
    grad: Array,
    wanted: list[bool],
) -> tuple[Array | None, ...]:
    """The `wanted` gradients of `x`, `W`, `onto`, `y` and `V`."""
    wants_x, wants_W, wants_onto, wants_y, wants_V = wanted
    if mask is not None:
        grad = gate(grad, out, mask.scale)
    for_onto = (column_sums(grad) if is_bias else grad) if wants_onto else None
    for_V = _transposed_times(x if y is None else y, grad) if wants_V else None
    for_y = product(grad, V.T, None) if wants_y or (wants_x and y is None and V is not None) else None
    if A is not None and (wants_x or wants_W):
        grad = times(A.transposed(), grad, None)
    for_W = _transposed_times(x, grad) if wants_W else None
    for_x = product(grad, W.T, for_y if y is None else None) if wants_x else None
    return for_x, for_W, for_onto, for_y if wants_y else None, for_V


def _mapped(a: Array | Matrix, b: Array, onto: Array | None) -> Array:
    return product(a, b, onto) if isinstance(a, Array) else spmm(a.pattern, array(a.values), b, onto)


def _transposed_times(a: Array | Matrix, b: Array) -> Array:
    """Sparse features change with each dropout mask, so they scatter and are never transposed."""
    return weight_gradient(a, b) if isinstance(a, Array) else scatter(a.pattern, array(a.values), b)
