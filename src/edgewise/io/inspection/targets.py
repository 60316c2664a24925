"""The labels: how they are balanced, and whether neighbours share them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from edgewise.errors import InputError, unknown
from edgewise.graph import Graph, parts, statistics
from edgewise.io.encoding import Target, known
from edgewise.io.tables import names
from edgewise.io.tables.kinds import labels


@dataclass(frozen=True)
class TargetSummary:
    """One column of labels.

    Attributes:
        kind: `classes`, `number`, or `labels` where a row has any number of them.
        classes: The rows in each class, commonest first.
        range: The least, median and greatest number.
        homophily: The share of edges whose ends have a class in common.
        chance: The homophily that rewiring the edges at random would give.
        correlation: That of a number between the two ends of an edge.
    """

    name: str
    level: str
    kind: str
    labelled: int
    blank: int
    classes: dict[str, int] = field(default_factory=dict)
    range: tuple[float, ...] = ()
    homophily: float | None = None
    chance: float | None = None
    correlation: float | None = None


def chosen(graph: Graph, target: str | Sequence[str] | None) -> Graph:
    """The graph with these columns, which are given as a list or between commas, as its target."""
    if not target:
        return graph
    levels = {level: graph.table(level).columns for level in (graph.level, "node", "graph", "edge")}
    every = [name for columns in levels.values() for name in columns]
    wanted = ([target] if target in every else target.split(",")) if isinstance(target, str) else target
    found = []
    for name in wanted:
        found.append(names.find(name.strip(), dict.fromkeys(every)) or name)
        if found[-1] not in every:
            raise unknown("column", name, every)
    for level, columns in levels.items():
        if set(found) <= set(columns):
            return graph.replace(
                target=found, level=level, splits=graph.splits if level == graph.level else ()
            )
    raise InputError(
        f"The targets {', '.join(found)} are not all columns of one table. Inspect them in turn."
    )


def summary(graph: Graph, name: str, pairs: np.ndarray) -> TargetSummary:
    column = graph.table(graph.level)[name]
    filled, kind = known(column), Target.kind_of(column)
    counted = TargetSummary(name, graph.level, kind, int(filled.sum()), int((~filled).sum()))
    if not filled.any():
        return counted
    if graph.level != "node":
        pairs = pairs[:, :0]
    if kind == "number":
        numbers = column.cast(pl.Float64).to_numpy()
        spread = tuple(np.quantile(numbers[filled], [0, 0.5, 1]).tolist())
        return replace(counted, range=spread, correlation=statistics.assortativity(pairs, numbers))
    if kind == "labels":
        lists = column.cast(pl.List(pl.String)).list.unique()
        some = pairs[:, :: pairs.shape[1] // parts.CELLS + 1]
        alike = _overlap(lists, some[:, filled[some].all(0)])
        values = lists.explode(empty_as_null=True)
    else:
        alike, values = statistics.homophily(pairs, class_numbers(column)), labels(column)
    counts = (
        values.drop_nulls().alias("class").value_counts().sort("count", "class", descending=[True, False])
    )
    observed, chance = alike or (None, None)
    return replace(counted, classes=dict(counts.iter_rows()), homophily=observed, chance=chance)


def class_numbers(column: pl.Series) -> np.ndarray:
    """Each row's class, from 0, or -1 for a blank."""
    return labels(column).rank("dense").fill_null(0).cast(pl.Int64).to_numpy() - 1


def _overlap(lists: pl.Series, pairs: np.ndarray, limit: int = 200_000) -> statistics.Homophily | None:
    """The share of edges whose ends have a label in common, on a sample of the edges if they are many."""
    if not pairs.size:
        return None
    random = np.random.default_rng(0)
    src, dst = pairs[:, random.permutation(pairs.shape[1])[:limit]]

    def share(one: np.ndarray, other: np.ndarray) -> float:
        return float(
            (lists.gather(one).list.set_intersection(lists.gather(other)).list.len() > 0).sum() / len(one)
        )

    rewired = random.permutation(np.concatenate([src, dst])).reshape(2, -1)
    return statistics.Homophily(share(src, dst), share(*rewired))
