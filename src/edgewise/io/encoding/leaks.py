"""Finding the columns that give a target away."""

import numpy as np
import polars as pl

from edgewise.errors import unknown
from edgewise.graph import Graph
from edgewise.io.encoding.target import Target, known
from edgewise.io.tables.kinds import labels
from edgewise.io.tables.roles import feature_kinds

MIN_PAIRS = 10
MAX_ROWS = 20_000
MAX_ERROR = 0.02  # as a share of the error of guessing


def giveaways(graph: Graph, target_name: str, rows: np.ndarray) -> list[str]:
    """The feature columns that alone predict the target almost without error on these rows.

    Rows are sorted by the column, and each one's target is predicted from the next one's.
    """
    levels = [level for level in (graph.level, "node", "edge", "graph") if target_name in graph.table(level)]
    if not levels:
        raise unknown("column", target_name, graph.table(graph.level).columns)
    table = graph.table(levels[0])
    rows = np.arange(table.height)[rows]
    # Shuffled, so that ties do not keep the order of a file that is sorted by its target.
    table = table[np.random.default_rng(0).permutation(rows[known(table[target_name])[rows]])[:MAX_ROWS]]
    target = table[target_name]
    if len(target) <= MIN_PAIRS:
        return []
    ordered = Target.kind_of(target) == "number"
    ranks = (target.rank() if ordered else _text(target).rank("dense")).to_numpy().astype(float)
    return [
        name
        for name, kind in feature_kinds(graph, levels[0], {target_name}).items()
        if _predicts(table[name], kind in ("number", "date"), ranks, ordered)
    ]


def _predicts(column: pl.Series, continuous: bool, target: np.ndarray, ordered: bool) -> bool:
    values = (column if continuous else _text(column)).rank("dense").fill_null(0).to_numpy()
    order = np.argsort(values, kind="stable")
    steps = np.diff(target[order])
    if not continuous:
        steps = steps[np.diff(values[order]) == 0]
    if len(steps) < max(MIN_PAIRS, len(target) / 2):
        return False
    if ordered:
        return bool(np.square(steps).mean() < MAX_ERROR * 2 * target.var())
    shares = np.unique(target, return_counts=True)[1] / len(target)
    borders = len(shares) - 1 if continuous else 0
    chance = (1 - shares @ shares) * len(steps) - borders
    return bool(chance >= MIN_PAIRS / 2 and np.count_nonzero(steps) - borders < MAX_ERROR * chance)


def _text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        return pl.Series(
            [None if items is None else str(items) for items in column.to_list()], dtype=pl.String
        )
    return labels(column)
