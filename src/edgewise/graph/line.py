"""The line graph, whose nodes are another graph's edges. A layer run on it passes messages between edges."""

import numpy as np
import torch

from edgewise.errors import InputError
from edgewise.graph.edge_table import EdgeTable
from edgewise.graph.graph import Graph, as_edges, as_graph
from edgewise.sparse import Edges
from edgewise.sparse.pattern import ranges

_MOST_EDGES = 200_000_000


def line_edges(edges: Edges | Graph, backtracking: bool = True) -> Edges:
    """A node for each directed edge, in their order, and an edge from each `k → j` to each `j → i`.

    Without `backtracking`, `j → i` hears nothing from `i → j`. A link weighs what its source edge does.
    """
    edges = as_edges(edges)
    edges.refuse_block("A line graph")
    _check_size(int(edges.pattern.counts()[edges.src].sum()))
    indptr, before = ranges(edges.pattern.indptr, edges.src)
    line = Edges.from_csr(indptr, before, len(edges), None if edges.weight is None else edges.weight[before])
    if edges.offsets is not None:
        line = line.with_offsets(edges.pattern.indptr[edges.offsets])
    return line if backtracking else line.where(edges.src[line.src] != edges.dst[line.dst])


def line_graph(graph: Graph | Edges) -> Graph:
    """A node for each row of the edge table, with that row's features and columns.

    Two rows are joined if they share an end or, in a directed graph or one built on `Edges`, if one ends
    where the other starts. A weight becomes the last feature. A collection's rows are grouped by graph.
    """
    from scipy import sparse

    graph = as_graph(graph)
    rows, offsets = graph.rows, None
    if graph.offsets is not None:
        owner = np.searchsorted(graph.offsets, rows.dst, side="right") - 1
        rows = rows.take(np.argsort(owner, kind="stable"))
        offsets = np.searchsorted(np.sort(owner), np.arange(graph.n_graphs + 1))
    starts, ends = (
        sparse.csr_array((np.ones(len(rows), bool), (np.arange(len(rows)), end)), (len(rows), rows.n_nodes))
        for end in (rows.src, rows.dst)
    )
    one_way = graph.directed or isinstance(graph.structure, Edges)
    if not one_way:
        starts = ends = starts + ends
    _check_size(int(starts.sum(0) @ ends.sum(0)))
    joined = sparse.coo_array(ends @ starts.T if one_way else sparse.triu(ends @ starts.T, 1))
    table = EdgeTable(joined.row, joined.col, len(rows))
    numbers = [part for part in (rows.features, rows.weight) if part is not None]
    labelled = graph.level != "node"
    return Graph(
        table.exact() if isinstance(graph.structure, Edges) else table,
        torch.tensor(np.column_stack(numbers), dtype=torch.float32) if numbers else None,
        columns=rows.columns,
        directed=graph.directed,
        offsets=offsets,
        graph_columns=graph.graph_columns,
        target=graph.target if labelled else (),
        level="graph" if graph.level == "graph" else "node",
        name=f"line graph of {graph.name}",
    )


def _check_size(n_edges: int) -> None:
    if n_edges > _MOST_EDGES:
        raise InputError(
            f"The line graph would have about {n_edges:,} edges, and the limit is {_MOST_EDGES:,}. "
            "The graphnet model keeps a state per edge without building it."
        )
