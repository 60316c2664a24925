"""Plain facts about a graph's structure, from its rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edgewise.graph import parts
from edgewise.graph.edge_table import EdgeTable, run_starts
from edgewise.memory import roomy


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
    pairs, loops = rows.pairs(directed), len(np.unique(rows.src[rows.src == rows.dst]))
    kinds = len(rows.kind_counts())
    if rows.kind is None or kinds == 1:
        total = distinct = len(distinct_keys(pairs))
    else:
        kinded = parts.by_parts(lambda pair, kind: pair * kinds + kind, pairs, rows.kind)
        total, distinct = len(distinct_keys(pairs)), len(distinct_keys(kinded))
    return RowCounts(total - loops, loops, len(rows) - distinct)


def simple_pairs(rows: EdgeTable) -> np.ndarray:
    """The two ends of each unordered pair of different nodes, once, as a matrix with two rows."""
    keys = distinct_keys(
        parts.by_parts(lambda key, src, dst: key[src != dst], rows.pairs(), rows.src, rows.dst)
    )
    pairs = roomy((2, len(keys)), np.int64)
    np.divmod(keys, max(rows.n_nodes, 1), pairs[0], pairs[1])
    return pairs


def degrees(pairs: np.ndarray, n: int) -> np.ndarray:
    return parts.counted(pairs[0], n) + parts.counted(pairs[1], n)


def component_sizes(pairs: np.ndarray, n: int) -> np.ndarray:
    """The number of nodes in each connected component, largest first."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, component = n, np.arange(n)
    for span in parts.spans(pairs.shape[1], least=n):
        ends = component[pairs[:, span]]
        ends = ends[:, ends[0] != ends[1]]
        matrix = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(count, count))
        count, merged = connected_components(matrix, directed=False)
        component = merged[component]
    return np.sort(np.bincount(component))[::-1]


def homophily(pairs: np.ndarray, classes: np.ndarray) -> Homophily | None:
    """Over the edges with a class, numbered from 0, at both ends. None if there are none."""
    alike, counts = 0, np.zeros(classes.max(initial=0) + 1, np.int64)
    for ends in _at_ends(pairs, classes, classes >= 0):
        alike += int((ends[0] == ends[1]).sum())
        counts += np.bincount(ends.ravel(), minlength=len(counts))
    if not (total := int(counts.sum())):
        return None
    return Homophily(2 * alike / total, float((counts / total) @ (counts / total)))


def assortativity(pairs: np.ndarray, values: np.ndarray) -> float | None:
    """The correlation of a number across edges, blanks left out. None if it does not vary."""
    known, times = np.isfinite(values), np.zeros(len(values), np.int64)
    for ends in _at_ends(pairs, np.arange(len(values)), known):
        times += np.bincount(ends.ravel(), minlength=len(values))
    values = np.where(times > 0, values, 0)
    if not times.any() or np.ptp(values[times > 0]) == 0:
        return None
    values = values / np.abs(values).max()
    values -= np.average(values, weights=times)
    return float(2 * sum(one @ other for one, other in _at_ends(pairs, values, known)) / (times @ values**2))


def _at_ends(pairs: np.ndarray, values: np.ndarray, known: np.ndarray) -> Iterator[np.ndarray]:
    """The values at the two ends of the pairs that have both, a part at a time."""
    for span in parts.spans(pairs.shape[1], least=len(values)):
        yield values[pairs[:, span][:, known[pairs[:, span]].all(0)]]


def distinct_keys(keys: np.ndarray) -> np.ndarray:
    """As `np.unique`, which hashes and is far slower. It sorts `keys` in place."""
    keys.sort()
    return parts.by_parts(np.compress, run_starts(keys), keys)
