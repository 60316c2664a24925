"""Many small graphs from tables that have a graph id column."""

from dataclasses import replace

import numpy as np
import polars as pl
import torch

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.lookup import positions
from edgewise.io.tables import ids, names
from edgewise.io.tables.nodes import Keyed, check_known, id_column
from edgewise.io.tables.sources import load
from edgewise.io.tables.table import Findings, Table
from edgewise.settings import ReadOptions
from edgewise.sparse.features import take_rows
from edgewise.wording import count


def graph_column(table: Table) -> str | None:
    if table.options.graph_id is not None:
        return table.given("graph_id", required=False)
    return names.with_role("graph_id", table.names)


def collected(graph: Graph, owners: pl.Series, options: ReadOptions, findings: Findings) -> Graph:
    """The graph with its nodes gathered by the graph that `owners` names for each."""
    assert graph.ids is not None
    if len(stray := owners.is_null().arg_true()):
        raise InputError(
            f"Node {graph.ids[stray[0]]!r} belongs to no graph. Give it a row with {owners.name!r} filled in."
        )
    keys, listed = ids.in_order(owners.unique()), None
    if options.graphs is not None:
        table = load(options.graphs, replace(options, id=None), findings, "graph")
        listed = Keyed.of(table, table.find(owners.name) or id_column(table, [keys], [owners.name]))
        if lacking := check_known(listed, keys, "the node and edge tables"):
            findings.notes.append(f"{table.title} lacks {count(lacking, 'graph')}, whose columns are blank.")
        keys = pl.concat([listed.keys, keys]).unique(maintain_order=True)
    owner, rows = positions(owners, keys), graph.rows
    if len(across := np.flatnonzero(owner[rows.src] != owner[rows.dst])):
        src, dst = (graph.ids[int(end[across[0]])] for end in (rows.src, rows.dst))
        raise InputError(
            f"The edge from {src!r} to {dst!r} joins two graphs. Remove it or, if {owners.name!r} does not "
            "name separate graphs, add --graph-id none."
        )
    order = np.argsort(owner, kind="stable")
    renumbered = np.argsort(order)
    labels = {owners.name: ids.as_given(keys, True)}
    for columns, of in (graph.table("node"), owner), (graph.table("edge"), owner[rows.src]):
        labels |= _shared(columns, of, len(keys))
    labels |= {} if listed is None else listed.at(keys).to_dict()
    findings.notes.append(
        f"{owners.name!r} divides the data into {count(len(keys), 'graph')}; --graph-id none joins them."
    )
    return graph.replace(
        structure=replace(rows, src=renumbered[rows.src], dst=renumbered[rows.dst]),
        x=None if graph.x is None else take_rows(graph.x, torch.from_numpy(order)),
        ids=graph.ids[order],
        columns=None if graph.columns is None else graph.columns[order],
        offsets=np.searchsorted(owner[order], np.arange(len(keys) + 1)),
        graph_columns=pl.DataFrame(labels),
        level="graph",
    )


def _shared(columns: pl.DataFrame, owner: np.ndarray, n: int) -> dict[str, pl.Series]:
    """The columns that have one value to a graph, such as its label, with a row for each graph."""
    shared = {}
    for column in columns:
        filled = column.is_not_null().to_numpy()
        graphs, first = np.unique(owner[filled], return_index=True)
        rows = pl.Series([None] * n, dtype=pl.Int64).scatter(graphs, np.flatnonzero(filled)[first])
        values = column.gather(rows)
        if len(graphs) and column.filter(filled).equals(values.gather(owner[filled])):
            shared[column.name] = values
    return shared
