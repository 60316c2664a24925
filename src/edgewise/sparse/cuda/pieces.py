"""Rows cut into pieces of like length, so that a hub neither holds up a kernel nor needs atomic additions.

A row's first piece writes the row's result. Each later one writes a spare row, and a second launch folds
those in from first to last. Spare rows are counted by their upper bound, so the host never waits to know.
"""

from math import isqrt
from typing import NamedTuple

import torch
from torch import Tensor

from edgewise.sparse.pattern import Pattern, remembered

SHORTEST = 32


class Pieces(NamedTuple):
    """A `(row, start, stop)` for each piece, of which the first `spare` write spare rows. Row -1 is idle."""

    table: Tensor
    spare: int

    def spare_rows(self, out: Tensor) -> Tensor:
        return out.new_empty(max(self.spare, 1), *out.shape[1:])


@remembered
def cut(A: Pattern) -> tuple[Pieces, Pieces]:
    """The pieces of the edges, and for each row that was cut, the range of its spare rows."""
    span = max(SHORTEST, isqrt(A.n_edges) // 16)  # longer pieces delay a small graph; shorter need memory
    counts, spare = A.counts(), (A.n_edges - 1) // span
    later = (counts - 1).clamp(min=0) // span
    ends, slots = later.cumsum(0), torch.arange(spare, device=A.device)
    owners = torch.searchsorted(ends, slots, right=True).clamp(max=A.n_dst - 1)
    used, rank = slots < ends[owners], slots - (ends - later)[owners]
    # The pieces of one tile advance in step, so neighbours in the table should be about as long.
    by_length = counts.clamp(max=span).int().argsort(descending=True, stable=True)
    rows = torch.cat([owners, by_length])
    starts = A.indptr[rows] + torch.cat([(rank + 1) * span, torch.zeros_like(by_length)])
    stops = torch.minimum(starts + span, A.indptr[rows + 1])
    table = torch.stack([torch.cat([owners.where(used, -1), by_length]), starts, stops], 1)
    leads = used & (rank == 0)
    folds = torch.stack([owners.where(leads, -1), slots, ends[owners].where(leads, 0)], 1)
    return Pieces(table, spare), Pieces(folds, 0)
