"""The last step of reading: recording on the graph what was guessed about its columns."""

from collections import defaultdict
from itertools import chain

import polars as pl

from edgewise.errors import unknown
from edgewise.graph import Graph
from edgewise.io.tables import names
from edgewise.io.tables.roles import READING, column_roles
from edgewise.io.tables.table import Findings, Table
from edgewise.settings import ReadOptions

SHOWN = 12


def summarised(graph: Graph, tables: list[Table], options: ReadOptions, findings: Findings) -> Graph:
    """With the data's own target, the options that repeat this reading, and a note for each guess."""
    present = list(chain(*(graph.table(level).columns for level in ("node", "edge", "graph"))))

    def resolved(name: str) -> list[str]:
        found = [column for table in tables if (column := table.find(name))] + [names.find(name, present)]
        if not any(found) and not options.skip_absent:
            raise unknown("column", name, dict.fromkeys(present))
        return [column.replace(",", r"\,") for column in dict.fromkeys(found) if column]

    reading = {name: getattr(options, name) for name in READING if getattr(options, name) not in (None, ())}
    reading = {**graph.reading, **reading, **findings.options}
    reading["ignore"] = tuple(chain(graph.reading.get("ignore", ()), *map(resolved, options.ignore)))
    reading["column_kinds"] = (
        *graph.reading.get("column_kinds", ()),
        *(f"{column}={kind}" for name, kind in options.kinds().items() for column in resolved(name)),
    )
    graph = graph.replace(reading=reading)
    if tables and not graph.target:
        graph = graph.replace(target=_own_target(graph))
    notes = [*graph.notes, *findings.notes]
    for level in ("node", "edge") if tables else ():
        listed = defaultdict(list)
        for name, role in column_roles(graph, level).items():
            listed[role].append(name)
        parts = [
            f"{', '.join(columns[:SHOWN])}{f' and {len(columns) - SHOWN:,} more' * (len(columns) > SHOWN)} "
            f"({role})"
            for role, columns in listed.items()
        ]
        notes += [f"{level.title()} columns: {'; '.join(parts)}."] * bool(parts)
    return graph.replace(notes=tuple(dict.fromkeys(notes)))


def _own_target(graph: Graph) -> tuple[str, ...]:
    """A column named as labels are, or the one column beside the ids in a table without a header."""
    if graph.level == "edge":
        return ()
    spoken = ReadOptions(ignore=graph.reading.get("ignore", ())).ignore
    columns = [name for name in graph.table(graph.level).columns if name not in spoken]
    name = "column_2" if columns == ["column_2"] else names.with_role("target", columns)
    if name is None:
        return ()
    column = graph.table(graph.level)[name]
    # Gephi calls the caption of a node its label.
    captions = column.dtype == pl.String and column.count() > 2 and column.drop_nulls().is_unique().all()
    return () if captions else (name,)
