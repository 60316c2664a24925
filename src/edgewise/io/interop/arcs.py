"""A graph as the arcs that a matrix or PyG expects."""

from dataclasses import replace

from edgewise.graph import EdgeTable, Graph


def arcs(graph: Graph) -> EdgeTable:
    """Repeats merged by the rule of the message graph. An undirected edge is an arc each way."""
    rows = EdgeTable.of(graph.edges)
    if not isinstance(graph.structure, EdgeTable):
        return rows
    kinds = graph.rows.kinds
    if graph.directed and rows.kind is not None:  # the kinds after the listed ones are the messages sent back
        rows = rows.take((rows.kind < max(len(kinds), 1)).nonzero()[0])
    return replace(rows, kind=rows.kind if kinds else None, kinds=kinds)
