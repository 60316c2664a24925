"""The kernels in plain torch: the oracle for the tuned ones, and the path on devices that have none.

Inputs are contiguous float32 or float64 matrices that are not empty. A row holds its heads side by side.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

if TYPE_CHECKING:
    from edgewise.sparse.pattern import Pattern
    from edgewise.sparse.rectified import Terms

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


def _preactivations(A: Pattern, z: Terms) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
    """`z[e] = a[j] + b[i] + f[e] W`, a piece at a time."""
    for piece, src, dst in _pieces(A, z.a.shape[1]):
        rows = z.a[src] if z.b is None else z.a[src] + z.b[dst]
        yield piece, src, dst, rows if z.f is None or z.W is None else rows.addmm_(z.f[piece], z.W)


def rectified_scores(A: Pattern, z: Terms, v: Tensor, slope: float) -> Tensor:
    """`out[e, h] = ⟨v[h], LeakyReLU(z[e, h])⟩`."""
    out = v.new_empty(A.n_edges, len(v))
    for piece, _, _, rows in _preactivations(A, z):
        out[piece] = (leaky_relu(rows, slope).view(-1, *v.shape) * v).sum(2)
    return out


def rectified_sum(A: Pattern, z: Terms, w: Tensor | None, onto: Tensor) -> Tensor:
    """`out[i] = onto[i] + Σ w[e] ReLU(z[e])`."""
    out = onto.to(onto.dtype if onto.is_mps else torch.float64, copy=True)
    for piece, _, dst, rows in _preactivations(A, z):
        messages = rows.relu() if w is None else rows.relu() * w[piece, None]
        out.index_put_((dst,), messages.to(out.dtype), accumulate=True)
    return out.to(onto.dtype)


def rectified_gradient(
    A: Pattern, z: Terms, w: Tensor | None, v: Tensor | None, grad: Any, slope: float
) -> tuple[Tensor | None, ...]:
    """The gradients of `a`, `b`, `W` and `v`, from that of the scores as `w` or of the sums as `grad`."""
    a, b, W, for_v = (None if t is None else torch.zeros_like(t) for t in (z.a, z.b, z.W, v))
    for piece, src, dst, rows in _preactivations(A, z):
        dz = torch.ones_like(rows).where(rows > 0, slope)
        if w is not None:
            weights = w[piece].reshape(len(src), -1, 1)
            dz.view(*weights.shape[:2], -1).mul_(weights)
        if for_v is not None:
            for_v += (dz * rows).sum(0).view_as(for_v)
        dz *= grad[dst] if v is None else v.flatten()
        for total, ends in (a, src), (b, dst):
            if total is not None:
                total.index_put_((ends,), dz, accumulate=True)
        if W is not None and z.f is not None:
            W.addmm_(z.f[piece].T, dz)
    return a, b, W, for_v
