"""NetworkX graphs. Nodes are the ids, and attributes are columns."""

from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.graph.statistics import count_rows
from edgewise.io.formats.direction import relations
from edgewise.io.formats.parts import node_ids
from edgewise.io.formats.records import Records, given_ids
from edgewise.io.interop.arcs import arcs
from edgewise.sparse.features import densified

FEATURES = ("features", "feat", "x")


def from_networkx(network: Any, **options: Any) -> Graph:
    """A NetworkX graph of any class. The options are those of `read`, such as `weight="length"`.

    Nodes that are neither whole numbers nor text, such as tuples, get their text as an id. An attribute
    `features`, `feat` or `x` that is a vector of one length throughout becomes the feature matrix.
    """
    from edgewise.io.read import read

    return read(network, **options)


def convert(network: Any) -> Graph:
    """The nodes, edges and attributes, before any attribute is given a role."""
    given_ids(network)
    x, taken = _matrix([values for _, values in network.nodes(data=True)])
    place = {node: node for node in network}  # an end may be an equal of its node, such as 1.0 of 1
    records = Records()
    for node, values in network.nodes(data=True):
        records.node(node, {name: value for name, value in values.items() if name != taken})
    for src, dst, values in network.edges(data=True):
        records.edge(place[src], place[dst], values, network.is_directed())
    return records.graph(directed=network.is_directed()).replace(x=x, name=str(network.name or "graph"))


def to_networkx(graph: Graph, *, features: bool = False) -> Any:
    """A `Graph` or `DiGraph`, or their multigraph if repeated rows have a time, kind or column to keep.

    Ids that repeat across node types, or across the graphs of a collection, become `(type, id)` or
    `(graph, id)`. With `features`, each node's row of `x` is its attribute `features`.
    """
    import networkx as nx

    rows, directed = relations(graph)
    columns = _edge_columns(rows)
    repeats = count_rows(EdgeTable(rows.src, rows.dst, rows.n_nodes), directed).duplicates > 0
    if repeats and set(columns.columns) <= {"weight"} and isinstance(graph.structure, EdgeTable):
        rows, repeats = arcs(graph), False
        columns = _edge_columns(rows)
    network = ((nx.Graph, nx.DiGraph), (nx.MultiGraph, nx.MultiDiGraph))[repeats][directed](name=graph.name)

    nodes, groups = node_ids(graph).to_list(), _groups(graph)
    if len(set(nodes)) < len(nodes):
        nodes = list(zip(*groups.values(), nodes, strict=True))
    attributes = _records(graph.table("node"), len(nodes))
    if features and graph.x is not None:
        groups["features"] = list(densified(graph.x).numpy(force=True).copy())
    for name, values in groups.items():
        for record, value in zip(attributes, values, strict=True):
            record.setdefault(name, value)
    network.add_nodes_from(zip(nodes, attributes, strict=True))
    if len(network) < len(nodes):
        raise InputError("Two nodes of this graph have the same id, so NetworkX would merge them.")
    listed = zip(rows.src.tolist(), rows.dst.tolist(), _records(columns, len(rows)), strict=True)
    network.add_edges_from((nodes[src], nodes[dst], values) for src, dst, values in listed)
    return network


def _matrix(records: list[dict[Any, Any]]) -> tuple[np.ndarray | None, str | None]:
    for name in FEATURES:
        vectors = [np.asarray(record.get(name)) for record in records]
        numeric = all(vector.ndim == 1 and vector.dtype.kind in "biuf" for vector in vectors)
        if numeric and len({len(vector) for vector in vectors}) == 1:
            return np.array(vectors, np.float32), name
    return None, None


def _groups(graph: Graph) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    if graph.offsets is not None:
        groups["graph"] = np.repeat(np.arange(graph.n_graphs), np.diff(graph.offsets)).tolist()
    if graph.types:
        in_order = sorted(graph.types.items(), key=lambda item: item[1].start)
        groups["type"] = [name for name, nodes in in_order for _ in nodes]
    return groups


def _edge_columns(rows: EdgeTable) -> pl.DataFrame:
    kind = None if rows.kind is None else np.array(rows.kinds)[rows.kind]
    roles = {"weight": rows.weight, "time": rows.time, "kind": kind, "features": rows.features}
    columns = pl.DataFrame({name: values for name, values in roles.items() if values is not None})
    listed = [] if rows.columns is None else [values for values in rows.columns if values.name not in columns]
    return pl.DataFrame([*columns, *listed])


def _records(table: pl.DataFrame, n: int) -> list[dict[str, Any]]:
    """A dictionary for each row, without its blanks."""
    rows = table.iter_rows(named=True) if table.width else ({} for _ in range(n))
    return [{name: value for name, value in row.items() if value is not None} for row in rows]
