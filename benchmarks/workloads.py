"""The graphs that benchmarks run on, as plain arrays that every library can load."""

import tempfile
from pathlib import Path

import numpy as np

_folder = tempfile.TemporaryDirectory()


def saved(name, arrays=None):
    """The path of an archive with src, dst, x, y and the train, validation and test rows."""
    path = Path(_folder.name, f"{name}.npz")
    if not path.exists():
        np.savez(path, **(arrays or (heavy_tailed() if name == "large" else _named(name))))
    return str(path)


def heavy_tailed(n=169_343, pairs=1_157_799, features=128, classes=40):
    """By default the size of ogbn-arxiv, with heavy-tailed degrees and no locality."""
    random = np.random.default_rng(0)
    pull = random.pareto(1.8, n) + 1
    a, b = random.choice(n, (2, pairs * 21 // 20), p=pull / pull.sum())
    keys = np.unique((np.minimum(a, b) * n + np.maximum(a, b))[a != b])
    a, b = np.divmod(random.permutation(keys)[:pairs], n)
    train, validation, test = map(np.sort, np.split(random.permutation(n), [n * 54 // 100, n * 72 // 100]))
    x, y = random.standard_normal((n, features), np.float32), random.integers(classes, size=n)
    return dict(src=np.r_[a, b], dst=np.r_[b, a], x=x, y=y, train=train, validation=validation, test=test)  # noqa: C408


def _named(name):
    import edgewise as ew

    graph = ew.read(name)
    src, dst, x = graph.edges.src.numpy(), graph.edges.dst.numpy(), graph.x.to_dense().numpy()
    x = x / np.maximum(x.sum(1, keepdims=True), 1e-9)
    arrays = {"src": src[src != dst], "dst": dst[src != dst], "x": x, "y": graph.y.numpy()}
    return arrays | graph.splits[0]._asdict()
