"""Sums over a matrix with so many entries that a dense product is faster."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from edgewise.sparse.cpu.dense import product
from edgewise.sparse.cpu.sparse import spmm
from edgewise.sparse.cpu.tensors import Array, array

if TYPE_CHECKING:
    from edgewise.sparse.pattern import Matrix

_FILLED = 0.25  # the least share of its places that such a matrix fills
_FEW = 1 << 14  # and its fewest entries


def times(A: Matrix, x: Array, onto: Array | None) -> Array:
    """`onto + A x`. Values with a column per head change at each step, so they are never made dense."""
    n, w = A.pattern.n_dst, array(A.values)
    filled = n == A.pattern.n_src and A.pattern.n_edges >= max(_FILLED * n * n, _FEW)
    if filled and A.memo is not None and (w is None or w.ndim == 1):
        out = product(array(A.dense(x.dtype)), x, onto)
        if np.isfinite(out).all():  # or else a zero may have met an infinity that no edge carries
            return out
    return spmm(A.pattern, w, x, onto)
