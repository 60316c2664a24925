"""Small graphs whose labels follow the features, the edges or neither."""

import numpy as np

import edgewise as ew
from edgewise.graph import EdgeTable


def planted(n=240, classes=3, homophily=0.9, signal=0.6, seed=0, **fields):
    """Nodes `n0`, `n1`, ... with a `group` and two noisy features."""
    random = np.random.default_rng(seed)
    group = random.permutation(n) % classes
    src = np.repeat(np.arange(n), 4)
    alike = np.argsort(group, kind="stable").reshape(classes, -1)[
        group[src], random.integers(n // classes, size=4 * n)
    ]
    dst = np.where(random.random(4 * n) < homophily, alike, random.integers(n, size=4 * n))
    angle = 2 * np.pi * group / classes
    columns = {
        "a": signal * np.cos(angle) + random.normal(size=n),
        "b": 1e6 * (signal * np.sin(angle) + random.normal(size=n)),
        "group": np.array(["red", "green", "blue", "grey"])[group],
    }
    fields = {"ids": [f"n{k}" for k in range(n)], "columns": columns} | fields
    return ew.Graph(EdgeTable(src, dst, n), **fields)


def with_columns(graph, **columns):
    import polars as pl

    series = [c.alias(name) if isinstance(c, pl.Expr) else pl.Series(name, c) for name, c in columns.items()]
    return graph.replace(columns=graph.columns.with_columns(series))


def in_thirds(graph):
    """With a published split."""
    return graph.replace(splits=[ew.Split(*np.arange(graph.n_nodes).reshape(3, -1))])
