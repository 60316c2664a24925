"""The read options, applied to a graph that did not come from tables."""

from dataclasses import replace
from typing import Any

import polars as pl

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph
from edgewise.io.formats.records import column, given_ids
from edgewise.settings import ReadOptions

FIELDS = {"weight": "weight", "time": "time", "edge_kind": "kind"}
FOR_TABLES = (
    "edges",
    "graphs",
    "src",
    "dst",
    "graph_id",
    "smiles",
    "points",
    "neighbors",
    "radius",
    "delaunay",
)


def with_roles(graph: Graph, options: ReadOptions, used: tuple[str, ...] = ()) -> Graph:
    """Set the direction, and take the weight, time and kind of each edge from its attributes.

    The rules are those for an edge table, except that a format may suggest columns in `graph.reading`.
    `used` names the options for tables that the format has made use of.
    """
    for option in () if options.skip_absent else FOR_TABLES:
        if option not in used and repr(getattr(options, option)) not in ("None", "False", "()", "'none'"):
            raise InputError(
                f"--{option.replace('_', '-')} is for tables, and this is a graph already. Leave it out."
            )
    if options.directed is not None and options.directed != graph.directed:
        graph = graph.replace(directed=options.directed)
    if options.id and not options.nodes:
        graph = _with_ids(graph, options)
    if not graph.table("edge").width and not any(getattr(options, role) for role in FIELDS):
        return graph
    from edgewise.io.tables import names
    from edgewise.io.tables.edges import Attributes, numbered_kinds
    from edgewise.io.tables.table import Findings, Table

    cells, findings = graph.table("edge"), Findings()
    spoken = {*options.ignore, *(getattr(options, role) for role in FIELDS)}
    suggested = {role: graph.reading.get(role) for role in FIELDS if getattr(options, role) is None}
    suggested = {role: name for role, name in suggested.items() if name in {*cells.columns, "none"} - spoken}
    options = replace(options, edges=(), **suggested)  # type: ignore[arg-type]
    weight = names.find(options.weight or names.with_role("weight", cells.columns) or "", cells.columns)
    if weight and cells[weight].has_nulls():  # writers leave out a weight of 1
        findings.notes.append(f"Edges without {weight!r}, {cells[weight].null_count():,} of them, weigh 1.")
        cells = cells.with_columns(pl.col(weight).fill_null(1))
    numbers = pl.int_range(1, len(cells) + 1, eager=True)
    found = Attributes.of(Table(cells, "The edge list", numbers, options, findings, textual=False), set())

    fields: dict[str, Any] = {
        field: None for role, field in FIELDS.items() if getattr(options, role) == "none"
    }
    for field in "weight", "time":
        if (values := getattr(found, field)) is not None:
            fields[field] = values.to_numpy(writable=True)
    if found.kind is not None or "kind" in fields:
        fields["kind"], fields["kinds"] = (None, ()) if found.kind is None else numbered_kinds(found.kind)
    notes = [
        f"{name!r} gives each edge's {FIELDS[role]}." for role, name in suggested.items() if name != "none"
    ]
    others = {option: value for option, value in graph.reading.items() if option not in FIELDS}
    return graph.replace(
        structure=replace(graph.rows, columns=found.columns if found.columns.width else None, **fields),
        reading=others
        | {role: "none" for role in FIELDS if getattr(options, role) == "none"}
        | findings.options,
        notes=tuple(dict.fromkeys((*graph.notes, *notes, *findings.notes))),
    )


def _with_ids(graph: Graph, options: ReadOptions) -> Graph:
    """A node attribute as the ids, in place of the file's own."""
    name, columns = str(options.id), graph.table("node")
    if name not in columns:
        if options.skip_absent or name == "id":
            return graph
        raise unknown("node attribute", name, columns.columns)
    if columns[name].has_nulls():
        raise InputError(
            f"Node {columns[name].is_null().arg_true()[0] + 1} has no {name!r} to serve as its id."
        )
    ids = given_ids(
        column(name, columns[name].to_list(), as_ids=True), graph.offsets is None and not graph.types
    )
    return graph.replace(ids=ids, columns=columns.drop(name), reading={**graph.reading, "id": name})
