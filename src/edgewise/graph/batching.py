"""Joining graphs into one, and taking graphs out of a collection."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from edgewise.errors import InputError
from edgewise.graph.edge_table import ROW_FIELDS, EdgeTable
from edgewise.graph.graph import Graph
from edgewise.sparse import Edges
from edgewise.sparse.features import stack_rows, take_rows
from edgewise.sparse.pattern import ranges


def batch(graphs: Sequence[Graph]) -> Graph:
    """The graphs side by side as one, with `offsets` marking where each begins."""
    if not graphs:
        raise InputError("A batch needs at least one graph.")
    first = graphs[0]
    starts = np.cumsum([0, *(graph.n_nodes for graph in graphs)])
    offsets = [start + _offsets(graph)[1:] for start, graph in zip(starts, graphs, strict=False)]
    fields = {name: _join(name, graphs) for name in ("x", "ids", "columns", "graph_columns")}
    return first.replace(
        structure=_join_structures(graphs, starts),
        offsets=np.concatenate([[0], *offsets]),
        types={},
        splits=(),
        **fields,
    )


def select(collection: Graph, graphs: ArrayLike) -> Graph:
    """The graphs at these positions of a collection, in this order, as a batch."""
    chosen, offsets = np.atleast_1d(np.asarray(graphs, np.int64)), _offsets(collection)
    if ((chosen < 0) | (chosen >= collection.n_graphs)).any():
        raise InputError(f"Graphs of this collection are numbered from 0 to {collection.n_graphs - 1}.")
    new_offsets, nodes = (part.numpy() for part in ranges(torch.tensor(offsets), torch.tensor(chosen)))

    rows = collection.rows
    owner = Edges.from_pairs(
        np.arange(len(rows)),
        np.searchsorted(offsets, rows.dst, side="right") - 1,
        (len(rows), collection.n_graphs),
    )
    row_offsets, positions = ranges(owner.pattern.indptr, torch.tensor(chosen))
    kept = rows.take(owner.src[positions].numpy())
    shift = np.repeat(new_offsets[:-1] - offsets[chosen], np.diff(row_offsets.numpy()))
    kept = replace(kept, src=kept.src + shift, dst=kept.dst + shift, n_nodes=len(nodes))

    def pick(table: Any, positions: np.ndarray) -> Any:
        return None if table is None else table[positions]

    return collection.replace(
        structure=kept if isinstance(collection.structure, EdgeTable) else kept.exact(),
        x=None if collection.x is None else take_rows(collection.x, torch.from_numpy(nodes)),
        ids=pick(collection.ids, nodes),
        columns=pick(collection.columns, nodes),
        graph_columns=pick(collection.graph_columns, chosen),
        offsets=new_offsets,
        types={},
        splits=(),
    )


def _offsets(graph: Graph) -> np.ndarray:
    return np.array([0, graph.n_nodes]) if graph.offsets is None else graph.offsets


def _join_structures(graphs: Sequence[Graph], starts: np.ndarray) -> Edges | EdgeTable:
    """The rows of all graphs if they merge by one rule, and otherwise their message graphs."""
    rules = {(type(graph.structure), graph.directed, graph.rows.kinds) for graph in graphs}
    as_rows = len(rules) == 1 and isinstance(graphs[0].structure, EdgeTable)
    tables = [graph.rows if as_rows else EdgeTable.of(graph.edges) for graph in graphs]
    fields = {name: _join(name, tables) for name in ROW_FIELDS}
    shift = np.repeat(starts[:-1], [len(table) for table in tables])
    fields.update(src=fields["src"] + shift, dst=fields["dst"] + shift)
    joined = replace(tables[0], n_nodes=int(starts[-1]), **fields)
    return joined if as_rows else joined.exact()


def _join(name: str, owners: Sequence[Graph | EdgeTable]) -> Any:
    """One field of every graph, end to end."""
    parts = [getattr(owner, name) for owner in owners]
    shapes = [None if part is None else tuple(part.shape[1:]) for part in parts]
    for position, shape in enumerate(shapes):
        if shape != shapes[0]:
            raise InputError(f"Graphs 0 and {position} cannot be batched: their `{name}` do not match.")
    if parts[0] is None:
        return None
    if isinstance(parts[0], torch.Tensor):
        return stack_rows(parts)
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    import polars as pl

    return pl.concat(parts)
