"""Points to edges: nearest neighbours, all pairs within a radius, and the Delaunay triangulation.

Each function takes a matrix with a row per point and gives rows whose one feature is the distance.
"""

from itertools import combinations
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from edgewise.errors import InputError
from edgewise.graph.edge_table import EdgeTable, run_starts

MAX_PAIRS = 200_000_000
MAX_TREE_DIMENSIONS = 15  # above this a k-d tree prunes too little to beat a matrix product
MAX_DELAUNAY_DIMENSIONS = 4


def nearest(points: ArrayLike, k: int, radius: float | None = None) -> EdgeTable:
    """A row to each point from its `k` nearest others, leaving out those farther than `radius`."""
    if k < 1:
        raise InputError(f"The number of neighbors must be at least 1, not {k}.")
    at = coordinates(points)
    n, k = len(at), min(k, len(at) - 1)
    if k < 1:
        return joined(at, np.empty((0, 2), np.int64))
    _check_pairs(n * k, "Ask for fewer neighbors")
    found = _closest(at, k + 1)
    others = found != np.arange(n)[:, None]
    others[others.all(1), -1] = False  # among many copies of a point, it may not find itself
    return joined(at, np.column_stack([found[others], np.repeat(np.arange(n), k)]), radius)


def within(points: ArrayLike, radius: float) -> EdgeTable:
    """A row for each pair of points at most `radius` apart."""
    _check_radius(radius)
    at = coordinates(points)
    tree = _tree(at)
    if len(at) ** 2 > 2 * MAX_PAIRS:
        sample = at[np.random.default_rng(0).integers(len(at), size=200)]
        around = tree.query_ball_point(sample, radius, return_length=True).mean()
        _check_pairs(int(around * len(at) / 2), "Choose a smaller radius")
    return joined(at, tree.query_pairs(radius, output_type="ndarray"))


def within_groups(points: ArrayLike, groups: np.ndarray, radius: float) -> np.ndarray:
    """The pairs of points at most `radius` apart that have the same group number, in order."""
    at = coordinates(points)
    # One more axis holds the groups out of each other's reach, so that one tree serves them all.
    rows = within(np.column_stack([at, 2 * radius * groups]), radius)
    return distinct(np.column_stack([rows.src, rows.dst]), len(at))


def delaunay(points: ArrayLike, radius: float | None = None) -> EdgeTable:
    """A row for each side of the Delaunay triangulation, leaving out those longer than `radius`.

    Points on a line or plane are triangulated within it, and a repeated point is joined to its twin.
    """
    from scipy.spatial import Delaunay

    at = coordinates(points)
    if len(at) < 2:
        return joined(at, np.empty((0, 2), np.int64))
    centred = at - at.mean(0)
    _, spread, axes = np.linalg.svd(centred, full_matrices=False)
    rank = int((spread > 1e-9 * spread[0]).sum())
    if rank > MAX_DELAUNAY_DIMENSIONS:
        raise InputError(f"A Delaunay graph in {rank} dimensions joins nearly all pairs. Use --neighbors.")
    if rank < 2:
        order = np.argsort(centred @ axes[0], kind="stable")
        return joined(at, np.column_stack([order[:-1], order[1:]]), radius)
    mesh = Delaunay(centred @ axes[:rank].T / spread[0])
    corners = list(combinations(range(rank + 1), 2))
    pairs = np.concatenate([mesh.simplices[:, corners].reshape(-1, 2), mesh.coplanar[:, [0, 2]]])
    return joined(at, distinct(pairs[(pairs < len(at)).all(1)], len(at)), radius)


def distinct(pairs: np.ndarray, n: int) -> np.ndarray:
    """Each unordered pair once, in order."""
    keys = np.sort(np.minimum(*pairs.T).astype(np.int64) * n + np.maximum(*pairs.T))
    return np.column_stack(np.divmod(keys[run_starts(keys)], max(n, 1)))


def joined(points: np.ndarray, pairs: np.ndarray, radius: float | None = None) -> EdgeTable:
    """These pairs of points as rows with their lengths."""
    src, dst = pairs.T.astype(np.int64, order="C")
    length = np.sqrt(sum((axis.take(src) - axis.take(dst)) ** 2 for axis in points.T.copy()))
    rows = EdgeTable(src, dst, len(points), features=length.astype(np.float32)[:, None])
    if radius is None:
        return rows
    _check_radius(radius)
    return rows.take(np.flatnonzero(length <= radius))


def _closest(points: np.ndarray, k: int) -> np.ndarray:
    if points.shape[1] <= MAX_TREE_DIMENSIONS:
        tree, found = _tree(points), np.empty((len(points), k), np.int64)
        # In the tree's own order, each search finds the last one's branches in the cache.
        found[tree.indices] = tree.query(points[tree.indices], k, workers=torch.get_num_threads())[1]
        return found
    every = torch.from_numpy(points - np.median(points, axis=0))
    norms = every.square().sum(1)
    blocks = every.split(max(2**22 // len(every), 1))
    return torch.cat(
        [norms.addmm(rows, every.T, alpha=-2).topk(k, largest=False)[1] for rows in blocks]
    ).numpy()


def _tree(points: np.ndarray) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points)


def coordinates(points: ArrayLike) -> np.ndarray:
    """The points as a float64 matrix of finite numbers."""
    try:
        at = np.asarray(points, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("Points must be a matrix of numbers with a row for each point.") from error
    at = at[:, None] if at.ndim == 1 else at
    if at.ndim != 2 or not at.shape[1]:
        raise InputError("Points must be a matrix with a row for each point and a column for each axis.")
    if len(bad := np.flatnonzero(~(np.abs(at) < 1e30).all(1))):
        raise InputError(f"Point {bad[0] + 1} has a blank, infinite or huge coordinate. Fill or remove it.")
    return at


def _check_radius(radius: float) -> None:
    if not radius > 0:
        raise InputError(f"The radius must be above 0, not {radius}.")


def _check_pairs(count: int, remedy: str) -> None:
    if count > MAX_PAIRS:
        raise InputError(f"That would join about {count:,} pairs; the limit is {MAX_PAIRS:,}. {remedy}.")
