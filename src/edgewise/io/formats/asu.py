"""The layout of ASU's social media sets (Tang and Liu, 2009), in which a node is in any number of groups."""

from pathlib import Path

import polars as pl

from edgewise.errors import InputError
from edgewise.graph import EdgeTable, Graph
from edgewise.io.formats.parts import numbers
from edgewise.io.lookup import positions
from edgewise.settings import ReadOptions


def read(path: Path, options: ReadOptions) -> Graph:
    """`path` is the set's `group-edges.csv`."""
    ids = numbers(path.with_name("nodes.csv"), "id").to_series().unique(maintain_order=True).alias("id")

    def pairs(file: Path, *names: str) -> pl.DataFrame:
        table = numbers(file, "end")
        if table.width != 2:
            raise InputError(f"Each row of {file} must have 2 numbers.")
        table.columns = list(names)
        for name in set(names) - {"groups"}:
            dtype = ids.dtype if table[name].dtype == ids.dtype else pl.Float64
            places = pl.Series(name, positions(table[name].cast(dtype), ids.cast(dtype)))
            if len(unlisted := (places < 0).arg_true()):
                row = unlisted[0]
                raise InputError(
                    f"Row {row + 1} of {file} names node {table[name][row]}, which nodes.csv lacks."
                )
            table = table.with_columns(places)
        return table

    edges = pairs(path.with_name("edges.csv"), "src", "dst")
    groups = (
        pairs(path, "node", "groups").group_by("node").agg(pl.col("groups").unique().sort().cast(pl.String))
    )
    nodes = pl.DataFrame({"node": range(len(ids))}).join(groups, "node", how="left", maintain_order="left")
    folder = path.absolute().parent
    return Graph(
        EdgeTable(edges["src"].to_numpy(), edges["dst"].to_numpy(), len(ids)),
        ids=ids,
        columns=nodes.drop("node"),
        target=("groups",),
        name=(folder.parent if folder.name == "data" else folder).name,
    )
