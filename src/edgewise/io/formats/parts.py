"""The pieces that several formats build a graph from."""

from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Split
from edgewise.sparse.checks import as_features, check_index, check_offsets, csr_tensor


def features(matrix: np.ndarray) -> Tensor:
    """A float32 feature matrix, sparse if it is wide and nearly all zeros."""
    x = as_features(matrix.astype(np.float32, copy=False))
    mostly_zero = x.shape[1] >= 100 and np.count_nonzero(matrix) < 0.1 * matrix.size
    return as_features(x.to_sparse_coo()) if mostly_zero else x


def sparse_rows(indptr: Any, indices: Any, values: Any, width: int) -> Tensor:
    """A float32 CSR tensor from parts that came out of a file, so are checked first."""
    columns = check_index("column", indices, width)
    starts = check_offsets(indptr, len(columns))
    if np.shape(values) != columns.shape:
        raise InputError("A sparse matrix needs one value for each of its entries.")
    return csr_tensor(
        starts, columns, torch.from_numpy(np.array(values, np.float32)), (len(starts) - 1, width)
    )


def positions(values: Any, n: int, what: str, first: int = 0) -> np.ndarray:
    """Numbers that count `n` things from `first`, as positions from 0."""
    at = np.asarray(values).ravel()
    if len(bad := np.flatnonzero(~((at >= first) & (at < n + first) & (np.floor(at) == at)))):
        raise InputError(
            f"Row {bad[0] + 1} of {what} has {at[bad[0]]}; it must be from {first} to {n + first - 1}."
        )
    return at.astype(np.int64) - first


def masked_splits(masks: list[np.ndarray], n: int) -> tuple[Split, ...]:
    """The splits in train, validation and test masks, each of which has a row per split."""
    masks = [np.atleast_2d(mask) for mask in masks]
    if any(mask.shape != (len(masks[0]), n) for mask in masks):
        raise InputError(f"Each split mask needs one entry for each of the {n:,} nodes.")
    return tuple(Split(*map(np.flatnonzero, rows)) for rows in zip(*masks, strict=True))


def named_columns(name: str, matrix: np.ndarray) -> pl.DataFrame:
    """A vector as the column `name`, or a matrix as `name_1`, `name_2` and so on. NaN becomes a blank."""
    columns = np.atleast_2d(matrix.T)
    names = [name] if len(columns) == 1 else [f"{name}_{i + 1}" for i in range(len(columns))]
    return pl.DataFrame(dict(zip(names, columns, strict=True)), nan_to_null=True)
