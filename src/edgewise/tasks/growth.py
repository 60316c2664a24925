"""Finding nodes by the user's ids, and adding those that a graph lacks."""

from dataclasses import replace

import numpy as np
import polars as pl
import torch

from edgewise.graph import Graph
from edgewise.io.tables import ids
from edgewise.sparse.features import stack_rows, take_rows
from edgewise.tasks.learned import node_ids, positions


def end_names(graph: Graph) -> tuple[str, str]:
    """What the user calls the two ends of an edge."""
    src, dst = (str(graph.reading.get(end, end)).split(",")[0].rpartition("=")[2] for end in ("src", "dst"))
    return src, dst


def find_nodes(graph: Graph, type: str | None, keys: pl.Series) -> np.ndarray:
    """The node of this type that has each id, or -1."""
    nodes = _range(graph, type)
    at = positions(keys, ids.keys(node_ids(graph)[nodes.start : nodes.stop]))
    return np.where(at < 0, -1, at + nodes.start)


def with_nodes(graph: Graph, type: str | None, keys: pl.Series) -> Graph:
    """The graph with a node of this type for each id that it lacks. They have no edge and blank features."""
    new = keys.filter(find_nodes(graph, type, keys) < 0).unique(maintain_order=True)
    if not len(new):
        return graph
    n, at, rows, old = graph.n_nodes, _range(graph, type).stop, graph.rows, node_ids(graph)
    origin = np.insert(np.arange(n), at, np.full(len(new), n))
    src, dst = (ends + len(new) * (ends >= at) for ends in (rows.src, rows.dst))
    x, columns, old = graph.x, graph.columns, old.cast(pl.String)
    if x is not None:
        blank = torch.full(
            (1, x.shape[1]), torch.nan if x.layout == torch.strided and x.is_floating_point() else 0
        )
        x = take_rows(stack_rows([x, blank.to(x.dtype)]), torch.from_numpy(origin))
    types = {
        name: range(
            nodes.start + len(new) * (nodes.start >= at and name != type),
            nodes.stop + len(new) * (nodes.stop >= at),
        )
        for name, nodes in graph.types.items()
    }
    return graph.replace(
        structure=replace(rows, src=src, dst=dst, n_nodes=len(origin)),
        x=x,
        ids=pl.concat([old[:at], new.alias(old.name), old[at:]]),
        columns=pl.concat([columns, columns.clear(1)])[origin]
        if columns is not None and columns.width
        else None,
        types=types,
        offsets=None,
        splits=(),
    )


def _range(graph: Graph, type: str | None) -> range:
    return graph.types.get(type or "", range(graph.n_nodes))
