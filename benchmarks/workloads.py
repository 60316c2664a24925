"""The graphs that benchmarks run on, as plain arrays that every library can load."""

import os
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

from harness import scaled

DATA = Path(os.environ.get("EDGEWISE_DATA", ".")).absolute()
LOS_LOOP = {
    "graph": str(DATA / "temporal/los_loop/los_adj.csv"),
    "series": str(DATA / "temporal/los_loop/los_speed.csv"),
}
_scratch = cache(tempfile.TemporaryDirectory)


def saved(name):
    """The path of an archive with src, dst, x, y and the train, validation and test rows."""
    path = Path(_scratch().name, f"{name}.npz")
    if not path.exists():
        np.savez(path, **(_by_destination(GENERATED[name]()) if name in GENERATED else _named(name)))
    return str(path)


def _by_destination(graph):
    """edgewise sorts its edges before the clock starts, so the peers get them sorted too."""
    order = np.lexsort((graph["src"], graph["dst"]))
    return graph | {end: graph[end][order] for end in ("src", "dst")}


def heavy_tailed(n, pairs, features, classes=10):
    """Heavy-tailed degrees and no locality, with 54% of the nodes in training."""
    random = np.random.default_rng(0)
    pull = random.pareto(1.8, n) + 1
    a, b = random.choice(n, (2, pairs * 21 // 20), p=pull / pull.sum())
    keys = np.unique((np.minimum(a, b) * n + np.maximum(a, b))[a != b])
    a, b = np.divmod(random.permutation(keys)[:pairs], n)
    train, validation, test = map(np.sort, np.split(random.permutation(n), [n * 54 // 100, n * 72 // 100]))
    x, y = random.standard_normal((n, features), np.float32), random.integers(classes, size=n)
    return dict(src=np.r_[a, b], dst=np.r_[b, a], x=x, y=y, train=train, validation=validation, test=test)  # noqa: C408


def joined(a, b):
    """The pairs `a`, `b` in both directions, with 64 features."""
    return heavy_tailed(int(b.max()) + 1, 1, 64) | {"src": np.r_[a, b], "dst": np.r_[b, a]}


def cliques(count, size):
    return joined(*((size * np.arange(count)[:, None] + ends).ravel() for ends in np.triu_indices(size, 1)))


N = scaled(10_000, 400)
GENERATED = {
    "Large": lambda: heavy_tailed(scaled(169_343), scaled(1_157_799), 128, 40),  # the size of ogbn-arxiv
    **{f"Width {width}": partial(heavy_tailed, N, 5 * N, width) for width in (7, 75, 300)},
    "Star": lambda: joined(np.zeros(N - 1, int), np.arange(1, N)),
    "Path": lambda: joined(np.arange(N - 1), np.arange(1, N)),
    "Dense": lambda: cliques(1, scaled(400, 80)),
    "Tiny graphs": lambda: cliques(N // 4, 4),
    "Million nodes": lambda: heavy_tailed(scaled(1_000_000), scaled(2_000_000), 32),
}


def _named(name):
    import edgewise as ew

    graph = ew.read(name)
    if graph.level == "graph":
        x, edges = ew.io.Schema.fit(graph).apply(graph).x, graph.edges
        return {"src": edges.src, "dst": edges.dst, "x": x, "y": graph.y, "offsets": graph.offsets}
    src, dst, x = graph.edges.src.numpy(), graph.edges.dst.numpy(), graph.x.to_dense().numpy()
    x = x / np.maximum(x.sum(1, keepdims=True), 1e-9)
    arrays = {"src": src[src != dst], "dst": dst[src != dst], "x": x, "y": graph.y.numpy()}
    return arrays | graph.splits[0]._asdict()


def write_tables(folder, n):
    """A user's files for every task, which grow with the `n` nodes of the main graph."""
    import polars as pl

    from edgewise.tasks.simulate import springs

    random, graph = np.random.default_rng(0), heavy_tailed(n, 5 * n, 16)
    ids, pairs = "n" + pl.Series(np.arange(n)).cast(str), len(graph["src"]) // 2
    nodes = pl.DataFrame(graph["x"]).with_columns(id=ids, label="c" + pl.Series(graph["y"]).cast(str))
    edges = pl.DataFrame({"source": ids[graph["src"][:pairs]], "target": ids[graph["dst"][:pairs]]})

    # Graphs of 20 nodes: a path each, and 10 chords.
    count = n // 20
    chords = random.integers(10, size=(count, 10)), random.integers(10, 20, (count, 10))
    ends = [np.hstack([np.tile(np.arange(19) + k, (count, 1)), chords[k]]).ravel() for k in (0, 1)]
    members = pl.DataFrame({"graph_id": np.arange(count).repeat(29), "source": ends[0], "target": ends[1]})
    labels = pl.DataFrame({"graph_id": np.arange(count), "label": random.choice(["yes", "no"], count)})

    sensors = max(n // 100, 4)
    readings = np.sin(np.arange(400)[:, None] / 8 + np.arange(sensors)) + random.random((400, sensors))
    tracks, bonds = springs(particles=max(n // 200, 4), runs=5, steps=20)
    tables = {
        "nodes": nodes,
        "edges": edges,
        "rated": edges.with_columns(stars=random.random(pairs)),
        "members": members.unique(maintain_order=True),
        "graphs": labels,
        "roads": pl.DataFrame({"source": ids[: sensors - 1], "target": ids[1:sensors]}),
        "series": pl.DataFrame(readings, ids[:sensors].to_list(), orient="row"),
        "tracks": tracks,
        "bonds": bonds,
    }
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv", float_precision=4)
