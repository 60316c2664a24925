"""Tables that list each undirected edge from both ends. Split apart, one copy would give the other away."""

import numpy as np
import polars as pl

from edgewise.graph import Graph
from edgewise.tasks.learned import node_keys

_MOST = 0.9


def originals(graph: Graph) -> np.ndarray:
    """For each row, itself or the row that it mirrors: that one starts at the end whose id sorts first."""
    rows, rank = graph.rows, node_keys(graph).rank("ordinal").to_numpy()
    table = pl.DataFrame({"pair": rows.pairs(), "back": rank[rows.src] > rank[rows.dst]}).with_row_index()
    table = table.with_columns(copy=pl.int_range(pl.len()).over("pair", "back"))
    twins = table.join(table.filter(~pl.col("back")), ["pair", "copy"], "left", maintain_order="left")
    return twins.select(pl.coalesce("index_right", "index")).to_series().to_numpy().astype(np.int64)


def lists_twice(graph: Graph, labels: pl.DataFrame) -> bool:
    """Whether nearly every row has a mirror image with the same labels. With times, none can leak."""
    rows = graph.rows
    if graph.directed or rows.time is not None:
        return False
    original = originals(graph)
    copies = np.flatnonzero(original != np.arange(len(rows)))
    same = np.all([column.gather(copies).eq_missing(column.gather(original[copies])) for column in labels], 0)
    return bool(2 * same.sum() > _MOST * np.count_nonzero(rows.src != rows.dst))
