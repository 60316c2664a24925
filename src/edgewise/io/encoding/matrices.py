"""Encoding features that came as a matrix. A sparse one stays sparse."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph.parts import as_array, spans
from edgewise.io.encoding.saved import require
from edgewise.io.encoding.scaling import Scaler
from edgewise.memory import roomy
from edgewise.sparse.checks import as_features, csr_tensor
from edgewise.sparse.features import densified, take_rows
from edgewise.wording import count

BAG_WIDTH, BAG_DENSITY, BAG_RANGE = 50, 0.4, 1000


@dataclass(frozen=True)
class DenseMatrix:
    scaler: Scaler

    @property
    def width(self) -> int:
        return self.scaler.width

    def encode(self, x: Tensor | None, what: str) -> Tensor:
        x = densified(_checked(x, self.scaler.inputs, what))
        return torch.from_numpy(self.scaler(as_array(x)))

    def describe(self) -> str:
        return count(self.scaler.inputs, "number")


@dataclass(frozen=True)
class SparseMatrix:
    """Each row divided by its sum if `rows`, and each column by its `scale` if there are any."""

    width: int
    rows: bool
    scale: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        require(self.width >= 0 and len(self.scale) in (0, self.width), "scales of the wrong length")
        require(all(scale > 0 for scale in self.scale), "a scale is not positive")

    def encode(self, x: Tensor | None, what: str) -> Tensor:
        x = _sparse(_checked(x, self.width, what))
        starts, columns, values = x.crow_indices(), x.col_indices(), _values(x)
        if self.scale:
            values /= np.array(self.scale)[columns.numpy()]
        if self.rows:
            row = np.repeat(np.arange(x.shape[0]), starts.diff().numpy())
            totals = np.bincount(row, np.abs(values), x.shape[0])
            values /= np.where(totals > 0, totals, 1)[row]
        entries = torch.from_numpy(values.clip(-1e30, 1e30)).float()
        return csr_tensor(starts, columns, entries, (x.shape[0], self.width))

    def describe(self) -> str:
        return count(self.width, "sparse number") + (", each row summing to 1" if self.rows else "")


def fit_matrix(x: Tensor, scaling: str) -> DenseMatrix | SparseMatrix:
    x, width = x.detach().cpu(), x.shape[1]
    if scaling == "rows" or (scaling == "auto" and _is_bag(x)):
        return SparseMatrix(width, rows=True)
    if x.layout == torch.strided:
        return DenseMatrix(Scaler.fit(as_array(x), scaling))
    if scaling == "none":
        return SparseMatrix(width, rows=False)
    largest = np.zeros(width)
    np.maximum.at(largest, x.col_indices().numpy(), np.abs(_values(x)))
    return SparseMatrix(width, False, tuple(np.where(largest > 0, largest, 1).tolist()))


def side_by_side(blocks: list[Tensor], dense: bool) -> Tensor:
    """The blocks as one matrix, which is CSR unless `dense`."""
    if dense:
        return densified(blocks[0]) if len(blocks) == 1 else torch.cat([densified(b) for b in blocks], 1)
    if len(blocks) == 1:
        return _sparse(blocks[0])
    from scipy.sparse import csr_array, hstack

    parts = [
        csr_array((b.values().numpy(), b.col_indices().numpy(), b.crow_indices().numpy()), shape=b.shape)
        for b in map(_sparse, blocks)
    ]
    return as_features(hstack(parts, format="csr"))


def first_columns(x: Tensor, width: int) -> Tensor:
    if x.layout == torch.strided:
        return x[:, :width].contiguous()
    return as_features(x.to_sparse_coo().narrow_copy(1, 0, width))


def filled(blocks: Iterable[Tensor], n: int, width: int) -> Tensor:
    """The blocks as one dense float32 matrix of this shape. They are taken one at a time."""
    whole, end = None, 0
    for block in blocks:
        if block.shape[1] == width and block.layout == torch.strided:
            return block
        whole = torch.from_numpy(roomy((n, width))) if whole is None else whole
        for span in spans(n, block.shape[1]):
            part = (
                block[span]
                if block.layout == torch.strided
                else take_rows(block, torch.arange(span.start, span.stop))
            )
            whole[span, end : end + block.shape[1]] = densified(part)
        end += block.shape[1]
    assert whole is not None
    return whole


def _is_bag(x: Tensor) -> bool:
    """Whether `x` is wide, mostly zero, and otherwise positive and of one order of size."""
    stored = as_array(x if x.layout == torch.strided else x.values())
    count = np.count_nonzero(stored)
    if x.shape[1] < BAG_WIDTH or not 0 < count <= BAG_DENSITY * x.shape[0] * x.shape[1]:
        return False
    if stored.min() < 0:
        return False
    values = stored[stored != 0].astype(np.float64 if x.dtype == torch.float64 else np.float32, copy=False)
    return bool(values.min() > 0 and values.max() / BAG_RANGE <= np.median(values[:: count // 10_000 + 1]))


def _checked(x: Tensor | None, width: int, what: str) -> Tensor:
    if x is None or x.shape[1] != width:
        raise InputError(
            f"The model expected {width:,} {what}, got {'none' if x is None else f'{x.shape[1]:,}'}. "
            f"Give the {what} that it was fitted on."
        )
    return x.detach().cpu()


def _sparse(x: Tensor) -> Tensor:
    return as_features(x.to_sparse_coo()) if x.layout == torch.strided else x


def _values(x: Tensor) -> np.ndarray:
    return np.nan_to_num(x.values().double().numpy(), posinf=0, neginf=0)
