"""The tables of one graph: the ends of each edge table, the ids of each node table, and their node types."""

import os
from dataclasses import dataclass, replace
from typing import Any

from edgewise.errors import InputError
from edgewise.io import formats
from edgewise.io.tables import adjacency, ids, names, nodes
from edgewise.io.tables.collection import graph_column
from edgewise.io.tables.ends import PLAIN, Pair, Side, end_columns, end_types, owner
from edgewise.io.tables.features import Features
from edgewise.io.tables.sources import load, located
from edgewise.io.tables.table import Findings, Table
from edgewise.settings import ReadOptions
from edgewise.settings.reading import named_sources


@dataclass(eq=False)
class Relation:
    """One edge table on its way to becoming rows of the graph."""

    name: str | None
    table: Table
    ends: Pair
    graph_id: str | None
    types: Pair = (PLAIN, PLAIN)


@dataclass(eq=False)
class Listing:
    """One node table, likewise."""

    table: Table
    side: Side
    graph_id: str | None


def stem_of(source: Any) -> str | None:
    if not isinstance(source, str | os.PathLike):
        return None
    path, sheet = located(source)
    return sheet or formats.stem(path)


def load_relations(
    source: Any, node_tables: list[Table], features: Features | None, options: ReadOptions, findings: Findings
) -> list[Relation]:
    # Only a column without blanks can be the one that every edge refers to.
    known = [ids.keys(table.cells[name]) for table in node_tables for name in nodes.candidates(table)[:8]]
    known = [keys for keys in known if not keys.has_nulls()]
    sources = [*named_sources([source]), *named_sources(options.edges)]
    relations = []
    for position, (name, each) in enumerate(sources, 1):
        table = load(each, _for_table(options, position, len(sources)), findings, "edge")
        table = adjacency.as_edges(table, features.keys if features else None)
        ends = end_columns(table, known)
        graph_id = graph_column(table)
        relations.append(Relation(name, table, ends, None if graph_id in ends else graph_id))
    # Tables with the same columns, one of which gives the kinds, are parts of one table.
    columns = {frozenset(relation.table.names) for relation in relations}
    kinded = options.edge_kind not in (None, "none") or names.with_role("edge_kind", relations[0].table.names)
    if len(relations) > 1 and not (len(columns) == 1 and kinded and not any(r.name for r in relations)):
        for position, (relation, (_, each)) in enumerate(zip(relations, sources, strict=True), 1):
            relation.name = relation.name or stem_of(each) or f"edges_{position}"
    return relations


def _for_table(options: ReadOptions, position: int, tables: int) -> ReadOptions:
    """`src` and `dst` with an entry for each edge table give each table its own."""
    entries = {role: (getattr(options, role) or "").split(",") for role in ("src", "dst")}
    own: dict[str, Any] = {
        role: each[position - 1] for role, each in entries.items() if len(each) == tables > 1
    }
    return replace(options, **own)


def place_listings(node_tables: list[tuple[str | None, Table]], relations: list[Relation]) -> list[Listing]:
    ends = [relation.table.cells[name] for relation in relations for name in relation.ends]
    wanted = [ids.sampled(end) for end in ends] if node_tables else []
    listings = []
    for type, table in node_tables:
        table = nodes.with_first_row(table, wanted)
        id = nodes.id_column(table, wanted, [end.name for end in ends])
        table.findings.chose("id", id)
        graph_id = graph_column(table)
        listings.append(
            Listing(table, Side(type, id, ids.keys(table.cells[id])), None if graph_id == id else graph_id)
        )
    return listings


def assign_types(relations: list[Relation], listings: list[Listing], findings: Findings) -> None:
    """Give each end, and each node table that was not named, its node type."""
    unnamed = [listing for listing in listings if listing.side.type is None]
    stems = {names.stem(listing.side.id) for listing in unnamed}
    if len(stems) > 1 and all(stems):
        for listing in unnamed:
            listing.side = replace(listing.side, type=names.stem(listing.side.id))
    for relation in relations:
        relation.types = end_types(relation.table, relation.ends, [listing.side for listing in listings])
    typed = [relation for relation in relations if relation.types != (PLAIN, PLAIN)]
    seen = [
        Side(type, name, ids.sampled(relation.table.cells[name]))
        for relation in (typed if len(typed) < len(relations) else ())
        for type, name in zip(relation.types, relation.ends, strict=True)
    ]
    for relation in relations:
        if typed and relation not in typed:  # such as friendships among the users who rate films
            relation.types = (_type_among(relation, seen),) * 2
    for end, role in enumerate(("src", "dst")):
        entries = (f"{r.types[end]}={r.ends[end]}".removeprefix(f"{PLAIN}=") for r in relations)
        findings.options[role] = ",".join(entries)
    findings.options["bipartite"] = any(relation.types[0] != relation.types[1] for relation in relations)
    for listing in listings:
        if listing.side.type is None and typed:
            mentions = [r for r in typed if names.stem(listing.side.id) in map(names.stem, r.ends)]
            relation = (mentions or typed)[0]
            end = owner(relation.table, relation.ends, listing.side) if len(set(relation.types)) > 1 else 0
            listing.side = replace(listing.side, type=relation.types[end])
    for relation in typed:
        if relation.types[0] != relation.types[1]:
            relation.table.note(
                f"edges join two types of node, {' and '.join(relation.types)}; --no-bipartite makes them "
                "one."
            )


def _type_among(relation: Relation, sides: list[Side]) -> str:
    """The type of a table whose two ends are alike, when other tables have several types."""
    words = {word for name in relation.ends for word in names.words(name)}
    values = ids.sampled(relation.table.cells[relation.ends[0]])
    fitting = {side.type for side in sides if side.type and side.type in words}
    fitting = fitting or {str(side.type) for side in sides if ids.share(values, side.keys) > 0.2}
    if len(fitting) != 1:
        type, (src, dst) = sides[0].type, relation.ends
        raise InputError(
            f"Cannot tell which type of node {relation.table.title} joins. Say so, as in --src {type}={src} "
            f"--dst {type}={dst}."
        )
    return str(fitting.pop())
