"""Sources that have only arcs, such as matrices and PyG, spell an undirected edge as two of them."""

import numpy as np
import polars as pl

from edgewise.graph import EdgeTable, Graph
from edgewise.graph.edge_table import sorted_with_order


def fold(rows: EdgeTable, directed: bool | None) -> tuple[EdgeTable, bool]:
    """The rows, and whether they are directed. If every row has an equal one back, only one is kept."""
    if directed:
        return rows, True
    if _symmetric(rows):
        return rows.take(np.flatnonzero(rows.src <= rows.dst)), False
    return rows, directed is None


def relations(graph: Graph) -> tuple[EdgeTable, bool]:
    """A graph's rows and direction, also where it was built from `Edges`, which are arcs."""
    if isinstance(graph.structure, EdgeTable):
        return graph.structure, graph.directed
    return fold(graph.rows, graph.directed or None)


def _symmetric(rows: EdgeTable) -> bool:
    along, back = rows.src < rows.dst, rows.src > rows.dst
    if along.sum() != back.sum():
        return False
    pairs = rows.pairs()
    (keys, ahead), (others, behind) = (sorted_with_order(pairs[way]) for way in (along, back))
    if not np.array_equal(keys, others):
        return False
    values = [pl.Series(part) for part in (rows.weight, rows.kind, rows.time) if part is not None]
    if rows.features is not None:
        values += map(pl.Series, rows.features.T)
    if rows.columns is not None:
        values += rows.columns.get_columns()
    if not values:
        return True
    table = pl.DataFrame({str(i): column for i, column in enumerate((pl.Series(pairs), *values))})
    one, other = table.filter(along)[ahead], table.filter(back)[behind]
    return one.equals(other) or one.sort(table.columns).equals(other.sort(table.columns))
