"""The part of a graph that a prediction draws on, from a small one up to the whole."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from edgewise.insight.case import Case
from edgewise.sparse import Edges
from edgewise.sparse.pattern import ranges

_FRONTIER, _DAMPING = 20_000, 0.6
_CALL = 1e-3


class Neighbourhood(NamedTuple):
    """
    Attributes:
        nodes, rows: The nodes in their order, and the edge rows among them with the nearest first.
        work: That of one trial, in about seconds. It is counted and not timed, so results repeat exactly.
        complete: Whether it holds all that the model reaches.
    """

    nodes: np.ndarray
    rows: np.ndarray
    work: float
    complete: bool


def neighbourhoods(case: Case) -> Callable[[float], Neighbourhood]:
    """From a limit on the work of one trial to the largest neighbourhood within it."""
    graph, steps = case.encoded, case.reach.steps
    whole = case.rigid or not len(case.seeds)
    nodes = np.arange(graph.n_nodes) if whole else nearest(graph.edges, case.seeds, case.reach.hops)
    if not (whole or case.reach.separable):  # a pooled state reads every node, linked or not
        first, last = _graph_of(case)
        nodes = np.append(nodes, np.setdiff1d(np.arange(first, last), nodes, assume_unique=True))
    rank = np.full(graph.n_nodes, len(nodes), np.int32)
    rank[nodes] = np.arange(len(nodes))
    src, dst = rank[graph.rows.src], rank[graph.rows.dst]
    inside = np.maximum(src, dst) < len(nodes)
    if case.row is not None and (time := graph.rows.time) is not None:
        inside &= time < time[case.row]
        inside[case.row] = True
    rows = np.flatnonzero(inside)
    rows = rows[np.argsort(src[rows] + dst[rows], kind="stable")]
    joins = np.maximum(src[rows], dst[rows])

    assert graph.x is not None
    stored = graph.x.shape[1] / 4 if graph.x.layout == torch.strided else len(graph.x.values()) / len(graph.x)
    per_node = 1e-9 * (100 + 30 * stored + 150 * steps + 20 * case.schema.positions)
    per_row = 1e-9 * (250 + 40 * steps + 20 * case.schema.edge_width + case.schema.positions)
    work = np.cumsum(per_node + per_row * np.bincount(joins, minlength=len(nodes)))

    def within(limit: float) -> Neighbourhood:
        size = len(nodes) if whole else max(int(np.searchsorted(work, limit)), len(np.unique(case.seeds)))
        cost = work[size - 1] + _CALL * (not case.reach.separable)
        return Neighbourhood(np.sort(nodes[:size]), rows[joins < size], cost, size == len(nodes))

    return within


def nearest(edges: Edges, seeds: np.ndarray, hops: int) -> np.ndarray:
    """The seeds, then the nodes within `hops` by how much of a short random walk from them they get."""
    nodes, mass = seeds, np.ones(len(seeds))
    visits = [(nodes, mass)]
    for _ in range(hops):
        starts, entries = ranges(edges.pattern.indptr, torch.from_numpy(nodes))
        counts = starts.diff().numpy()
        shares = np.repeat(_DAMPING * mass / counts.clip(min=1), counts)
        nodes, mass = _totals(edges.pattern.src[entries].long().numpy(), shares)
        visits.append((nodes, mass))
        nodes, mass = nodes[:_FRONTIER], mass[:_FRONTIER]
    ranked = _totals(*map(np.concatenate, zip(*visits, strict=True)))[0]
    return np.append(np.unique(seeds), ranked[~np.isin(ranked, seeds)])


def _totals(nodes: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct nodes and the sum of each one's values, with the largest first."""
    nodes, at = np.unique(nodes, return_inverse=True)
    sums = np.bincount(at, values, len(nodes))
    order = np.argsort(-sums, kind="stable")
    return nodes[order], sums[order]


def _graph_of(case: Case) -> tuple[int, int]:
    if (offsets := case.encoded.offsets) is None:
        return 0, case.encoded.n_nodes
    k = np.searchsorted(offsets, case.seeds[0], "right")
    return offsets[k - 1], offsets[k]
