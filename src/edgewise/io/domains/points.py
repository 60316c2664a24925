"""Tables of points, joined to their nearest neighbours, within a radius, or by Delaunay triangles."""

from typing import Any

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph, geometry
from edgewise.io.formats import JOINING
from edgewise.io.tables import ids, names
from edgewise.io.tables.collection import collected, graph_column
from edgewise.io.tables.sources import load
from edgewise.io.tables.summary import summarised
from edgewise.io.tables.table import Findings, Table
from edgewise.settings import ReadOptions

NEIGHBORS = 8


def asks_for_points(options: ReadOptions) -> bool:
    return bool(options.points) or options.delaunay or (options.neighbors, options.radius) != (None, None)


def join(at: np.ndarray, options: ReadOptions) -> EdgeTable:
    """The rows that the options ask for. With neighbours or Delaunay, the radius leaves out longer edges."""
    if options.delaunay:
        if options.neighbors is not None:
            raise InputError("Points are joined by --neighbors or by --delaunay. Give one of them.")
        return geometry.delaunay(at, options.radius)
    if options.radius is not None and options.neighbors is None:
        return geometry.within(at, options.radius)
    rows = geometry.nearest(at, NEIGHBORS if options.neighbors is None else options.neighbors, options.radius)
    return rows if options.directed else rows.take(rows.first_rows())


def read(source: Any, options: ReadOptions) -> Graph:
    """A node for each row. With a graph id column, each graph's points are joined among themselves."""
    findings = Findings()
    table = load(source, options, findings, "table")
    axes, graph_id = _axes(table), table.given("graph_id") or graph_column(table)
    id = _id_column(table, axes, graph_id)
    columns = table.typed({id or "", graph_id or ""}, dict.fromkeys(axes, "number"))
    at = columns.select(axes).cast(pl.Float64).to_numpy()
    if not len(at):
        raise InputError(f"{table.title} has no rows.")
    if len(bad := np.flatnonzero(~np.isfinite(at).all(1))):
        raise InputError(
            f"{table.place(bad[0])}: a coordinate is blank or infinite. Fill it in, or remove the row."
        )
    owners = ids.keys(table.cells[graph_id]) if graph_id else pl.zeros(len(at), eager=True)
    own = pl.Series("id", np.arange(len(at)))
    if id:
        own = ids.as_given(ids.spelled(table.cells[id]), ids.may_be_integers(table, id))
        keys = pl.DataFrame({"graph": owners, "id": own})
        if len(bad := (keys.is_duplicated() | own.is_null()).arg_true().to_numpy()):
            raise InputError(
                f"{table.place(bad[0])}: the id {own[int(bad[0])]!r} is blank or repeated. Correct it."
            )
    rows = _joined_in_groups(at, owners, options) if graph_id else join(at, options)
    table.note(f"points at ({', '.join(axes[:6])}{', ...' * (len(axes) > 6)}) are joined {_rule(options)}.")
    graph = Graph(rows, ids=own, columns=columns, directed=bool(options.directed))
    if graph_id:
        findings.chose("graph_id", graph_id)
        graph = collected(graph, owners, options, findings)
    rule = {name: getattr(options, name) for name in JOINING if getattr(options, name)}
    findings.options |= rule | {"points": tuple(name.replace(",", r"\,") for name in axes)}
    return summarised(graph, [table], options, findings)


def _axes(table: Table) -> list[str]:
    if wanted := table.options.points:
        if lacking := [name for name in wanted if table.find(name) is None]:
            raise table.lacks(lacking[0])
        return list(dict.fromkeys(table.find(name) or name for name in wanted))
    named = [found for axis in "xyz" if (found := table.find(axis))]
    if len(named) > 1:
        return named
    if not table.headed and not table.options.id and not table.options.graph_id:
        return table.names
    raise InputError(
        f"{table.title} has no columns x and y. Name the coordinates, as in --points east,north."
    )


def _id_column(table: Table, axes: list[str], graph_id: str | None) -> str | None:
    """The column `id`, or else one such as `cell_id` that tells the points of each graph apart."""
    if table.options.id is not None:
        return table.given("id")
    named = [name for name in table.names if names.is_id(name) and name not in (*axes, graph_id)]
    within = [graph_id] if graph_id else []
    apart = (name for name in named if table.cells.select(name, *within).is_unique().all())
    return names.find("id", named) or next(apart, None)


def _joined_in_groups(at: np.ndarray, owners: pl.Series, options: ReadOptions) -> EdgeTable:
    groups = owners.to_frame("graph").with_row_index().group_by("graph", maintain_order=True).agg("index")
    pairs = []
    for members in (each.to_numpy() for each in groups["index"]):
        rows = join(at[members], options)
        pairs.append(np.column_stack([members[rows.src], members[rows.dst]]))
    return geometry.joined(at, np.concatenate(pairs))


def _rule(options: ReadOptions) -> str:
    near = "" if options.radius is None else f"within {options.radius:g}"
    if near and not options.delaunay and options.neighbors is None:
        return near
    how = (
        "by Delaunay triangles" if options.delaunay else f"to their {options.neighbors or NEIGHBORS} nearest"
    )
    return f"{how} {near}".strip()
