"""How good an embedding is: whether it places hidden links' ends together, and what it tells of labels."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import normalize

from edgewise.graph import EdgeTable, Graph
from edgewise.graph.non_edges import NonEdges
from edgewise.graph.statistics import simple_pairs
from edgewise.io.encoding import known
from edgewise.tasks import metrics, splits
from edgewise.tasks.link import paths
from edgewise.tasks.objective import Objective
from edgewise.tasks.regression import regress
from edgewise.tasks.report import Scores

_MOST_PAIRS, _FEWEST_PAIRS = 20_000, 20
_MOST_LABELS, _FEWEST_LABELS = 12_000, 10
_OF_LABELS = ("accuracy", "micro_f1", "macro_f1", "r2")


class Pairs(NamedTuple):
    """Hidden links, and as many pairs that are none."""

    ends: np.ndarray
    linked: np.ndarray

    def cosines(self, rows: Tensor) -> np.ndarray:
        first, second = (normalize(rows[torch.from_numpy(end)]) for end in self.ends)
        return (first * second).sum(1).numpy()

    def common_neighbors(self, graph: Graph) -> np.ndarray:
        edges = paths.simple(graph.rows.src, graph.rows.dst, graph.n_nodes)
        return (
            paths.common_neighbors(edges, *torch.from_numpy(self.ends).long().contiguous()).degree().numpy()
        )

    def scores(self, likeness: np.ndarray) -> Scores:
        return {"roc_auc": metrics.roc_auc(self.linked, likeness)} if len(likeness) else {}


class Hidden(NamedTuple):
    """A graph without any row of some of its pairs, and those pairs."""

    graph: Graph
    validation: Pairs
    test: Pairs

    @classmethod
    def of(cls, graph: Graph, shares: splits.Shares, seed: int) -> Self | None:
        """None if nothing is to be hidden, or the graph has too few pairs with or without an edge."""
        if not shares[1] + shares[2]:
            return None
        ends, free, random = simple_pairs(graph.rows), NonEdges(graph), np.random.default_rng(seed)
        count, test = (min(round(share * ends.shape[1]), _MOST_PAIRS) for share in shares[1:])
        if ends.shape[1] < _FEWEST_PAIRS or len(free) < count + test:
            return None
        links = ends[:, random.choice(ends.shape[1], count + test, replace=False)]
        others = np.array(free.sample(count + test, random))
        parts = [
            Pairs(np.hstack([a, b]), np.repeat([True, False], a.shape[1]))
            for a, b in zip(np.hsplit(links, [count]), np.hsplit(others, [count]), strict=True)
        ]
        rows = graph.rows.take(
            np.flatnonzero(~np.isin(graph.rows.pairs(), links[0] * graph.n_nodes + links[1]))
        )
        return cls(
            graph.replace(structure=rows if isinstance(graph.structure, EdgeTable) else rows.exact()), *parts
        )


def probe(rows: Tensor, labels: pl.Series | None, seed: int) -> Scores:
    """The scores of a linear model that learns half the labels from these rows, on the other half."""
    if labels is None or len(labelled := np.flatnonzero(known(labels))) < _FEWEST_LABELS:
        return {}
    train, test = np.array_split(np.random.default_rng(seed).permutation(labelled)[:_MOST_LABELS], 2)
    objective, x = Objective.fit(labels.to_frame(), train, ["auto"]), normalize(rows).numpy()
    y = objective.encode(labels.to_frame())
    weight, bias = regress(objective.heads[0], x[train], y[train].numpy(), 1.0)
    fitted, predicted = (
        objective.activate(torch.tensor(x[at] @ weight + bias).float()) for at in (train, test)
    )
    scores = objective.tuned(fitted, y[train]).scores(predicted, y[test])
    return {name: scores[name] for name in _OF_LABELS if name in scores}
