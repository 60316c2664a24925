"""`spmm` by cuSPARSE, through torch's CSR product."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from edgewise.sparse.pattern import Pattern, remembered

_NARROWEST = 16  # it gives a row of the result a warp, which narrower rows would leave idle


def spmm(
    A: Pattern, w: Tensor | None, x: Tensor, onto: Tensor | None, *, otherwise: Callable[..., Tensor]
) -> Tensor:
    """`reference.spmm`. cuSPARSE has no heads, and does not promise the same bits twice."""
    plain = (w is None or w.numel() == A.n_edges) and x.shape[1] >= _NARROWEST
    # It refuses more entries than cells, which repeated edges allow, and its 32-bit form is the fast one.
    fits = A.n_edges <= A.n_src * A.n_dst and max(A.n_edges, max(A.n_src, A.n_dst) * x.shape[1]) < 2**31
    if not plain or not fits or torch.are_deterministic_algorithms_enabled():
        return otherwise(A, w, x, onto)
    values = _ones(A, x.dtype) if w is None else w.detach().reshape(-1).contiguous()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that CSR is in beta
        csr = torch.sparse_csr_tensor(_offsets(A), A.src, values, (A.n_dst, A.n_src), check_invariants=False)
    with torch.autocast(x.device.type, enabled=False):
        out = csr @ x
    return out if onto is None else out.add_(onto)


@remembered
def _offsets(A: Pattern) -> Tensor:
    return A.indptr.int()


@remembered
def _ones(A: Pattern, dtype: torch.dtype) -> Tensor:
    return torch.ones(A.n_edges, dtype=dtype, device=A.device)
