"""The graphs that benchmarks run on, as plain arrays that every library can load."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from harness import scaled

DATA = Path(os.environ.get("EDGEWISE_DATA", ".")).absolute()
LOS_LOOP = {
    "graph": str(DATA / "temporal/los_loop/los_adj.csv"),
    "series": str(DATA / "temporal/los_loop/los_speed.csv"),
}
_folder = tempfile.TemporaryDirectory()


def saved(name):
    """The path of an archive with src, dst, x, y and the train, validation and test rows."""
    path = Path(_folder.name, f"{name}.npz")
    if not path.exists():
        np.savez(path, **(GENERATED[name]() if name in GENERATED else _named(name)))
    return str(path)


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
