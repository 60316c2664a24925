"""Batches of small graphs, cut from the one CSR of their collection."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.sparse import Edges
from edgewise.sparse.checks import check_index
from edgewise.sparse.features import take_rows
from edgewise.sparse.jit import Kernel
from edgewise.sparse.pattern import Matrix, Pattern, remembered

Array = np.ndarray

# What `Edges` derives for each graph without regard to the others, so that a batch's is a cut of the whole's.
_LOCAL = ("with_self_loops", "plus_identity", "normalized", "balanced", "averaging", "unweighted")


class GraphBatch(NamedTuple):
    """Some graphs side by side. `graphs` are their positions in the collection, and `y` their labels."""

    x: Tensor | None
    edges: Edges
    graphs: Tensor
    y: Tensor | None


class GraphLoader:
    """Batches of a collection's graphs. Self-loops, normalisation and transposes are worked out only once.

        for batch in GraphLoader(collection, batch_size=128, shuffle=True):
            readout(net(batch.x, batch.edges), batch.edges)  # one row for each of batch.graphs

    Args:
        graphs: The positions of the graphs to draw on. By default all.
        shuffle: Take a new order for each pass, which follows `torch.manual_seed`.
    """

    graphs: Tensor
    batch_size: int
    shuffle: bool
    device: torch.device | str
    _edges: Edges
    _offsets: Array
    _x: Tensor | None
    _y: Tensor | None

    def __init__(
        self,
        collection: Graph,
        graphs: ArrayLike | None = None,
        batch_size: int = 128,
        *,
        shuffle: bool = False,
        device: torch.device | str = "cpu",
    ) -> None:
        if not isinstance(collection, Graph) or collection.offsets is None:
            raise InputError("A GraphLoader takes a collection. Join a list of graphs with ew.batch(graphs).")
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise InputError(f"batch_size must be a whole number of at least 1, not {batch_size!r}.")
        every = np.arange(collection.n_graphs)
        self.graphs = check_index("graph", every if graphs is None else graphs, len(every)).long().cpu()
        self.batch_size, self.shuffle, self.device = int(batch_size), shuffle, device
        self._edges, self._offsets = collection.edges.to("cpu"), collection.offsets
        self._x = None if collection.x is None else collection.x.cpu()
        self._y = collection.y if collection.level == "graph" else None
        _refuse_bridges(self._edges)

    def __len__(self) -> int:
        return -(-len(self.graphs) // self.batch_size)

    def __iter__(self) -> Iterator[GraphBatch]:
        order = self.graphs[torch.randperm(len(self.graphs))] if self.shuffle else self.graphs
        for start in range(0, len(order), self.batch_size):
            yield self._collated(order[start : start + self.batch_size])

    def _collated(self, graphs: Tensor) -> GraphBatch:
        with torch.inference_mode(False):
            cut = _Cut(self._offsets[graphs.numpy()], self._offsets[graphs.numpy() + 1])
            x = None if self._x is None else take_rows(self._x, cut.nodes()).to(self.device)
            y = None if self._y is None else self._y[graphs].to(self.device)
            return GraphBatch(x, cut.edges(self._edges).to(self.device), graphs, y)


@remembered
def _refuse_bridges(edges: Edges) -> None:
    """A cut trusts that every edge stays within its graph."""
    owner = edges.pooling().dst
    if len(across := (owner[edges.src] != owner[edges.dst]).nonzero()):
        src, dst = int(edges.src[across[0]]), int(edges.dst[across[0]])
        raise InputError(f"The edge {src} → {dst} joins two graphs of the collection. Remove it.")


class _Cut:
    """Some ranges of nodes, laid end to end."""

    def __init__(self, starts: Array, stops: Array) -> None:
        self.starts, self.stops = starts, stops
        self.offsets = np.concatenate([[0], np.cumsum(stops - starts)])

    def nodes(self) -> Tensor:
        shift = np.repeat(self.starts - self.offsets[:-1], self.stops - self.starts)
        return torch.from_numpy(shift + np.arange(len(shift)))

    def edges(self, whole: Edges) -> Edges:
        pattern, entries = self.pattern(whole.pattern)
        weight, features, kind = (
            _taken(v, entries) for v in (whole.matrix.values, whole.features, whole.kind)
        )
        edges = Edges(Matrix(pattern, weight), features, kind, torch.from_numpy(self.offsets))
        object.__setattr__(
            edges, "_memo", _Inherited(_LOCAL, lambda name: self.edges(getattr(whole, name)()))
        )
        if weight is None and whole.matrix.memo is not None:
            edges.matrix.memo = _Inherited(
                ("transposed",), lambda _: Matrix(self.pattern(whole.matrix.transposed().pattern)[0])
            )
        return edges

    def pattern(self, whole: Pattern) -> tuple[Pattern, Tensor]:
        """The part of a pattern, and the position in the whole of each of its entries."""
        indptr, n = whole.indptr.numpy(), int(self.offsets[-1])
        count = int((indptr[self.stops] - indptr[self.starts]).sum())
        out = np.zeros(n + 1, np.int64), np.empty(count, np.int32), np.empty(count, np.int64)
        _slice((), indptr, whole.src, self.starts, self.stops, *out)
        new_indptr, src, entries = map(torch.from_numpy, out)
        pattern = Pattern(new_indptr, src, n)

        def transposed(_: str) -> tuple[Pattern, Tensor]:
            turned, order = whole.transposed()
            part, at = self.pattern(turned)
            # A graph's edges take up the same positions in a pattern and in its transpose.
            return part, torch.from_numpy(order.numpy()[at] - at.numpy() + np.arange(count)).to(order.dtype)

        pattern.memo = _Inherited(("transposed",), transposed)
        return pattern, entries


class _Inherited(dict[Any, Any]):
    """A memo that fills itself, when first asked, with the results of the methods that have these names."""

    def __init__(self, names: tuple[str, ...], make: Callable[[str], Any]) -> None:
        self.names, self.make = names, make

    def __contains__(self, key: Any) -> bool:
        if not super().__contains__(key) and isinstance(key, tuple) and key[0] in self.names:
            with torch.inference_mode(False):
                self[key] = self.make(key[0])
        return super().__contains__(key)


def _taken(values: Tensor | None, entries: Tensor) -> Tensor | None:
    return None if values is None else values.index_select(0, entries)


@Kernel
def _slice() -> Callable[..., None]:
    def run(
        part: int,
        parts: int,
        indptr: Array,
        src: Array,
        starts: Array,
        stops: Array,
        new_indptr: Array,
        new_src: Array,
        entries: Array,
    ) -> None:
        node = edge = 0
        for k in range(len(starts)):
            first, last = indptr[starts[k]], indptr[stops[k]]
            # Loops over slices count from zero, which lets the compiler vectorise them.
            ends, new_ends = indptr[starts[k] + 1 : stops[k] + 1], new_indptr[node + 1 :]
            for i in range(len(ends)):
                new_ends[i] = ends[i] - first + edge
            sources, new_sources, places = src[first:last], new_src[edge:], entries[edge:]
            shift = node - starts[k]
            for e in range(len(sources)):
                new_sources[e], places[e] = sources[e] + shift, first + e
            node, edge = node + len(ends), edge + len(sources)

    return run
