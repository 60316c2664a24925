"""A partial answer on some graphs, which is all that a problem's rules and a policy see."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from edgewise.sparse import Edges
from edgewise.sparse.jit import Kernel
from edgewise.sparse.pattern import Pattern, remembered


@dataclass(frozen=True, eq=False)
class State:
    """One graph, or many side by side.

    Attributes:
        edges: Each related pair once in each direction, with the graphs' `offsets`.
        weight: Each node's weight in float64, which is 1 unless a column gives it.
        chosen: A mask of the nodes that are chosen so far.
        marks: A number for each node that a problem may keep as it moves, at first 0.
        units: The mean size of an edge's weight, and of a node's.
    """

    edges: Edges
    weight: Tensor
    chosen: Tensor
    marks: Tensor
    units: tuple[float, float]
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def start(cls, edges: Edges, weight: Tensor) -> "State":
        of_edges = 1.0 if edges.weight is None else float(edges.weight.abs().mean().nan_to_num()) or 1.0
        nothing = torch.zeros_like(weight)
        return cls(edges, weight, nothing.bool(), nothing, (of_edges, float(weight.mean())))

    @property
    def scaled(self) -> "State":
        """With weights of about 1, so that a policy does not depend on their units."""
        return self if self.edges.matrix.values is None and self.units[1] == 1 else self._scaled

    @cached_property
    def _scaled(self) -> "State":
        edges = self.edges if self.edges.matrix.values is None else self.edges.times(1 / self.units[0])
        return replace(self, edges=edges, weight=self.weight / self.units[1], units=(1.0, 1.0))

    def around(self, values: Tensor) -> Tensor:
        """For each node, the sum of its neighbours' values, by any edge weights. Of a mask it is a count."""
        return self.edges.sum(values.double())

    @property
    def looped(self) -> Tensor:
        """A mask of the nodes that have an edge to themselves."""
        return _looped(self.edges)

    @property
    def offsets(self) -> Tensor:
        return self.edges.pooling().pattern.indptr

    @property
    def owner(self) -> Tensor:
        """The graph of each node."""
        return owners(self.edges)

    def total(self, values: Tensor) -> Tensor:
        """The sum over the nodes of each graph."""
        return self.edges.pooling().sum(values.double())

    def replace(self, **fields: Any) -> "State":
        return replace(self, **fields)

    def among(self, keep: Tensor) -> "State":
        """The same graphs with only the nodes of this mask."""
        if keep.all():
            return self
        whole, before = self.edges.pattern, torch.cat([keep.new_zeros(1), keep]).cumsum(0)
        indptr = np.zeros(int(before[-1]) + 1, np.int64)
        src, entries = np.empty((2, whole.n_edges + 1), np.int32)
        _induce((), whole.indptr, whole.src, torch.where(keep, before[:-1].int(), -1), indptr, src, entries)
        pattern = Pattern(torch.from_numpy(indptr), torch.tensor(src[: indptr[-1]]), len(indptr) - 1)
        edges = self.edges.taken(pattern, torch.from_numpy(entries[: indptr[-1]]))
        nodes = keep.nonzero()[:, 0]
        rows = self.weight[nodes], self.chosen[nodes], self.marks[nodes]
        return State(replace(edges, offsets=before[self.offsets]), *rows, self.units)

    def without_empty(self) -> "State":
        return replace(self, edges=self.edges.with_offsets(self.offsets.unique()))


def as_matrix(edges: Edges) -> sparse.csr_array:
    weight = np.ones(len(edges)) if edges.weight is None else edges.weight.numpy()
    return sparse.csr_array(
        (weight, edges.src.numpy(), edges.pattern.indptr.numpy()), (edges.n_dst, edges.n_src)
    )


def side_by_side(parts: list[Edges]) -> Edges:
    """These batches as one."""
    nodes = torch.tensor([0, *(part.n_dst for part in parts)]).cumsum(0).tolist()
    patterns: list[Pattern] = [part.pattern for part in parts]
    indptr = torch.cat([patterns[0].indptr[:1], *(pattern.counts() for pattern in patterns)]).cumsum(0)
    src = torch.cat([pattern.src + start for pattern, start in zip(patterns, nodes, strict=False)])
    weights = [part.weight for part in parts if part.weight is not None]
    ends = [part.pooling().pattern.indptr[1:] + start for part, start in zip(parts, nodes, strict=False)]
    edges = Edges.from_csr(indptr, src, nodes[-1], torch.cat(weights) if weights else None)
    return edges.with_offsets(torch.cat([indptr[:1], *ends]))


@remembered
def owners(edges: Edges) -> Tensor:
    """The graph of each node."""
    return edges.pooling().dst


@Kernel
def _induce() -> Callable[..., None]:
    """The edges among the nodes that have a `place`, renumbered, and the entry that each came from."""

    def run(
        part: int, parts: int, indptr: Any, src: Any, place: Any, ends: Any, kept: Any, entries: Any
    ) -> None:
        count = 0
        for i in range(len(place)):
            if place[i] >= 0:
                for e in range(indptr[i], indptr[i + 1]):
                    kept[count], entries[count] = place[src[e]], e
                    count += kept[count] >= 0  # a branch here would be mispredicted half the time
                ends[place[i] + 1] = count

    return run


@remembered
def _looped(edges: Edges) -> Tensor:
    mask = torch.zeros(edges.n_dst, dtype=torch.bool)
    mask[edges.src[edges.src == edges.dst]] = True
    return mask
