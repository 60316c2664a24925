"""Where a sparse matrix has entries, and what is derived from that alone."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager

Method = TypeVar("Method", bound=Callable[..., Any])


def remembered(method: Method) -> Method:
    """Keep a method's result in its object's `memo`, which is None where results need a gradient."""

    @functools.wraps(method)
    def recall(self: Any, *args: Any) -> Any:
        if self.memo is None:
            return method(self, *args)
        key = method.__name__, *args
        if key not in self.memo:
            # A tensor made in inference mode could never be used in training.
            with torch.inference_mode(False):
                self.memo[key] = method(self, *args)
        return self.memo[key]

    return cast(Method, eager(recall))


def finest(device: torch.device | str, dtype: torch.dtype = torch.float64) -> torch.dtype:
    """`dtype`, unless that is float64 on Apple's GPUs, which lack it."""
    return torch.float32 if dtype == torch.float64 and torch.device(device).type == "mps" else dtype


def ranges(indptr: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The offsets of the chosen rows laid end to end, and the old position of each of their entries."""
    starts = indptr[rows]
    counts = indptr[rows + 1] - starts
    offsets = torch.cat([counts.new_zeros(1), counts.cumsum(0)])
    shift = (starts - offsets[:-1]).repeat_interleave(counts)
    return offsets, shift.add_(torch.arange(len(shift), device=shift.device))


class Pattern:
    """CSR by destination: row `i` holds the sources `src[indptr[i]:indptr[i + 1]]`. Its input is trusted."""

    def __init__(self, indptr: Tensor, src: Tensor, n_src: int) -> None:
        self.indptr, self.src = indptr, src.int()
        self.n_src, self.n_dst, self.n_edges = n_src, indptr.shape[0] - 1, src.shape[0]
        self.device = src.device
        self.memo: dict[Any, Any] = {}

    @classmethod
    @eager
    def sort(cls, src: Tensor, dst: Tensor, n_src: int, n_dst: int) -> tuple[Pattern, Tensor]:
        """The pattern of these pairs, and the pair that each of its entries came from."""
        indptr, order = backend(dst).group(dst, n_dst)
        return cls(indptr, src[order], n_src), order

    def counts(self) -> Tensor:
        return self.indptr.diff()

    def dst(self) -> Tensor:
        return self._arange(self.n_dst).repeat_interleave(self.counts(), output_size=self.n_edges)

    @remembered
    def transposed(self) -> tuple[Pattern, Tensor]:
        """The pattern with every edge reversed, and each reversed edge's position in this one."""
        pattern, order = Pattern.sort(self.dst(), self.src, self.n_dst, self.n_src)
        return pattern, order.int() if self.n_edges < 2**31 else order

    @remembered
    def first_rows(self, n: int) -> Pattern:
        return Pattern(self.indptr[: n + 1], self.src[: int(self.indptr[n])], self.n_src)

    @remembered
    def edges_to_dst(self) -> Pattern:
        """The map that takes a value per edge to the edge's destination."""
        return Runs(self.indptr, self.n_edges)

    @remembered
    def edges_to_src(self) -> Pattern:
        pattern, order = self.transposed()
        return Pattern(pattern.indptr, order, self.n_edges)

    @remembered
    def src_to_edges(self) -> Pattern:
        return Pattern(self._one_each(), self.src, self.n_src)

    @remembered
    def dst_to_edges(self) -> Pattern:
        return Pattern(self._one_each(), self.dst(), self.n_dst)

    @remembered
    def _one_each(self) -> Tensor:
        return torch.arange(self.n_edges + 1, device=self.device)

    def _arange(self, n: int) -> Tensor:
        return torch.arange(n, dtype=torch.int32, device=self.device)


class Runs(Pattern):
    """Row `i` holds the sources from `indptr[i]` up to `indptr[i + 1]`, so its transpose needs no sorting."""

    def __init__(self, indptr: Tensor, n_src: int) -> None:
        super().__init__(indptr, torch.arange(n_src, dtype=torch.int32, device=indptr.device), n_src)

    @remembered
    def transposed(self) -> tuple[Pattern, Tensor]:
        return self.dst_to_edges(), self.src


class Matrix:
    """A pattern with a value per entry, or per entry and head. No values stands for ones."""

    def __init__(self, pattern: Pattern, values: Tensor | None = None) -> None:
        self.pattern, self.values = pattern, values
        self.memo: dict[Any, Any] | None = None if values is not None and values.requires_grad else {}

    def cast(self, dtype: torch.dtype) -> Matrix:
        return self if self.values is None or self.values.dtype == dtype else self._converted(dtype)

    @remembered
    def _converted(self, dtype: torch.dtype) -> Matrix:
        return Matrix(self.pattern, cast(Tensor, self.values).to(dtype))

    @remembered
    def dense(self, dtype: np.dtype) -> Tensor:
        """With a zero in every other place, on the CPU."""
        A = self.pattern
        places = A.dst().long() * A.n_src + A.src
        totals = np.bincount(places, self.values, A.n_dst * A.n_src)
        return torch.from_numpy(totals.astype(dtype).reshape(A.n_dst, A.n_src))

    @remembered
    def transposed(self) -> Matrix:
        pattern, order = self.pattern.transposed()
        return Matrix(pattern, None if self.values is None else self.values.index_select(0, order))
