"""What each column of a graph is for."""

from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from edgewise.graph import Graph
from edgewise.io.tables import names
from edgewise.io.tables.kinds import kind_of
from edgewise.settings import ReadOptions
from edgewise.settings.reading import COLUMN_KINDS

# The options that `Graph.reading` holds. They describe the data, and none is a path or a file's layout.
READING = (
    *("id", "src", "dst", "weight", "time", "edge_kind", "graph_id", "smiles", "bipartite"),
    *("ignore", "column_kinds", "decimal", "date_order", "missing", "feature_count"),
    *("points", "neighbors", "radius", "delaunay"),
)


def repeatable(graph: Graph) -> dict[str, Any]:
    """The read options with which other data is read as this graph was."""
    return {name: value for name, value in graph.reading.items() if name in READING}


def column_roles(graph: Graph, level: str) -> dict[str, str]:
    """For each column of a level, its kind if it is a feature, and otherwise why it is not."""
    table, reading = graph.table(level), graph.reading
    options = ReadOptions(ignore=reading.get("ignore", ()), column_kinds=reading.get("column_kinds", ()))
    given = options.kinds() | dict.fromkeys(options.ignore, "ignored")
    for role in ("weight", "time", "edge_kind", "graph_id") if level == "edge" else ("graph_id",):
        if (named := reading.get(role, "none")) != "none":
            given |= dict.fromkeys((named, *named.split(",")), role.replace("_", " "))
    given |= dict.fromkeys(_withheld(graph, level, graph.target, graph.level), "target")
    present = set(table.columns)
    spelled = {name if name in present else names.find(name, present): role for name, role in given.items()}
    roles = {}
    for column in table:
        role = spelled.get(column.name) or kind_of(column)
        if role in COLUMN_KINDS and column.null_count() == len(column):
            role = "empty"
        elif (
            role in COLUMN_KINDS and len(column) > 1 and column.head(100).n_unique() == 1 == column.n_unique()
        ):
            role = "constant"
        roles[column.name] = role
    return roles


def feature_kinds(
    graph: Graph, level: str, exclude: Collection[str] = (), of: str | None = None
) -> dict[str, str]:
    """The kind of each column that is a feature. `of` is the level that the `exclude` names belong to."""
    roles, withheld = column_roles(graph, level), _withheld(graph, level, exclude, of)
    return {name: role for name, role in roles.items() if role in COLUMN_KINDS and name not in withheld}


def _withheld(graph: Graph, level: str, labels: Collection[str], of: str | None) -> set[str]:
    """A graph's `label` may be repeated on its nodes, or its nodes may have a `label` of their own."""
    table = graph.table(level)
    if of != "graph" or level == "graph" or graph.offsets is None:
        return set(labels)
    nodes = np.arange(graph.n_nodes) if level == "node" else graph.rows.src
    owner = pl.Series(np.searchsorted(graph.offsets, nodes, side="right"))
    return {
        name
        for name in labels
        if name not in table
        or table.select(pl.col(name).drop_nulls().n_unique().over(owner).max() <= 1).item()
    }
