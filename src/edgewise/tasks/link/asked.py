"""Reading the pairs that a user wants scored."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import EdgewiseWarning, InputError
from edgewise.graph import Graph
from edgewise.io.tables import ids, names
from edgewise.io.tables.ends import end_columns
from edgewise.io.tables.sources import load
from edgewise.io.tables.table import Findings, Table
from edgewise.settings import ReadOptions
from edgewise.tasks.growth import end_names, find_nodes, with_nodes
from edgewise.tasks.learned import node_ids


def read_pairs(
    source: Any, graph: Graph, types: tuple[str, ...]
) -> tuple[Graph, list[np.ndarray], list[pl.Series]]:
    """The graph with any new nodes added, the two ends of each pair, and their ids as they were given."""
    table = load(_as_table(source, graph), ReadOptions(), Findings(), "edge")
    columns = [table.cells[name] for name in _end_columns(table, graph)]
    keys, sides = [ids.keys(column) for column in columns], types or (None, None)
    for column in keys:
        if column.has_nulls():
            row = column.is_null().arg_true()[0]
            raise InputError(f"{table.place(row)}: {column.name!r} is blank. Fill it in, or remove the row.")
    new = [each.filter(find_nodes(graph, side, each) < 0) for side, each in zip(sides, keys, strict=True)]
    if count := len(strangers := pl.concat(new)):
        if count > table.cells.height:
            raise InputError(
                f"Most ids in {table.title}, such as {ids.examples(strangers)}, are not among those of "
                f"{graph.name}, such as {ids.examples(_some_ids(graph))}. Spell them alike, or list new "
                "nodes with --nodes."
            )
        warnings.warn(
            f"{table.title} names nodes that {graph.name} lacks, such as "
            f"{ids.examples(strangers.unique(maintain_order=True))}. They are scored as new nodes.",
            EdgewiseWarning,
            stacklevel=3,
        )
        for side, each in zip(sides, new, strict=True):
            graph = with_nodes(graph, side, each)
    return graph, [find_nodes(graph, side, each) for side, each in zip(sides, keys, strict=True)], columns


def _as_table(source: Any, graph: Graph) -> Any:
    """A list or array of pairs as a frame, and anything else as it is."""
    if not isinstance(source, list | tuple | np.ndarray):
        return source
    rows = source.tolist() if isinstance(source, np.ndarray) else source
    if not all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
        raise InputError("Each pair must be two ids, as in pairs=[('alice', 'bob')].")
    return pl.DataFrame(
        [pl.Series(name, [row[k] for row in rows], strict=False) for k, name in enumerate(end_names(graph))]
    )


def _end_columns(table: Table, graph: Graph) -> tuple[str, ...]:
    """Those named as in the graph's own table, and otherwise the ones that the reader would take."""
    found = [names.find(name, table.names) for name in end_names(graph)]
    if all(found):
        return tuple(map(str, found))
    ends = end_columns(replace(table, options=ReadOptions()), [ids.keys(_some_ids(graph))])
    return ends[::-1] if ends[0] == found[1] or ends[1] == found[0] else ends


def _some_ids(graph: Graph) -> pl.Series:
    return ids.spelled(node_ids(graph))
