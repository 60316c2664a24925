"""Sums over the features, which full-graph training would otherwise repeat at every step."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from edgewise.sparse.dispatch import backend
from edgewise.sparse.eager import eager
from edgewise.sparse.edges import Edges
from edgewise.sparse.gradients import FULL_PRECISION

_DEGREE = 4  # below which a checksum saves too little
_latest = WeakIdKeyDictionary()  # for each `x`, the matrix that last summed it, with its checksum and sums


@eager
def remembered_sum(edges: Edges, x: Tensor) -> Tensor:
    """`edges.sum(x)`, which must not be changed: it is kept once training has asked for it twice in a row.

    A checksum tells whether `x` is as it was, since torch does not see a change through NumPy or `.data`.
    """
    A = edges.matrix
    constant = type(x) is Tensor and not x.requires_grad and A.memo is not None and x.dtype in FULL_PRECISION
    if not (constant and backend(x).FUSED and x.numel() and len(edges) >= _DEGREE * edges.n_src):
        return edges.sum(x)
    training, known = torch.is_grad_enabled(), _latest.get(x, {})
    if A not in known:
        if training:
            _latest[x] = WeakKeyDictionary({A: (None, None)})
        return edges.sum(x)
    (before, sums), now = known[A], backend(x).checksum(x)
    if before is None or sums.shape[1:] != x.shape[1:] or not torch.equal(before, now):
        sums = edges.sum(x)
        known[A] = (now, sums) if training else (None, None)
    return sums
