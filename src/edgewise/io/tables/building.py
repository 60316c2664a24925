"""Edge and node tables to a `Graph`."""

from typing import Any

import polars as pl

from edgewise.errors import InputError
from edgewise.graph import Graph
from edgewise.io.tables import ids
from edgewise.io.tables.collection import collected
from edgewise.io.tables.edges import ROLES
from edgewise.io.tables.ends import PLAIN
from edgewise.io.tables.features import ONE_TYPE, Features, aligned, load_features
from edgewise.io.tables.nodes import Keyed
from edgewise.io.tables.numbering import Nodes, number_nodes
from edgewise.io.tables.relations import (
    Listing,
    Relation,
    assign_types,
    load_relations,
    place_listings,
    stem_of,
)
from edgewise.io.tables.rows import coded_ends, edge_rows
from edgewise.io.tables.sources import load
from edgewise.io.tables.summary import summarised
from edgewise.io.tables.table import Findings, Table
from edgewise.settings import ReadOptions
from edgewise.settings.reading import named_sources


def read_tables(source: Any, options: ReadOptions | None = None) -> Graph:
    """The graph of an edge table, with the other tables that `options` names."""
    options, findings = options or ReadOptions(), Findings()
    findings.options |= dict.fromkeys((*ROLES, "graph_id"), "none")
    node_tables = [
        (type, load(each, options, findings, "node")) for type, each in named_sources(options.nodes)
    ]
    features = load_features(options, findings)
    relations = load_relations(source, [table for _, table in node_tables], features, options, findings)
    listings = place_listings(node_tables, relations)
    assign_types(relations, listings, findings)
    tables = [each.table for each in (*relations, *listings)]  # type: ignore[attr-defined]
    _check_roles(tables, options)

    coded = [coded_ends(relation, listings) for relation in relations]
    local = any(relation.graph_id for relation in relations)
    listed: dict[str, list[Keyed]] = {}
    for listing in listings:
        keyed = Keyed.of(listing.table, listing.side.id, listing.graph_id if local else None)
        listed.setdefault(listing.side.type or PLAIN, []).append(keyed)
    every = number_nodes(
        [end for ends in coded for end in ends], listed, _extra(features, listings, local), findings
    )
    rows, directed = edge_rows(relations, coded, every)
    if features and len(every.types) > 1:
        raise InputError(ONE_TYPE)
    graph = Graph(
        rows,
        None if features is None else aligned(features, every.keys, every.listed, findings),
        ids=every.ids,
        columns=every.columns,
        directed=directed if options.directed is None else options.directed,
        types=every.types if len(every.types) > 1 else {},
        name=stem_of(named_sources([source])[0][1]) or "graph",
    )
    if (owners := _owners(graph, every, relations, listings)) is not None:
        findings.chose("graph_id", owners.name)
        graph = collected(graph, owners, options, findings)
    elif options.graphs is not None:
        raise InputError(
            "--graphs needs a column that says which graph each row belongs to. Name it with --graph-id."
        )
    return summarised(graph, tables, options, findings)


def _check_roles(tables: list[Table], options: ReadOptions) -> None:
    """With several tables, a column that an option names must be in one of them."""
    for role in () if options.skip_absent else ("id", "src", "dst", *ROLES, "graph_id"):
        wanted = getattr(options, role) or "none"
        for entry in () if wanted == "none" or any(wanted in t.names for t in tables) else wanted.split(","):
            column = entry.rpartition("=")[2]
            if not any(table.find(column) for table in tables) and (role != "id" or options.nodes):
                raise tables[-1 if role == "id" else 0].lacks(column)


def _extra(features: Features | None, listings: list[Listing], local: bool) -> pl.Series | None:
    """Nodes that only the features mention."""
    return features.keys if features and not listings and not local else None


def _owners(
    graph: Graph, every: Nodes, relations: list[Relation], listings: list[Listing]
) -> pl.Series | None:
    """The graph of each node, if the tables name one."""
    on_edges = [relation.graph_id for relation in relations if relation.graph_id]
    on_nodes = [listing.graph_id for listing in listings if listing.graph_id]
    if not on_edges and not on_nodes:
        return None
    if graph.types or 0 < len(on_edges) < len(relations):
        raise InputError(
            "A collection has one type of node, and a graph id in every edge table. Add --no-bipartite, or "
            "--graph-id none."
        )
    if on_edges:
        return every.keys.str.split(ids.WITHIN).list.first().alias(on_edges[0])
    return ids.keys(graph.table("node")[on_nodes[0]])
