"""The kernels in plain torch: the oracle for the tuned ones, and the path on devices that have none.

Inputs are contiguous float32 or float64 matrices that are not empty. A row holds its heads side by side.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from edgewise.sparse.pattern import Pattern

FUSED = False
_ELEMENTS = 1 << 24


def _pieces(A: Pattern, width: int) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """The edges a piece at a time, so that no edges × width tensor is ever held."""
    dst, step = A.dst(), max(_ELEMENTS // width, 1)
    for start in range(0, A.n_edges, step):
        piece = slice(start, start + step)
        yield piece, A.src[piece].long(), dst[piece].long()


def group(keys: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """Where each key below `n` starts once sorted, and the stable order that sorts them."""
    ordered, order = keys.sort(stable=True)
    return torch.searchsorted(ordered, torch.arange(n + 1, device=keys.device)), order


def spmm(A: Pattern, w: Tensor | None, x: Tensor, onto: Tensor | None) -> Tensor:
    """`out[i] = onto[i] + Σ w[e] x[j]`, with a column of `w` per head. `onto` may be a single row."""
    # One running total in float32 would drift over a hub's many edges.
    out = x.new_zeros(A.n_dst, x.shape[1], dtype=x.dtype if x.is_mps else torch.float64)
    for piece, src, dst in _pieces(A, x.shape[1]):
        messages = x[src]
        if w is not None:
            weights = w[piece].reshape(len(src), -1, 1)
            messages.view(*weights.shape[:2], -1).mul_(weights)
        out.index_put_((dst,), messages.to(out.dtype), accumulate=True)
    return (out if onto is None else out.add_(onto)).to(x.dtype)


def sddmm(A: Pattern, a: Tensor, b: Tensor, heads: int) -> Tensor:
    """`out[e, h] = ⟨a[j, h], b[i, h]⟩`."""
    out = a.new_empty(A.n_edges, heads)
    for piece, src, dst in _pieces(A, a.shape[1]):
        out[piece] = (a[src] * b[dst]).view(len(src), heads, -1).sum(2)
    return out


def argmax(A: Pattern, x: Tensor) -> Tensor:
    """The source of each row's largest value per column: the first of a tie, a NaN before all, else 0."""
    width = x.shape[1]
    best = x.new_full((A.n_dst, width), -torch.inf)
    for _, src, dst in _pieces(A, width):
        best.scatter_reduce_(0, dst[:, None].expand(-1, width), x[src], "amax")
    first = torch.full(best.shape, A.n_edges, device=x.device)
    for piece, src, dst in _pieces(A, width):
        values = x[src]
        edge = piece.start + torch.arange(len(src), device=x.device)[:, None]
        claims = edge.where((values == best[dst]) | values.isnan(), A.n_edges)
        first.scatter_reduce_(0, dst[:, None].expand(-1, width), claims, "amin")
    return torch.cat([A.src, A.src.new_zeros(1)])[first].long()
