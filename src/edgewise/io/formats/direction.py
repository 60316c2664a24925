"""Sources that have only arcs, such as matrices and PyG, spell an undirected edge as two of them."""

import numpy as np
import polars as pl

from edgewise.graph import EdgeTable, Graph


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
    values = [
        pl.Series(part) for part in (rows.pairs(), rows.weight, rows.kind, rows.time) if part is not None
    ]
    if rows.features is not None:
        values += map(pl.Series, rows.features.T)
    if rows.columns is not None:
        values += rows.columns.get_columns()
    table = pl.DataFrame({str(i): column for i, column in enumerate(values)})
    return table.filter(along).sort(table.columns).equals(table.filter(back).sort(table.columns))
