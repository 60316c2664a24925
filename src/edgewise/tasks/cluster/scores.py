"""How well clusters fit known classes, and how well they fit the features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from edgewise.io.encoding import Target, known
from edgewise.io.tables.kinds import labels as as_text
from edgewise.tasks.cluster.communities import Ties

Array = np.ndarray
_SAMPLE = 100_000
_SURE, _NOTABLE = 4, 0.02  # in standard errors, and as a correlation


@dataclass(frozen=True)
class Truth:
    """The nodes that have a class, and its number."""

    nodes: Array
    classes: Array

    @classmethod
    def of(cls, labels: pl.Series | None) -> Self | None:
        """None unless the column holds a class for some nodes."""
        if labels is None or Target.kind_of(labels) != "classes" or not known(labels).any():
            return None
        nodes = np.flatnonzero(known(labels))
        return cls(nodes, as_text(labels).gather(nodes).rank("dense").to_numpy().astype(np.int64))

    def nmi(self, clusters: Array, at: Array | slice = slice(None)) -> float:
        """The mutual information over the mean of the two entropies, on these of the labelled nodes."""
        classes, clusters = self.classes[at], clusters[self.nodes[at]]
        apart, joint = (
            _entropy(classes) + _entropy(clusters),
            _entropy(classes * (clusters.max() + 1) + clusters),
        )
        return max(2 * (apart - joint) / apart, 0.0) if apart else 1.0


def correlation_ratio(rows: Array, clusters: Array) -> float:
    """η: the root of the share of the rows' variance that lies between the clusters."""
    rows = rows - rows.mean(0)
    sums = coo_array((np.ones(len(rows)), (clusters, np.arange(len(rows))))) @ rows
    between = (np.square(sums).sum(1) / np.maximum(np.bincount(clusters), 1)).sum()
    return float(np.sqrt(between / (np.square(rows).sum() or 1)))


def follows_edges(rows: Array, ties: Ties) -> bool:
    """Whether the ends of an edge have more alike rows than any two nodes with their degrees do."""
    rows = rows - np.average(rows, 0, ties.degree).astype(rows.dtype) if ties.degree.any() else rows
    some = np.flatnonzero(ties.src != ties.dst)[:: 1 + len(ties.src) // _SAMPLE]
    products = (rows[ties.src[some]] * rows[ties.dst[some]]).sum(1)
    least = _NOTABLE * np.square(rows).sum(1).mean()
    return len(some) > 1 and bool(products.mean() > max(least, _SURE * products.std() / len(some) ** 0.5))


def _entropy(values: Array) -> float:
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return float(-(shares * np.log(shares)).sum())
