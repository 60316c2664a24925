"""`Sketch`: the nodes and edges that a picture of an explanation shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from edgewise.insight.trials import Trials
from edgewise.io.encoding import Target
from edgewise.io.tables.kinds import labels
from edgewise.tasks.learned import node_ids, node_types

_EDGES, _NODES, _WHOLE = 20, 32, 150  # the top edges, the nodes with their context, and a graph drawn whole


@dataclass(frozen=True)
class Sketch:
    """
    Attributes:
        names, groups, focus: Each node's id; its label, element or type; and whether it is the subject.
        ends, effects: The two nodes of each edge among them, and its effect.
    """

    names: list[str]
    groups: pl.Series | None
    focus: np.ndarray
    ends: np.ndarray
    effects: np.ndarray
    directed: bool

    @classmethod
    def of(cls, trials: Trials, edges: np.ndarray, effects: np.ndarray) -> Self:
        """The ends of the top edges, and as many of the nearest other nodes as there is room for."""
        case, table = trials.case, trials.table
        first = np.unique(trials.pair, return_index=True)[1][-len(trials.first) :][: len(trials.first)]
        ends, every = np.stack([table.src[first], table.dst[first]], 1), np.zeros(len(first))
        every[edges] = effects
        shown = np.union1d(trials.seeds, ends[edges[:_EDGES]]).astype(int)
        if not len(trials.seeds) and len(trials.nodes) <= _WHOLE:
            shown = np.arange(len(trials.nodes))
        touching = ends[np.isin(ends, shown).any(1) & np.isin(ends, trials.seeds).any(1)].ravel()
        others = pl.Series(touching[~np.isin(touching, shown)]).unique(maintain_order=True).to_numpy()
        shown = np.union1d(shown, others[: max(_NODES - len(shown), 0)])
        inside, nodes = np.isin(ends, shown).all(1) & (ends[:, 0] != ends[:, 1]), trials.nodes[shown]
        names = node_ids(case.encoded).gather(nodes).cast(pl.String).fill_null("").to_list()
        focus, at = np.isin(shown, trials.seeds), np.searchsorted(shown, ends[inside])
        return cls(names, _groups(trials, nodes), focus, at, every[inside], case.encoded.directed)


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
