"""Rows that are listed twice, or from both ends. Split apart, one copy would give the other away."""

import numpy as np
import polars as pl

from edgewise.graph import Graph
from edgewise.tasks.growth import end_names
from edgewise.tasks.learned import node_keys

_MOST = 0.9
_COINCIDENCE = 0.01  # the chance that two distinct rows have the same cells, above which repeats may be real


def originals(graph: Graph) -> np.ndarray:
    """For each row, itself or the row that it mirrors: that one starts at the end whose id sorts first."""
    table = pl.DataFrame({"pair": graph.rows.pairs(), "back": _backwards(graph)}).with_row_index()
    table = table.with_columns(copy=pl.int_range(pl.len()).over("pair", "back"))
    twins = table.join(table.filter(~pl.col("back")), ["pair", "copy"], "left", maintain_order="left")
    return twins.select(pl.coalesce("index_right", "index")).to_series().to_numpy().astype(np.int64)


def lists_twice(graph: Graph, labels: pl.DataFrame) -> bool:
    """Whether nearly every row has a mirror image with the same labels. Timed twins never meet."""
    rows = graph.rows
    if graph.directed or rows.time is not None:
        return False
    original = originals(graph)
    copies = np.flatnonzero(original != np.arange(len(rows)))
    same = np.all([column.gather(copies).eq_missing(column.gather(original[copies])) for column in labels], 0)
    return bool(2 * same.sum() > _MOST * np.count_nonzero(rows.src != rows.dst))


def repeats(graph: Graph) -> np.ndarray:
    """A mask of the rows that repeat another in every cell, if the cells are too varied for chance."""
    rows, cells = graph.rows, graph.table("edge").drop(end_names(graph), strict=False)
    if rows.time is not None:
        cells = pl.DataFrame([*cells.rename(lambda name: f"cell {name}"), pl.Series("time", rows.time)])
    if not cells.width or not len(rows):
        return np.zeros(len(rows), bool)
    order = np.argsort(_backwards(graph), kind="stable")
    table = pl.DataFrame({"pair": rows.pairs(graph.directed), "cells": cells.hash_rows()})[order]
    first = table.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    shares = table["cells"].filter(first).unique_counts().to_numpy() / first.sum()
    return ~first.to_numpy()[np.argsort(order)] & (shares @ shares < _COINCIDENCE)


def _backwards(graph: Graph) -> np.ndarray:
    rank = node_keys(graph).rank("ordinal").to_numpy()
    return rank[graph.rows.src] > rank[graph.rows.dst]
