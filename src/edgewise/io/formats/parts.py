"""The pieces that several formats build a graph from."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph, Split
from edgewise.graph.edge_table import run_starts
from edgewise.io.formats.guards import check_cells, parsing, read_bytes
from edgewise.settings import ReadOptions
from edgewise.sparse.checks import as_features, check_index, check_offsets, csr_tensor
from edgewise.wording import count


def read_text(path: Path, options: ReadOptions) -> str:
    return read_utf8(path, options).decode()


def read_utf8(path: Path, options: ReadOptions) -> bytes:
    """The text of a file, decoded as that of a table is."""
    from edgewise.io.tables.delimited import utf8
    from edgewise.io.tables.table import Findings

    return utf8(path, options, Findings())


def node_ids(graph: Graph) -> pl.Series:
    """The ids of a graph's nodes, which are their positions if it has none."""
    return pl.Series("id", np.arange(graph.n_nodes)) if graph.ids is None else graph.ids


def features(matrix: np.ndarray) -> Tensor:
    """A float32 feature matrix, sparse if it is wide and nearly all zeros."""
    if matrix.ndim == 2 and matrix.shape[1] >= 100 and matrix.dtype.kind in "biuf":
        filled = matrix != 0
        if np.count_nonzero(filled) < 0.1 * matrix.size:
            rows, columns = np.divmod(np.flatnonzero(filled), matrix.shape[1])
            starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
            return sparse_rows((starts, columns, matrix[rows, columns]), matrix.shape[1])
    return as_features(matrix.astype(np.float32, copy=False))


def sparse_rows(parts: Iterable[Any], width: int) -> Tensor:
    """A float32 CSR tensor from the row starts, columns and values in a file, which are checked first."""
    indptr, indices, values = parts
    columns = check_index("column", indices, width)
    starts = check_offsets(indptr, len(columns))
    if np.shape(values) != columns.shape:
        raise InputError("A sparse matrix needs one value for each of its entries.")
    return csr_tensor(
        starts, columns, torch.from_numpy(np.array(values, np.float32)), (len(starts) - 1, width)
    )


def indicators(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Tensor:
    """A CSR tensor with a one at each of these places, however often it is named."""
    bits = shape[1].bit_length()
    keys = rows << bits | columns
    if not (keys[1:] > keys[:-1]).all():
        keys.sort()
        keys = keys[run_starts(keys)]
    starts = np.searchsorted(keys, np.arange(shape[0] + 1) << bits)
    return csr_tensor(
        torch.from_numpy(starts),
        torch.from_numpy(keys & (2**bits - 1)),
        torch.ones(len(keys), dtype=torch.float32),
        shape,
    )


def numbers(path: Path, name: str, rows: int | None = None, decimals: Any = pl.Float64) -> pl.DataFrame:
    """A headerless file of comma-separated numbers, with its columns named as by `named_columns`."""
    with parsing(path, "a table of numbers"):
        data = read_bytes(path).removeprefix(b"\xef\xbb\xbf")
        if data[-2:].isspace() or not data.endswith(b"\n"):
            data = data.rstrip() + b"\n"
        width = data.count(b",", 0, data.find(b"\n")) + 1
        check_cells(data.count(b"\n"), width, len(data) // 10)
        dtype = decimals if any(mark in data for mark in b".eEnN") else pl.Int64
        if b'"' in data:  # how pandas writes a blank in a single column
            data = data.replace(b'""', b"")
        if b" " in data and re.search(rb" [,\r\n]", data):  # Polars passes over spaces before a number
            data = re.sub(rb" +(?=[,\r\n])", b"", data)
        table = pl.DataFrame(schema=dict.fromkeys(_names(name, 2), dtype))
        if not data.isspace():
            schema = dict.fromkeys(_names(name, width), dtype)
            table = pl.read_csv(
                data, has_header=False, schema=schema, quote_char=None, missing_columns="insert"
            )
    if rows is not None and len(table) != rows:
        raise InputError(f"{path} has {count(len(table), 'row')} where {rows:,} are needed. Is it cut short?")
    return table if dtype == pl.Int64 else table.fill_nan(None)


def categories(table: pl.DataFrame) -> pl.DataFrame:
    """Whole numbers as codes without an order."""
    return table.with_columns(cs.integer().cast(pl.String).cast(pl.Categorical))


def positions(values: Any, n: int, what: str, first: int = 0, width: int = 1) -> np.ndarray:
    """Numbers that count `n` things from `first`, as positions from 0: a row for each of `width` columns."""
    at = np.asarray(values)
    if at.size != len(at) * width:
        raise InputError(f"Each row of {what} must have {count(width, 'number')}.")
    at = at.ravel()
    whole = at.dtype.kind in "iu" or np.floor(at) == at
    if len(bad := np.flatnonzero(~((at >= first) & (at < n + first) & whole))):
        raise InputError(
            f"Row {bad[0] // width + 1} of {what} has {at[bad[0]]}; "
            f"it must be from {first} to {n + first - 1}."
        )
    at = at.astype(np.int64, copy=False) - first
    return at if width == 1 else at.reshape(-1, width).T


def masked_splits(masks: list[np.ndarray], n: int) -> tuple[Split, ...]:
    """The splits in train, validation and test masks, each of which has a row per split."""
    masks = [np.atleast_2d(mask) for mask in masks]
    if any(mask.shape != (len(masks[0]), n) for mask in masks):
        raise InputError(f"Each split mask needs one entry for each of the {n:,} nodes.")
    return tuple(Split(*map(np.flatnonzero, rows)) for rows in zip(*masks, strict=True))


def named_columns(name: str, matrix: np.ndarray) -> pl.DataFrame:
    """A vector as the column `name`, or a matrix as `name_1`, `name_2` and so on. NaN becomes a blank."""
    columns = np.atleast_2d(matrix.T)
    return pl.DataFrame(dict(zip(_names(name, len(columns)), columns, strict=True)), nan_to_null=True)


def _names(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{i + 1}" for i in range(count)]
