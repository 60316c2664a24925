"""Rows of a table that are copied out only when something other than a sum over edges reads them."""

from collections.abc import Callable
from typing import Any, TypeGuard

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from edgewise.errors import InputError
from edgewise.sparse.gradients import spmm
from edgewise.sparse.pattern import Matrix, Pattern

_DATA: Any = Tensor.data


def _on_copy(name: str) -> Callable[..., Any]:
    def method(self: "Gathered", *args: Any, **keywords: Any) -> Any:
        plain = self.copied().detach().requires_grad_() if self.requires_grad else self.copied()
        return getattr(plain, name)(*args, **keywords)

    return method


class Gathered(Tensor):
    """`table[rows]`, for a contiguous float table on the CPU that needs no gradient."""

    table: Tensor
    rows: Tensor
    version: int | None
    copy: Tensor | None

    def __new__(cls, table: Tensor, rows: Tensor) -> "Gathered":
        self = cls._empty(table, (len(rows), table.shape[1]))
        self.table, self.rows, self.version, self.copy = table, rows.int(), version_of(table), None
        # Without this, code that takes the address in C++ would read from address 0.
        torch._C._set_throw_on_mutable_data_ptr(self)
        return self

    @classmethod
    def _empty(cls, like: Tensor, shape: Any, strides: Any = None) -> "Gathered":
        return Tensor._make_wrapper_subclass(cls, shape, strides, dtype=like.dtype, device=like.device)

    def copied(self) -> Tensor:
        if self.copy is None:
            if version_of(self.table) != self.version:
                raise InputError(
                    "graph.x was changed after this batch was drawn and before its x was copied. "
                    "Take batch.x.clone() before changing graph.x."
                )
            # As a product, the gather fetches ahead and writes to recycled memory.
            with torch.inference_mode(False):
                one_each = Pattern(torch.arange(len(self.rows) + 1), self.rows, len(self.table))
                self.copy = spmm(Matrix(one_each), self.table)
        return self.copy

    def _become(self, values: Tensor) -> None:
        """Take these values, with their shape and type."""
        self.copy = tree_map_only(Gathered, Gathered.copied, values).detach()
        _DATA.__set__(self, self.copy)

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    @classmethod
    def __torch_dispatch__(cls, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        plain, keywords = tree_map_only(cls, cls.copied, (args, kwargs or {}))
        out = operation(*plain, **keywords)
        if torch.Tag.inplace_view in operation.tags and isinstance(args[0], cls):
            args[0]._become(out)
        return out

    # `torch.compile` traces the copy.
    def __tensor_flatten__(self) -> tuple[list[str], None]:
        self.copied()
        return ["copy"], None

    @staticmethod
    def __tensor_unflatten__(parts: dict[str, Tensor], context: None, shape: Any, strides: Any) -> "Gathered":
        self = Gathered._empty(parts["copy"], shape, strides)
        self.copy = parts["copy"]
        return self

    # These reach a tensor's memory without an operation.
    data = property(_DATA.__get__, _become)
    numpy, tolist, data_ptr, _typed_storage = map(_on_copy, ("numpy", "tolist", "data_ptr", "_typed_storage"))
    __dlpack__, __deepcopy__, __reduce_ex__, __repr__ = map(  # type: ignore[assignment]
        _on_copy, ("__dlpack__", "__deepcopy__", "__reduce_ex__", "__repr__")
    )


def version_of(x: Tensor) -> int | None:
    """A number that each change in place raises, if torch keeps one."""
    return None if x.is_inference() else x._version


def is_deferred(x: Tensor) -> TypeGuard[Gathered]:
    """Whether `x` may be read from its table: a copy could have been changed."""
    return type(x) is Gathered and x.copy is None and not x.requires_grad and version_of(x.table) == x.version


def product(A: Matrix, x: Tensor, onto: Tensor | None) -> Tensor:
    """`spmm`, which reads deferred rows straight from their table."""
    pattern = A.pattern
    if is_deferred(x) and len(x) == pattern.n_src and pattern.src.is_cpu:
        through = Pattern(
            pattern.indptr, torch.from_numpy(x.rows.numpy().take(pattern.src.numpy())), len(x.table)
        )
        return spmm(Matrix(through, A.values), x.table, onto)
    return spmm(A, x, onto)
