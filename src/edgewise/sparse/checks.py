"""Checks on what users pass in. Kernels trust their indices, so nothing reaches one unchecked."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise.errors import InputError

MAX_NODES = 2**31 - 1


def as_tensor(name: str, values: Any) -> Tensor:
    """`values` as a tensor, sharing their memory where torch can."""
    if isinstance(values, Tensor):
        return values
    try:
        array = np.require(values, requirements=["C", "W"])
        return torch.from_numpy(array.astype(np.int64) if array.dtype.kind == "u" else array)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers.") from error


def csr_tensor(indptr: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    """A torch CSR tensor, without torch's notice that they are in beta."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return torch.sparse_csr_tensor(indptr.long(), columns.long(), values, shape, check_invariants=False)


def as_features(x: Any) -> Tensor:
    """An array, tensor or SciPy matrix as a dense or CSR matrix. A vector becomes one column."""
    if hasattr(x, "tocsr"):
        x = x.tocsr(copy=True)
        x.sum_duplicates()
        return csr_tensor(
            as_tensor("x", x.indptr), as_tensor("x", x.indices), as_tensor("x", x.data), x.shape
        )
    x = as_tensor("x", x)
    if x.ndim not in (1, 2):
        raise InputError(f"x must have a row for each node and a column for each feature, not {x.ndim} axes.")
    if x.layout not in (torch.strided, torch.sparse_csr):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return x.to_sparse_csr()
    return x[:, None] if x.ndim == 1 else x


def check_count(name: str, n: Any) -> int:
    if not hasattr(n, "__index__") or not 0 <= n <= MAX_NODES:
        raise InputError(f"{name} must be a whole number from 0 to {MAX_NODES:,}, not {n!r}.")
    return int(n)


def check_index(name: str, values: Any, n: int, each: str = "Edge", *, copy: bool = True) -> Tensor:
    """`values` as int32, each of which must be a whole number below `n`."""
    index = as_tensor(name, values).detach()
    if index.ndim != 1 or index.dtype == torch.bool:
        raise InputError(f"{name} must be a flat list of whole numbers.")
    if len(index) and (index.is_floating_point() or index.min().item() < 0 or index.max().item() >= n):
        wide = index.cpu().double()
        bad = (wide < 0) | (wide >= n) | (wide != wide.floor())
        if bad.any():
            edge = int(bad.nonzero()[0])
            raise InputError(
                f"{each} {edge} has {name} {index[edge].item()}; it must be a whole number from 0 to {n - 1}."
            )
    return index.to(torch.int32, copy=copy, memory_format=torch.contiguous_format)


def check_pairs(src: Any, dst: Any, n_src: int, n_dst: int, *, copy: bool = True) -> tuple[Tensor, Tensor]:
    src = check_index("src", src, check_count("The node count", n_src), copy=copy)
    dst = check_index("dst", dst, check_count("The node count", n_dst), copy=copy)
    check_rows("dst", dst, len(src), "edge")
    return src, dst.to(src.device)


def check_offsets(values: Any, total: int) -> Tensor:
    """An int64 copy of `values`, which must climb from 0 to `total`."""
    given = as_tensor("offsets", values)
    offsets = given.to(torch.int64, copy=True, memory_format=torch.contiguous_format)
    spans = offsets.ndim == 1 and len(offsets) and offsets[0] == 0 and offsets[-1] == total
    if not spans or (offsets.diff() < 0).any() or (offsets != given).any():
        raise InputError(f"Offsets must be whole numbers that climb from 0 to {total:,}.")
    return offsets


def check_rows(name: str, values: Any, n: int, each: str) -> None:
    if values is not None and tuple(values.shape[:1]) != (n,):
        got = f"{values.shape[0]:,}" if len(values.shape) else "a single number"
        raise InputError(f"{name} needs one row for each {each}: expected {n:,}, got {got}.")


def check_finite(name: str, values: Tensor) -> None:
    # A finite sum, which is quicker to find, has no NaN or infinity in it.
    if not values.detach().sum().isfinite() and not (finite := values.isfinite()).all():
        at = tuple((~finite).nonzero()[0].tolist())
        raise InputError(f"Edge {at[0]} has {name} {values[at].item()}; it must be a finite number.")


def head_width(width: int, heads: int) -> int:
    if heads < 1 or width % heads:
        raise InputError(f"{heads} heads do not divide a width of {width}.")
    return width // heads


def check_share(name: str, share: float, *, whole: bool = True) -> float:
    """A number from 0 to 1, or to below 1 unless it may be `whole`."""
    if not (0 <= share < 1 or (whole and share == 1)):
        raise InputError(f"{name} must be from 0 to {'' if whole else 'below '}1, not {share!r}.")
    return float(share)
