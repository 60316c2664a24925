"""Plain facts about a graph's structure, from its rows."""

from typing import NamedTuple

import numpy as np

from edgewise.graph.edge_table import EdgeTable, run_starts


class RowCounts(NamedTuple):
    edges: int
    self_loops: int
    duplicates: int


class Homophily(NamedTuple):
    """The share of edges whose ends have one class, and the share that random rewiring would give."""

    observed: float
    chance: float


def count_rows(rows: EdgeTable, directed: bool) -> RowCounts:
    """Distinct pairs, distinct self-loops, and the rows that repeat an earlier one of their kind."""
    pairs = rows.pairs(directed)
    loops = len(_distinct(pairs[rows.src == rows.dst]))
    total = distinct = len(_distinct(pairs))
    if rows.kind is not None:
        order = np.lexsort((rows.kind, pairs))
        distinct = int((run_starts(pairs[order]) | run_starts(rows.kind[order])).sum())
    return RowCounts(total - loops, loops, len(rows) - distinct)


def simple_pairs(rows: EdgeTable) -> np.ndarray:
    """The two ends of each unordered pair of different nodes, once, as a matrix with two rows."""
    return np.array(np.divmod(_distinct(rows.pairs()[rows.src != rows.dst]), max(rows.n_nodes, 1)))


def degrees(pairs: np.ndarray, n: int) -> np.ndarray:
    return np.bincount(pairs.ravel(), minlength=n)


def component_sizes(pairs: np.ndarray, n: int) -> np.ndarray:
    """The number of nodes in each connected component, largest first."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    matrix = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(n, n))
    return np.sort(np.bincount(connected_components(matrix, directed=False)[1]))[::-1]


def homophily(pairs: np.ndarray, classes: np.ndarray) -> Homophily | None:
    """Over the edges with a class, numbered from 0, at both ends. None if there are none."""
    ends = classes[pairs]
    ends = ends[:, (ends >= 0).all(0)]
    if not ends.size:
        return None
    shares = np.bincount(ends.ravel()) / ends.size
    return Homophily(float((ends[0] == ends[1]).mean()), float(shares @ shares))


def assortativity(pairs: np.ndarray, values: np.ndarray) -> float | None:
    """The correlation of a number across edges, blanks left out. None if it does not vary."""
    ends = values[pairs]
    ends = ends[:, np.isfinite(ends).all(0)]
    if not ends.size or np.ptp(ends) == 0:
        return None
    ends = ends / np.abs(ends).max()
    ends -= ends.mean()
    return float((ends[0] * ends[1]).mean() / np.square(ends).mean())


def _distinct(keys: np.ndarray) -> np.ndarray:
    ordered = np.sort(keys)
    return ordered[run_starts(ordered)]
