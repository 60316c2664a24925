"""`Sketch`: the nodes and edges that a picture of an explanation shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from edgewise.insight.trials import Trials
from edgewise.io.encoding import Target
from edgewise.io.tables.kinds import labels
from edgewise.tasks.learned import node_ids, node_types

_EDGES, _NODES, _WHOLE = 14, 18, 150  # the top edges, the nodes with their context, and a graph drawn whole


@dataclass(frozen=True)
class Sketch:
    """
    Attributes:
        names, groups, focus: Each node's id; its label, element or type; and whether it is the subject.
        ends, importance, effect: The two nodes of each edge among them, and its figures.
    """

    names: list[str]
    groups: pl.Series | None
    focus: np.ndarray
    ends: np.ndarray
    importance: np.ndarray
    effect: np.ndarray
    directed: bool

    @classmethod
    def of(cls, trials: Trials, edges: np.ndarray, importance: np.ndarray, effect: np.ndarray) -> Self:
        pairs, first = np.unique(trials.pair, return_index=True)
        ends = np.stack([trials.table.src, trials.table.dst], 1)[first[pairs >= 0]]
        figures = np.zeros((2, len(ends)))
        figures[:, edges] = importance, effect
        shown = _shown(ends, ends[edges[:_EDGES]].ravel(), trials.seeds, len(trials.nodes))
        inside = np.isin(ends, shown).all(1) & (ends[:, 0] != ends[:, 1])
        graph, nodes = trials.case.encoded, trials.nodes[shown]
        names = node_ids(graph).gather(nodes).cast(pl.String).fill_null("").to_list()
        focus, at = np.isin(shown, trials.seeds), np.searchsorted(shown, ends[inside])
        return cls(
            names, _groups(trials, nodes), focus, at, figures[0, inside], figures[1, inside], graph.directed
        )


def _shown(ends: np.ndarray, top: np.ndarray, seeds: np.ndarray, n: int) -> np.ndarray:
    """The `top` nodes and the ways to them from the seeds, and then the nearest others that have room."""
    if not len(seeds) and n <= _WHOLE:
        return np.arange(n)
    starts = seeds if len(seeds) else top[:1] if len(top) else [0]
    matrix = coo_array((np.ones(len(ends)), tuple(ends.T)), (n, n)).tocsr()
    hops, before, _ = dijkstra(matrix, False, starts, True, unweighted=True, min_only=True)
    shown = np.union1d(starts, top)
    while len(more := np.setdiff1d(before[shown][before[shown] >= 0], shown)):
        shown = np.union1d(shown, more)
    return np.union1d(shown, np.setdiff1d(np.flatnonzero(hops == 1), shown)[: max(_NODES - len(shown), 0)])


def _groups(trials: Trials, nodes: np.ndarray) -> pl.Series | None:
    case = trials.case
    table, wanted = case.graph.table("node"), case.labels[:1] if case.row is None else ()
    if not len(case.seeds):
        wanted = tuple(column.name for column in case.schema.columns if column.kind == "category")
    if (name := next((name for name in wanted if name in table), None)) is not None:
        return (
            labels(table[name].gather(nodes)).alias(name)
            if Target.kind_of(table[name]) == "classes"
            else None
        )
    return node_types(case.encoded).gather(nodes) if len(case.encoded.types) > 1 else None
