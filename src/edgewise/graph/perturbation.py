"""Removing or adding edges at random."""

from dataclasses import replace

import numpy as np

from edgewise.errors import InputError
from edgewise.graph.edge_table import EdgeTable
from edgewise.graph.graph import Graph
from edgewise.graph.non_edges import NonEdges


def perturb(graph: Graph, percent: float, seed: int = 0) -> Graph:
    """The graph with exactly this percentage of its pairs removed (if negative) or added.

    Both directions of a pair go together, and self-loops stay. With one seed, a larger removal includes
    a smaller one. An added pair is new, and copies its weight, kind and features from a random row.
    """
    if not -100 <= percent < np.inf:
        raise InputError(f"A change of the edges must be a percentage of -100 or more, not {percent:g}.")
    rows, random = graph.rows, np.random.default_rng(seed)
    between = np.flatnonzero(rows.src != rows.dst)
    pairs = np.unique(rows.pairs()[between])
    count = round(abs(percent) * len(pairs) / 100)
    exact = not isinstance(graph.structure, EdgeTable)
    if not count:
        return graph
    if percent < 0:
        changed = rows.take(np.flatnonzero(~np.isin(rows.pairs(), random.permutation(pairs)[:count])))
    else:
        ends = np.stack(NonEdges(graph).sample(count, random))
        like = random.choice(between, count)
        if exact:
            ends, like = np.hstack([ends, ends[::-1]]), np.tile(like, 2)
        elif not graph.types:
            ends = random.permuted(ends, axis=0)
        changed = rows.take(np.concatenate([np.arange(len(rows)), like]))
        changed = replace(changed, src=np.append(rows.src, ends[0]), dst=np.append(rows.dst, ends[1]))
    splits = () if graph.level == "edge" else graph.splits
    return graph.replace(structure=changed.exact() if exact else changed, splits=splits)
