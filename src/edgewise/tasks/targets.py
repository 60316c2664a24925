"""Finding the columns to predict, and what is wrong with them."""

import warnings
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from edgewise.errors import EdgewiseWarning, InputError, unknown
from edgewise.graph import Graph
from edgewise.io.encoding import Target, giveaways
from edgewise.io.tables.kinds import labels
from edgewise.io.tables.names import find


def columns(graph: Graph, level: str, target: str | Sequence[str] | None) -> pl.DataFrame:
    """The columns that `target` names, or else the data's own labels."""
    table = graph.table(level)
    if not table.width or (not target and (not graph.target or graph.level != level)):
        raise InputError(_lacking(graph, level))
    if isinstance(target, str) and target:
        target = [target] if find(target, table.columns) else [name.strip() for name in target.split(",")]
    found = {}
    for name in target or graph.target:
        if (column := find(name, table.columns)) is None:
            raise unknown(f"{level} column", name, table.columns)
        found[column] = table[column]
    return pl.DataFrame(found)


def strata(column: pl.Series, kind: str) -> np.ndarray | None:
    """Each row's class as a number, if the column holds classes."""
    if (Target.kind_of(column) if kind == "auto" else kind) != "classes" or column.dtype.is_nested():
        return None
    return labels(column).rank("dense").fill_null(0).to_numpy().astype(int)


def doubts(
    graph: Graph, level: str, targets: Sequence[Target], features: Collection[str], train: np.ndarray
) -> list[str]:
    """Refuse a target of one class, and warn of each feature that gives a target away."""
    if len(targets) == 1 and targets[0].kind == "classes" and targets[0].width < 2:
        raise InputError(
            f"Every labelled row of {targets[0].name!r} says {targets[0].classes[0]!r}, so there is nothing "
            "to tell apart. A blank means unknown: label some rows of another class too."
        )
    graph = graph.replace(level=level)  # another table may have a column of the target's name
    notes = [
        f"The column {column!r} alone gives {target.name!r} away. If new rows will lack it, --ignore it."
        for target in targets
        for column in giveaways(graph, target.name, train)
        if column in features
    ]
    for note in notes:
        warnings.warn(note, EdgewiseWarning, stacklevel=4)
    return notes


def describe(targets: Sequence[Target]) -> str:
    if len(targets) > 4:
        return f"{len(targets):,} targets"
    kinds = ("a number" if each.kind == "number" else f"{each.width:,} {each.kind}" for each in targets)
    return ", ".join(f"{each.name} ({kind})" for each, kind in zip(targets, kinds, strict=True))


def _lacking(graph: Graph, level: str) -> str:
    if graph.target and graph.level != level:
        return f"The labels of {graph.name} are on its {graph.level}s. Use: edgewise fit {graph.level}"
    if names := graph.table(level).columns:
        return f"Say which column to predict with --target. The {level} columns are: {', '.join(names[:20])}."
    advice = " Give a table of nodes and their labels with --nodes." * (level == "node")
    return f"The {level}s of {graph.name} have no columns to predict.{advice}"
