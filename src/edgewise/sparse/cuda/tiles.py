# mypy: allow-untyped-defs
# ruff: noqa: ANN001, ANN201
"""What every Triton kernel shares: a program holds a tile of `R` pieces × `H` heads × `D` columns.

It takes one edge of each piece at a time, so a row's total stays in registers and is added in edge order.
Sizes are arguments and never constants, so another graph compiles nothing. Rows and edges are int64.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from edgewise.sparse.cuda.pieces import Pieces

WIDEST = 512  # numbers in a tile: four for each thread of four warps
_TALLEST = 128

kernel = triton.jit(do_not_specialize=["count", "spare", "heads", "units"])


def grid(pieces: Pieces, heads: int, width: int) -> tuple[tuple[int, int, int], dict[str, int]]:
    """How many tiles there are along each axis, and the shape of one. `width` is that of a head."""
    D = min(1 << (width - 1).bit_length(), WIDEST)
    H = min(1 << (heads - 1).bit_length(), WIDEST // D)
    R = min(WIDEST // (H * D), _TALLEST)
    return (-(-len(pieces.table) // R), -(-heads // H), -(-width // D)), {"R": R, "H": H, "D": D}


def launch(function: Any, pieces: Pieces, heads: int, width: int, *args: Tensor | None, **fixed: Any) -> None:
    if len(pieces.table):
        tiles, shape = grid(pieces, heads, width)
        unit = 1 if width % 4 else 4  # a width known to be a multiple of four is read 128 bits at a time
        sizes = len(pieces.table), pieces.spare, heads, width // unit
        with torch.cuda.device_of(pieces.table):
            function[tiles](pieces.table, *sizes, *args, **shape, UNIT=unit, **fixed, enable_fp_fusion=True)


@triton.jit
def my_pieces(table, count, R: tl.constexpr):
    """This tile's pieces: their numbers, rows and ranges, and the length of the longest."""
    piece = tl.program_id(0).to(tl.int64) * R + tl.arange(0, R)[:, None, None]
    row = tl.load(table + 3 * piece, piece < count, -1)
    start = tl.load(table + (3 * piece + 1), piece < count, 0)
    stop = tl.load(table + (3 * piece + 2), piece < count, 0)
    return piece, row, start, stop, tl.max(tl.maximum(stop - start, 0).to(tl.int32))


@triton.jit
def my_columns(heads, width, H: tl.constexpr, D: tl.constexpr):
    """This tile's heads, its columns of a row that holds them side by side, and which of those exist."""
    head = tl.program_id(1).to(tl.int64) * H + tl.arange(0, H)[None, :, None]
    within = tl.program_id(2) * D + tl.arange(0, D)[None, None, :]
    return head, head * width + within, (head < heads) & (within < width)


@triton.jit
def put(out, spare_rows, piece, row, spare, stride, column, wanted, value):
    """Write each piece's result to its row of `out`, or to its spare row."""
    tl.store(out + row * stride + column, value, wanted & ((row >= 0) & (piece >= spare)))
    tl.store(spare_rows + piece * stride + column, value, wanted & ((row >= 0) & (piece < spare)))
