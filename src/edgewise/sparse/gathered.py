"""Rows of a table that are copied out only when something other than a sum over edges reads them."""

from collections.abc import Callable
from typing import Any, TypeGuard

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from edgewise.sparse.gradients import spmm
from edgewise.sparse.pattern import Matrix, Pattern


def _on_copy(name: str) -> Callable[..., Any]:
    return lambda self, *args, **keywords: getattr(self.copied(), name)(*args, **keywords)


class Gathered(Tensor):
    """`table[rows]`, for a contiguous float table on the CPU that needs no gradient."""

    table: Tensor
    rows: Tensor
    copy: Tensor | None

    def __new__(cls, table: Tensor, rows: Tensor) -> "Gathered":
        self = Tensor._make_wrapper_subclass(
            cls, (len(rows), table.shape[1]), dtype=table.dtype, device=table.device
        )
        self.table, self.rows, self.copy = table, rows.int(), None
        return self

    def copied(self) -> Tensor:
        if self.copy is None:
            # As a product, the gather fetches ahead and writes to recycled memory.
            with torch.inference_mode(False):
                one_each = Pattern(torch.arange(len(self.rows) + 1), self.rows, len(self.table))
                self.copy = spmm(Matrix(one_each), self.table)
        return self.copy

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    @classmethod
    def __torch_dispatch__(cls, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        args, kwargs = tree_map_only(cls, cls.copied, (args, kwargs or {}))
        return operation(*args, **kwargs)

    # These reach a tensor's memory without an operation.
    numpy, tolist, data_ptr, untyped_storage = map(
        _on_copy, ("numpy", "tolist", "data_ptr", "untyped_storage")
    )
    __dlpack__, __deepcopy__, __reduce_ex__, __repr__ = map(  # type: ignore[assignment]
        _on_copy, ("__dlpack__", "__deepcopy__", "__reduce_ex__", "__repr__")
    )


def is_deferred(x: Tensor) -> TypeGuard[Gathered]:
    """Whether `x` may be read from its table: a copy could have been changed."""
    return type(x) is Gathered and x.copy is None and not x.requires_grad


def product(A: Matrix, x: Tensor, onto: Tensor | None) -> Tensor:
    """`spmm`, which reads deferred rows straight from their table."""
    pattern = A.pattern
    if is_deferred(x) and len(x) == pattern.n_src and pattern.src.is_cpu:
        through = Pattern(
            pattern.indptr, torch.from_numpy(x.rows.numpy().take(pattern.src.numpy())), len(x.table)
        )
        return spmm(Matrix(through, A.values), x.table, onto)
    return spmm(A, x, onto)
