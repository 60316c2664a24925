"""Edges that are part of a larger graph, and what they know of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from edgewise.errors import InputError
from edgewise.sparse.gradients import spmm
from edgewise.sparse.pattern import Matrix, Pattern, finest, ranges, remembered

if TYPE_CHECKING:
    from edgewise.sparse.edges import Edges

_AT_ONCE = 1 << 21  # edges


@dataclass(frozen=True)
class Degrees:
    """`of(kind)` gives each source's degree in the whole graph with self-loops, of one kind or all."""

    of: Callable[[int | None], Tensor]
    kinds: Callable[[], int]

    def __reduce__(self) -> tuple[Any, ...]:
        """As numbers, or the whole graph would be pickled with each block."""
        table = [self.of(kind) for kind in (None, *range(self.kinds()))]
        return Degrees, (partial(_looked_up, table), partial(len, table[1:]))


class Origin(NamedTuple):
    degrees: Degrees
    kind: int | None = None


def block(
    edges: Edges, pattern: Pattern, entries: Tensor, sources: Tensor, hidden: Tensor | None = None
) -> Edges:
    """The edges at `entries`, renumbered as `pattern`, whose sources are these nodes.

    The edges at the positions `hidden` count towards no degree.
    """
    kinds = partial(count_kinds, edges) if edges.origin is None else edges.origin.degrees.kinds
    origin = Origin(Degrees(partial(_degrees, edges, sources, hidden), kinds))
    return replace(edges.taken(pattern, entries), offsets=None, origin=origin)


def standing_for(edges: Edges, counts: Tensor, shares: Tensor | None = None) -> Edges:
    """A sample in which each edge stands for so many, which are these shares of its destination's."""
    sample = replace(edges.scaled(counts), stand_ins=edges.matrix.values is None or edges.stand_ins)
    if shares is not None and edges.matrix.values is None and sample.memo is not None:
        sample.memo["averaging",] = edges.reweighted(shares)
    return sample


def refuse_block(edges: Edges, what: str) -> None:
    """Raise an error if these edges are one hop of a graph, which is not enough for `what`."""
    if edges.origin is not None or edges.n_src != edges.n_dst:
        raise InputError(f"{what} needs more than the one hop that a block holds. Give it a whole graph.")


@remembered
def count_kinds(edges: Edges) -> int:
    return 1 if edges.kind is None or not len(edges) else int(edges.kind.max()) + 1


def _looked_up(table: list[Tensor], kind: int | None) -> Tensor:
    at = 0 if kind is None else kind + 1
    return table[at] if at < len(table) else torch.ones_like(table[0])


def _degrees(whole: Edges, nodes: Tensor, hidden: Tensor | None, kind: int | None) -> Tensor:
    """Only these nodes' edges are read, and only once, so the whole graph may lie in a file."""
    if whole.origin is not None:
        return whole.origin.degrees.of(whole.origin.kind if kind is None else kind).to(nodes.device)[nodes]
    known = _known_degrees(whole, kind)
    new = nodes[known[nodes].isnan()].unique()
    known[new] = _added_up(whole, new, kind)
    degrees = known[nodes]
    if hidden is not None:
        touched = torch.isin(nodes, torch.searchsorted(whole.pattern.indptr, hidden, right=True) - 1)
        degrees[touched] = _added_up(whole, nodes[touched], kind, hidden)
    return degrees


@remembered
def _known_degrees(whole: Edges, kind: int | None) -> Tensor:
    return torch.full((whole.n_dst,), torch.nan, dtype=finest(whole.device), device=whole.device)


def _added_up(whole: Edges, nodes: Tensor, kind: int | None, hidden: Tensor | None = None) -> Tensor:
    indptr, weight, dtype = whole.pattern.indptr, whole.matrix.values, finest(whole.device)
    pieces = ((indptr[nodes + 1] - indptr[nodes]).cumsum(0) // _AT_ONCE).unique(return_counts=True)[1]
    degrees = []
    for some in nodes.split(pieces.tolist() or [0]):
        offsets, entries = ranges(indptr, some)
        counted = torch.ones_like(entries, dtype=torch.bool)
        if hidden is not None:
            counted &= ~torch.isin(entries, hidden)
        if kind is not None:
            counted &= kind == (0 if whole.kind is None else whole.kind[entries])
        loops = counted & (whole.pattern.src[entries] == some.repeat_interleave(offsets.diff()))
        values = counted.to(dtype) if weight is None else weight[entries].to(dtype) * counted
        rows = Matrix(Pattern(offsets, entries, whole.n_src).edges_to_dst())
        degrees.append(spmm(rows, values) + (spmm(rows, loops.to(dtype)) == 0))
    return torch.cat(degrees)
