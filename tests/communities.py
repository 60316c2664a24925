"""Graphs whose groups are known."""

import numpy as np
import polars as pl

import edgewise as ew
from edgewise.graph import EdgeTable


def planted(groups=4, size=30, inside=0.3, across=0.01, signal=None, seed=0):
    """`group` is each node's class. With a `signal`, eight features are so far apart between groups."""
    random, n = np.random.default_rng(seed), groups * size
    group = random.permutation(n) % groups
    chance = np.where(group[:, None] == group, inside, across)
    src, dst = np.nonzero(np.triu(random.random((n, n)) < chance, 1))
    x = (
        None
        if signal is None
        else random.normal(size=(n, 8)) + signal * random.normal(size=(groups, 8))[group]
    )
    ids = pl.Series("name", [f"n{k}" for k in range(n)])
    return ew.Graph(EdgeTable(src, dst, n), x, ids=ids, columns={"group": group}, target="group")


def with_newcomers(graph):
    """With a `friend` that has the first node's neighbours and features, and a `stranger` without any."""
    rows, n = graph.rows, graph.n_nodes
    known = rows.dst[rows.src == 0]
    table = EdgeTable(np.append(rows.src, [n] * len(known)), np.append(rows.dst, known), n + 2)
    ids = pl.concat([graph.ids, pl.Series(["friend", "stranger"])])
    return ew.Graph(table, None if graph.x is None else graph.x[[*range(n), 0, 1]], ids=ids)
