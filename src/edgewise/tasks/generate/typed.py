"""Graphs as the generator knows them: a whole number for each node and for each joined pair."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from edgewise.sparse import Edges
from edgewise.sparse.pattern import ranges
from edgewise.tasks.graphs import colours

Array = np.ndarray
MOST_NODES, MOST_TYPES, MOST_KINDS = 1000, 256, 64
_ROUNDS = 6  # of the Weisfeiler-Leman test, in a fingerprint


@dataclass(frozen=True, eq=False)
class TypedGraphs:
    """Graphs side by side, each with at least one node.

    Attributes:
        offsets: The first node of each graph, and then the node count.
        types: Each node's type.
        kinds: `[i, j]` is the kind of that pair as `i` sees it, from 1. The diagonal is empty.
    """

    offsets: Array
    types: Array
    kinds: csr_array

    @classmethod
    def of(cls, sizes: Array, types: Array, i: Array, j: Array, kind: Array, mirror: Array) -> "TypedGraphs":
        """From each pair once. `mirror` gives each kind as the other end sees it."""
        entries = np.concatenate([kind, mirror[kind]]), (np.concatenate([i, j]), np.concatenate([j, i]))
        kinds = coo_array(entries, (len(types), len(types)), np.uint8).tocsr()
        return cls(np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64), types, kinds)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @property
    def degrees(self) -> Array:
        return np.diff(self.kinds.indptr)

    @cached_property
    def owner(self) -> Array:
        """The graph of each node."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def outlines(self) -> Array:
        """A row for each graph: its nodes, its connected pieces and its joined pairs."""
        first = np.unique(connected_components(self.kinds, directed=False)[1], return_index=True)[1]
        pieces = np.bincount(self.owner[first], minlength=len(self))
        return np.column_stack([self.sizes, pieces, np.diff(self.kinds.indptr[self.offsets]) // 2])

    def pairs(self) -> tuple[Array, Array, Array]:
        """Each joined pair once, as its later node, its earlier node and its kind."""
        entries = self.kinds.tocoo()
        once = entries.row > entries.col
        return entries.row[once], entries.col[once], entries.data[once]

    def take(self, graphs: Array) -> "TypedGraphs":
        """The graphs at these positions, which may repeat."""
        offsets, nodes = (part.numpy() for part in ranges(torch.tensor(self.offsets), torch.tensor(graphs)))
        rows = self.kinds[nodes]
        shift = np.repeat(np.arange(len(nodes)) - nodes, np.diff(rows.indptr))
        kinds = csr_array((rows.data, rows.indices + shift, rows.indptr), (len(nodes), len(nodes)))
        return TypedGraphs(offsets, self.types[nodes], kinds)

    def fingerprints(self, of_types: Array, of_kinds: Array) -> Array:
        """A hash of each graph, whatever the order of its nodes, from one of each type and kind."""
        edges = Edges.from_csr(self.kinds.indptr, self.kinds.indices, len(self.types))
        hashes, along = colours.mixed(of_types)[self.types], colours.mixed(of_kinds, 2)[self.kinds.data]
        for _ in range(_ROUNDS):
            hashes = colours.refined(hashes, edges, along)
        return colours.totals(hashes, self.offsets).view(np.int64)


def runs(sizes: Array, step: int = 1) -> list[slice]:
    """Runs of graphs, each a multiple of `step`, that are few enough to grow side by side in memory."""
    found, start, largest, pairs = [], 0, 0, 0
    for at in range(0, len(sizes), step):
        more = sizes[at : at + step]
        largest, pairs = max(largest, more.max()), pairs + more @ more // 2
        if at > start and ((at + step - start) * largest**2 > 2**26 or pairs > 2**20):
            found.append(slice(start, at))
            start, largest, pairs = at, more.max(), more @ more // 2
    return [*found, slice(start, len(sizes))]
