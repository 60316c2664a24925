"""Damaging a graph at random: removing, adding or rewiring edges, or swapping features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from edgewise.errors import InputError
from edgewise.graph.edge_table import EdgeTable
from edgewise.graph.graph import Graph
from edgewise.graph.non_edges import NonEdges
from edgewise.graph.statistics import distinct_keys
from edgewise.sparse.features import take_rows

_MOST_ROUNDS = 300


def perturb(graph: Graph, percent: float, seed: int = 0) -> Graph:
    """The graph with exactly this percentage of its pairs removed (if negative) or added.

    Both directions of a pair go together, and self-loops stay. With one seed, a larger removal includes
    a smaller one. An added pair is new, and copies its weight, kind and features from a random row.
    """
    if not -100 <= percent < np.inf:
        raise InputError(f"A change of the edges must be a percentage of -100 or more, not {percent:g}.")
    rows, random = graph.rows, np.random.default_rng(seed)
    between = np.flatnonzero(rows.src != rows.dst)
    pairs = distinct_keys(rows.pairs()[between])
    count = round(abs(percent) * len(pairs) / 100)
    exact = not isinstance(graph.structure, EdgeTable)
    if not count:
        return graph
    if percent < 0:
        gone, keys = np.sort(random.permutation(pairs)[:count]), rows.pairs()
        changed = rows.take(np.flatnonzero(gone[np.searchsorted(gone, keys).clip(max=count - 1)] != keys))
    else:
        ends = np.stack(NonEdges(graph).sample(count, random))
        like = random.choice(between, count)
        if exact:
            ends, like = np.hstack([ends, ends[::-1]]), np.tile(like, 2)
        elif not graph.types:
            ends = random.permuted(ends, axis=0)
        changed = rows.take(np.concatenate([np.arange(len(rows)), like]))
        changed = replace(changed, src=np.append(rows.src, ends[0]), dst=np.append(rows.dst, ends[1]))
    return _with_rows(graph, changed)


def rewire(graph: Graph, percent: float, seed: int = 0) -> Graph:
    """The graph with this percentage of its pairs replaced by new ones, while every node keeps its degree.

    The chosen pairs trade ends among themselves, within a graph of a collection and between the same node
    types. A pair that finds no such trade, as none in a star does, stays as it was.
    """
    _check_share(percent, "pairs to rewire")
    rows, random, n = graph.rows, np.random.default_rng(seed), graph.n_nodes
    between = np.flatnonzero(rows.src != rows.dst)
    old, pair = np.unique(rows.pairs()[between], return_inverse=True)
    if not len(chosen := random.permutation(len(old))[: round(percent * len(old) / 100)]):
        return graph
    src, dst = rows.src[between], rows.dst[between]
    up, down = (np.bincount(pair[way], minlength=len(old)) > 0 for way in (src < dst, src > dst))
    one_way = (up != down) & (graph.directed or not isinstance(graph.structure, EdgeTable))
    ends = np.stack(np.divmod(old, n))
    ends = np.where(one_way & down, ends[::-1], ends)
    slot, parts = (src != ends[0, pair]).astype(int), _parts(graph)[ends]
    block = ((parts[0] * (parts.max() + 1) + parts[1]) * 2 + one_way)[chosen]
    chosen = chosen[np.argsort(block, kind="stable")]
    either_end = (parts[0] == parts[1]) & ~one_way
    ends[:, chosen] = _traded(ends[:, chosen], np.sort(block), either_end[chosen], old, n, random)
    src, dst = rows.src.copy(), rows.dst.copy()
    src[between], dst[between] = ends[slot, pair], ends[1 - slot, pair]
    return _with_rows(graph, replace(rows, src=src, dst=dst))


def swap_features(graph: Graph, percent: float, seed: int = 0, columns: Sequence[str] = ()) -> Graph:
    """The graph with this percentage of its nodes given one another's `x` and `columns`, within their type.

    Such noise suits numbers, categories and text alike, and leaves each feature's distribution as it was.
    """
    _check_share(percent, "nodes to swap the features of")
    source, random = np.arange(graph.n_nodes), np.random.default_rng(seed)
    for nodes in graph.types.values() or [range(graph.n_nodes)]:
        chosen = nodes.start + random.permutation(len(nodes))[: round(percent * len(nodes) / 100)]
        source[chosen] = np.roll(chosen, 1)
    if graph.columns is not None and columns:
        graph = graph.replace(columns=graph.columns.with_columns(graph.columns.select(columns)[source]))
    return graph if graph.x is None else graph.with_features(take_rows(graph.x, torch.from_numpy(source)))


def _traded(
    ends: np.ndarray,
    block: np.ndarray,
    either_end: np.ndarray,
    old: np.ndarray,
    n: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Rounds of trades, each between two pairs of a block, that make no loop, repeat or `old` pair."""

    def key(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.minimum(first, second) * n + np.maximum(first, second)

    def first_use(values: np.ndarray) -> np.ndarray:
        firsts = np.zeros(values.size, bool)
        firsts[np.unique(values.T, return_index=True)[1]] = True
        return firsts[::2] & firsts[1::2]

    start, stop = np.searchsorted(block, block), np.searchsorted(block, block, "right")
    waiting = stop - start > 1
    for _ in range(_MOST_ROUNDS):
        if not len(mine := np.flatnonzero(waiting)):
            break
        mine = random.permutation(np.tile(mine, max(len(block) // len(mine) // 4, 1)))
        other = random.integers(start[mine], stop[mine])
        side = np.where(either_end[mine], random.integers(2, size=len(mine)), 1)
        kept, got = (
            np.stack([ends[0, mine], ends[1 - side, other]]),
            np.stack([ends[side, other], ends[1, mine]]),
        )
        new, taken = key(kept, got), np.sort(np.append(old, key(*ends)))
        free = taken[np.searchsorted(taken, new).clip(max=len(taken) - 1)] != new
        good = np.flatnonzero((free & (kept != got)).all(0))
        good = good[first_use(np.stack([mine, other])[:, good]) & first_use(new[:, good])]
        ends[1, mine[good]], ends[side[good], other[good]] = got[:, good]
        waiting[mine[good]] = waiting[other[good]] = False
    return ends


def _parts(graph: Graph) -> np.ndarray:
    """Each node's graph in a collection, or else its type."""
    starts = sorted(nodes.start for nodes in graph.types.values()) if graph.offsets is None else graph.offsets
    return np.searchsorted(starts, np.arange(graph.n_nodes), side="right")


def _check_share(percent: float, what: str) -> None:
    if not 0 <= percent <= 100:
        raise InputError(f"The percentage of {what} must be from 0 to 100, not {percent:g}.")


def _with_rows(graph: Graph, rows: EdgeTable) -> Graph:
    structure = rows if isinstance(graph.structure, EdgeTable) else rows.exact()
    return graph.replace(structure=structure, splits=() if graph.level == "edge" else graph.splits)
