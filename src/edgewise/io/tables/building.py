"""Edge and node tables to a `Graph`."""

import os
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.graph.parts import by_parts, joined, together
from edgewise.io.tables import adjacency, ids, names, nodes
from edgewise.io.tables.collection import collected, graph_column
from edgewise.io.tables.edges import BLANK_KIND, ROLES, Attributes, named_kinds, numbered_kinds
from edgewise.io.tables.ends import PLAIN, Pair, Side, end_columns, end_types, owner
from edgewise.io.tables.features import Features, aligned, load_features
from edgewise.io.tables.nodes import Keyed
from edgewise.io.tables.numbering import End, Nodes, number_nodes
from edgewise.io.tables.sources import load, located
from edgewise.io.tables.summary import summarised
from edgewise.io.tables.table import Findings, Table
from edgewise.io.tables.values import NO_ID
from edgewise.settings import ReadOptions
from edgewise.settings.reading import named_sources
from edgewise.wording import count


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


def read_tables(source: Any, options: ReadOptions | None = None) -> Graph:
    """The graph of an edge table, with the other tables that `options` names."""
    options, findings = options or ReadOptions(), Findings()
    findings.options |= dict.fromkeys((*ROLES, "graph_id"), "none")
    node_tables = [
        (type, load(each, options, findings, "node")) for type, each in named_sources(options.nodes)
    ]
    features = load_features(options, findings)
    relations = _relations(source, [table for _, table in node_tables], features, options, findings)
    listings = _listings(node_tables, relations)
    _assign_types(relations, listings, findings)
    tables = [each.table for each in (*relations, *listings)]  # type: ignore[attr-defined]
    _check_roles(tables, options)

    coded = [_coded(relation, listings) for relation in relations]
    local = any(relation.graph_id for relation in relations)
    listed: dict[str, list[Keyed]] = {}
    for listing in listings:
        keyed = Keyed.of(listing.table, listing.side.id, listing.graph_id if local else None)
        listed.setdefault(listing.side.type or PLAIN, []).append(keyed)
    every = number_nodes(
        [end for ends in coded for end in ends], listed, _extra(features, listings, local), findings
    )
    rows, directed = _rows(relations, coded, every)
    if features and len(every.types) > 1:
        raise InputError("--features cannot tell node types apart. Give each type's features with --nodes.")
    graph = Graph(
        rows,
        None if features is None else aligned(features, every.keys, every.listed, findings),
        ids=every.ids,
        columns=every.columns,
        directed=directed if options.directed is None else options.directed,
        types=every.types if len(every.types) > 1 else {},
        name=_stem(named_sources([source])[0][1]) or "graph",
    )
    if (owners := _owners(graph, every, relations, listings)) is not None:
        findings.chose("graph_id", owners.name)
        graph = collected(graph, owners, options, findings)
    elif options.graphs is not None:
        raise InputError(
            "--graphs needs a column that says which graph each row belongs to. Name it with --graph-id."
        )
    return summarised(graph, tables, options, findings)


def _stem(source: Any) -> str | None:
    if not isinstance(source, str | os.PathLike):
        return None
    path, sheet = located(source)
    return sheet or Path(path.name.removesuffix(".gz")).stem


