# mypy: allow-untyped-defs
# ruff: noqa: ANN001, ANN202
"""`spmm`, `sddmm` and `argmax` in Triton. `reference` says what each computes."""

import torch
import triton.language as tl
from torch import Tensor

from edgewise.sparse.cuda.pieces import Pieces, cut
from edgewise.sparse.cuda.tiles import grid, kernel, launch, my_columns, my_pieces, put
from edgewise.sparse.pattern import Pattern

_AT_ONCE = 4  # edges, whose rows are then on their way from memory together


def spmm(A: Pattern, w: Tensor | None, x: Tensor, onto: Tensor | None) -> Tensor:
    (pieces, folds), heads = cut(A), 1 if w is None else w.numel() // A.n_edges
    out = x.new_empty(A.n_dst, x.shape[1])
    spare_rows, shared = pieces.spare_rows(out), onto is not None and onto.ndim == 1
    w, onto = (None if t is None else t.contiguous() for t in (w, onto))
    arguments = A.src, w, x, onto, out, spare_rows
    launch(_spmm, pieces, heads, x.shape[1] // heads, *arguments, ONE_ROW=shared, EDGES=_AT_ONCE)
    return folded(folds, out, spare_rows)


def folded(folds: Pieces, out: Tensor, spare_rows: Tensor) -> Tensor:
    """`out`, with its spare rows added in place."""
    launch(
        _spmm, folds, 1, out.shape[1], None, None, spare_rows, out, out, out, ONE_ROW=False, EDGES=_AT_ONCE
    )
    return out


def sddmm(A: Pattern, a: Tensor, b: Tensor, heads: int) -> Tensor:
    pieces, width = cut(A)[0], a.shape[1] // heads
    tiles = grid(pieces, heads, width)[0][2]  # a head that is wider than a tile gets a term from each
    out = a.new_empty((A.n_edges, heads, tiles) if tiles > 1 else (A.n_edges, heads))
    launch(_sddmm, pieces, heads, width, A.src, a, b, out)
    return out.sum(2) if tiles > 1 else out


def argmax(A: Pattern, x: Tensor) -> Tensor:
    pieces, folds = cut(A)
    out = x.new_empty(A.n_dst, x.shape[1], dtype=torch.int64)
    spare_rows = pieces.spare_rows(out)
    launch(_argmax, pieces, 1, x.shape[1], A.src, x, out, spare_rows)
    launch(_argmax, folds, 1, x.shape[1], None, x, out, spare_rows)
    return out


@kernel
def _spmm(
    table, count, spare, heads, units, src, w, x, onto, out, spare_rows,
    R: tl.constexpr, H: tl.constexpr, D: tl.constexpr, UNIT: tl.constexpr,
    ONE_ROW: tl.constexpr, EDGES: tl.constexpr,
):  # fmt: skip
    """Without `src`, entry `e` reads row `e`."""
    piece, row, start, stop, steps = my_pieces(table, count, R)
    head, column, wanted = my_columns(heads, units * UNIT, H, D)
    stride = heads * units * UNIT
    total = tl.full((R, H, D), 0, x.dtype.element_ty)
    step = 0
    while step < steps:
        for ahead in tl.static_range(EDGES):
            e = start + (step + ahead)
            live = e < stop
            j = e if src is None else tl.load(src + e, live, 0).to(tl.int64)
            message = tl.load(x + j * stride + column, live & wanted, 0)
            if w is not None:
                message *= tl.load(w + e * heads + head, live & (head < heads), 0)
            total += message
        step += EDGES
    if onto is not None:
        base = row * (0 if ONE_ROW else stride)
        total += tl.load(onto + base + column, wanted & ((row >= 0) & (piece >= spare)), 0)
    put(out, spare_rows, piece, row, spare, stride, column, wanted, total)


@kernel
def _sddmm(
    table, count, spare, heads, units, src, a, b, out,
    R: tl.constexpr, H: tl.constexpr, D: tl.constexpr, UNIT: tl.constexpr,
):  # fmt: skip
    _, row, start, stop, steps = my_pieces(table, count, R)
    head, column, wanted = my_columns(heads, units * UNIT, H, D)
    stride = heads * units * UNIT
    own = tl.load(b + row * stride + column, wanted & (row >= 0), 0)
    step = 0
    while step < steps:
        e = start + step
        live = e < stop
        j = tl.load(src + e, live, 0).to(tl.int64)
        product = tl.sum(tl.load(a + j * stride + column, live & wanted, 0) * own, 2, keep_dims=True)
        place = (e * heads + head) * tl.num_programs(2) + tl.program_id(2)
        tl.store(out + place, product, live & (head < heads))
        step += 1


@kernel
def _argmax(
    table, count, spare, heads, units, src, x, out, spare_rows,
    R: tl.constexpr, H: tl.constexpr, D: tl.constexpr, UNIT: tl.constexpr,
):  # fmt: skip
    """Without `src`, the winners in the spare rows challenge those in `out`."""
    piece, row, start, stop, steps = my_pieces(table, count, R)
    _, column, wanted = my_columns(heads, units * UNIT, H, D)
    stride = units * UNIT
    if src is None:
        winner = tl.load(out + row * stride + column, wanted & (row >= 0), 0)
        best = tl.load(x + winner * stride + column, wanted & (row >= 0), 0)
    else:
        winner = tl.full((R, H, D), -1, tl.int64)
        best = tl.full((R, H, D), 0, x.dtype.element_ty)
    step = 0
    while step < steps:
        e = start + step
        live = e < stop
        if src is None:
            j = tl.load(spare_rows + e * stride + column, live & wanted, 0)
        else:
            j = tl.load(src + e, live, 0).to(tl.int64)
        value = tl.load(x + j * stride + column, live & wanted, 0)
        wins = live & ((winner < 0) | (value > best) | (~(value == value) & (best == best)))
        winner = tl.where(wins, j, winner)
        best = tl.where(wins, value, best)
        step += 1
    put(out, spare_rows, piece, row, spare, stride, column, wanted, tl.maximum(winner, 0))
