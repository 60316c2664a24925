"""Feature matrices that may be sparse. A sparse one is a `Matrix` from features to nodes."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from edgewise.errors import InputError
from edgewise.sparse.checks import as_features, check_count, check_index, check_offsets, csr_tensor
from edgewise.sparse.gathered import Gathered, is_deferred, version_of
from edgewise.sparse.pattern import Matrix, Pattern, ranges

_patterns = WeakIdKeyDictionary()


def as_matrix(x: Tensor) -> Matrix:
    """A sparse tensor as a `Matrix`. Its indices are checked once; its values are read on every call."""
    csr = x if x.layout == torch.sparse_csr else as_features(x)
    stamp = version_of(x)
    known_stamp, pattern = _patterns.get(x, (None, None))
    if stamp is None or stamp != known_stamp:
        with torch.inference_mode(False):
            width = check_count("The number of features", csr.shape[1])
            columns = check_index("column", csr.col_indices(), width)
            pattern = Pattern(check_offsets(csr.crow_indices(), len(columns)), columns, width)
        _patterns[x] = stamp, pattern
    values = csr.values()
    if values.shape != (pattern.n_edges,) or pattern.n_dst != x.shape[0]:
        raise InputError("This sparse tensor is malformed: its offsets, columns and values do not match.")
    return Matrix(pattern, values)


def with_values(x: Tensor, pattern: Pattern, values: Tensor) -> Tensor:
    """The sparse `x`, whose pattern is known, with other values."""
    csr = x if x.layout == torch.sparse_csr else as_features(x)
    out = csr_tensor(csr.crow_indices(), csr.col_indices(), values, (x.shape[0], x.shape[1]))
    _patterns[out] = version_of(out), pattern
    return out


def first_rows(x: Tensor, n: int) -> Tensor:
    """`x[:n]`, dense or sparse."""
    if is_deferred(x):
        return Gathered(x.table, x.rows[:n]).copied()
    if x.layout == torch.strided:
        return x[:n]
    csr, pattern = as_features(x), as_matrix(x).pattern.first_rows(n)
    end = pattern.n_edges
    out = csr_tensor(pattern.indptr, csr.col_indices()[:end], csr.values()[:end], (n, x.shape[1]))
    _patterns[out] = version_of(out), pattern
    return out


def take_rows(x: Tensor, rows: Tensor) -> Tensor:
    """`x[rows]`, dense or CSR."""
    if x.layout == torch.strided:
        return x.index_select(0, rows)
    indptr, entries = ranges(x.crow_indices(), rows)
    return csr_tensor(indptr, x.col_indices()[entries], x.values()[entries], (len(rows), x.shape[1]))


def stack_rows(parts: Sequence[Tensor]) -> Tensor:
    """`torch.cat`, which stays sparse if any part is."""
    if all(part.layout == torch.strided for part in parts):
        return torch.cat(list(parts))
    return as_features(torch.cat([part.to_sparse_coo() for part in parts]))


def beside(x: Tensor, columns: Tensor) -> Tensor:
    """`x` with more columns, sparse if it was."""
    columns = columns.to(x.device, x.dtype)
    if x.layout == torch.strided:
        return torch.cat([x, columns], 1)
    return as_features(torch.cat([x.to_sparse_coo(), columns.to_sparse_coo()], 1))


def densified(x: Tensor) -> Tensor:
    """`x` as a dense tensor, for the few operations that have no sparse form."""
    return x if x.layout == torch.strided else x.to_dense()