def _relations(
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
            relation.name = relation.name or _stem(each) or f"edges_{position}"
    return relations


def _for_table(options: ReadOptions, position: int, tables: int) -> ReadOptions:
    """`src` and `dst` with an entry for each edge table give each table its own."""
    entries = {role: (getattr(options, role) or "").split(",") for role in ("src", "dst")}
    own: dict[str, Any] = {
        role: each[position - 1] for role, each in entries.items() if len(each) == tables > 1
    }
    return replace(options, **own)


def _listings(node_tables: list[tuple[str | None, Table]], relations: list[Relation]) -> list[Listing]:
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


def _assign_types(relations: list[Relation], listings: list[Listing], findings: Findings) -> None:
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


def _check_roles(tables: list[Table], options: ReadOptions) -> None:
    """With several tables, a column that an option names must be in one of them."""
    for role in () if options.skip_absent else ("id", "src", "dst", *ROLES, "graph_id"):
        wanted = getattr(options, role) or "none"
        for entry in () if wanted == "none" or any(wanted in t.names for t in tables) else wanted.split(","):
            column = entry.rpartition("=")[2]
            if not any(table.find(column) for table in tables) and (role != "id" or options.nodes):
                raise tables[-1 if role == "id" else 0].lacks(column)


def _coded(relation: Relation, listings: list[Listing]) -> list[End]:
    table, ends = relation.table, []
    graphs = ids.Coded.of(table.cells[relation.graph_id]) if relation.graph_id else None
    if graphs and len(blank := np.flatnonzero(graphs.codes < 0)):
        raise InputError(
            f"{table.place(blank[0])}: {relation.graph_id!r} is blank. Fill it in, or add --graph-id none."
        )
    both = together(ids.Coded.of, [table.cells[name] for name in relation.ends], table.cells.height)
    listed = {key for each in listings for key in each.side.keys.filter(each.side.keys.is_in(NO_ID))}
    both = [coded.without([mark for mark in NO_ID if mark not in listed]) for coded in both]
    _refuse_ditto(relation, *both)
    for type, name, coded in zip(relation.types, relation.ends, both, strict=True):
        ids.check_spelling(table, name, coded.keys)
        ends.append(
            End(
                type, table.title, coded.within(graphs) if graphs else coded, ids.may_be_integers(table, name)
            )
        )
    return ends


def _refuse_ditto(relation: Relation, src: ids.Coded, dst: ids.Coded) -> None:
    """A sheet with merged cells names each node once, and leaves the cells below it blank."""
    table, blank = relation.table, src.codes < 0
    often = np.count_nonzero(blank) >= max(2, len(blank) / 3) and not blank[0]
    if often and table.textual and len(src.keys) == np.count_nonzero(~blank) and (dst.codes >= 0).all():
        raise InputError(
            f"{table.place(int(blank.argmax()))}: {relation.ends[0]!r} is blank, as in "
            f"{count(int(blank.sum()), 'row')} in all. If that means the same as above, fill it down. If "
            "not, remove those rows."
        )


def _extra(features: Features | None, listings: list[Listing], local: bool) -> pl.Series | None:
    """Nodes that only the features mention."""
    return features.keys if features and not listings and not local else None


def _rows(relations: list[Relation], coded: list[list[End]], every: Nodes) -> tuple[EdgeTable, bool]:
    sources, targets, parts = [], [], []
    for relation, ends in zip(relations, coded, strict=True):
        table = relation.table
        src, dst = together(every.numbers, ends, table.cells.height)
        whole = (src >= 0) & (dst >= 0)
        if not whole.all():
            if len(dropped := table.rows.filter(~whole).drop_nulls()):
                if len(dropped) == len(whole):
                    raise InputError(
                        f"No row of {table.title} has both {relation.ends[0]!r} and {relation.ends[1]!r}. "
                        "Name the ends with --src and --dst."
                    )
                table.note(
                    f"left out {count(len(dropped), 'row')} with a blank end, the first being row "
                    f"{dropped[0]}."
                )
            table = table.where(pl.Series(whole))
            src, dst = (by_parts(np.compress, whole, end) for end in (src, dst))
        part = Attributes.of(table, {*relation.ends, relation.graph_id or ""})
        if len(relations) > 1 and relation.name:
            part = replace(part, kind=named_kinds(relation.name, part.kind, len(src)))
        sources.append(src)
        targets.append(dst)
        parts.append(part)
    heights = [len(src) for src in sources]
    fields: dict[str, Any] = {"columns": nodes.one_below_another([part.columns for part in parts], heights)}
    if any(part.weight is not None for part in parts):
        weights = (
            [np.broadcast_to(1.0, n)] if p.weight is None else map(pl.Series.to_numpy, p.weight.get_chunks())
            for p, n in zip(parts, heights, strict=True)
        )
        fields["weight"] = joined(chain.from_iterable(weights), sum(heights))
    times = [part.time for part in parts if part.time is not None]
    if len(times) == len(parts):
        fields["time"] = by_parts(pl.Series.to_numpy, nodes.stacked(times))
    elif times:
        relations[0].table.findings.notes.append("Only some edge tables have times, so the graph has none.")
    if any(part.kind is not None for part in parts):
        kinds = [
            named_kinds(BLANK_KIND, None, n) if p.kind is None else p.kind
            for p, n in zip(parts, heights, strict=True)
        ]
        fields["kind"], fields["kinds"] = numbered_kinds(pl.concat(kinds))
    src, dst = (each[0] if len(each) == 1 else joined(each, sum(heights)) for each in (sources, targets))
    rows = EdgeTable(src, dst, len(every.keys), **fields)
    return rows, any(part.directed for part in parts)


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
