"""Training on samples: its accuracy beside the whole graph, and each loader's cost.

python benchmarks/sampled.py accuracy [WORD ...]       # only the rows whose name holds every word
python benchmarks/sampled.py loaders [--nodes N]       # on memory-mapped edges and features
"""

import argparse
import itertools
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness import brief, record, scaled, table

NODES = {"split": "60/20/20", "epochs": 30, "batch_size": 1024}
# The task, data set, model and metric, the settings for the whole graph, and those for each sampler.
ROWS = [
    ("node", "pubmed", "sage", "accuracy", {"split": "60/20/20"}, [NODES | {"fanout": (5, 5)}]),
    (
        *("node", "pubmed with weights", "sage", "accuracy", {"split": "60/20/20"}),
        [NODES | {"fanout": (5, 5), "sampler": "weighted"}],
    ),
    (
        *("node", "pubmed", "appnp", "accuracy", {"split": "60/20/20", "epochs": 360}),
        [NODES | {"sampler": sampler} for sampler in ("clusters", "walks")],
    ),
    ("link", "cora", "ncn", "roc_auc", {}, [{"fanout": (5, 5), "epochs": 15}]),
    ("link", "cora", "gae", "roc_auc", {}, [{"fanout": (5, 5), "epochs": 40}]),
]


def accuracy(words, runs):
    import edgewise as ew

    for task, name, model, metric, whole, samplers in ROWS:
        if not all(word in f"{task} {name} {model}" for word in words):
            continue
        graph = ew.read(name.split()[0])
        if "weights" in name:
            rows, degree = graph.rows, graph.edges.degree().numpy()
            graph = graph.replace(
                structure=replace(rows, weight=(degree[rows.src] * degree[rows.dst]) ** -0.5)
            )
        for settings in whole, *samplers:
            predictor = ew.NodePredictor if task == "node" else ew.LinkPredictor
            report = predictor(**brief(model=model, runs=runs, baselines=False, **settings)).fit(graph).report
            how = "whole graph" if settings is whole else settings.get("sampler", "neighbors")
            yield task, name, model, how, metric, f"{100 * report.test[metric]:.1f}"


def loaders(n, degree=52, steps=20):
    """Nine edges in ten stay within a community of 2,000 nodes. A tenth of the nodes are seeds."""
    import psutil
    import torch

    import edgewise as ew
    from edgewise.sparse.pattern import Matrix, Pattern

    torch.set_num_threads(1)

    def private():
        info = psutil.Process().memory_info()
        return info.rss - getattr(info, "shared", 0)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        random, shapes = (
            np.random.default_rng(0),
            {"src": ((n, degree), np.int32), "x": ((n, 100), np.float32)},
        )
        src, x = (
            np.memmap(Path(folder, name), kind, "w+", shape=shape) for name, (shape, kind) in shapes.items()
        )
        for start in range(0, n, 2000):
            size = src[start : start + 2000].shape
            near = start + random.integers(size[0], size=size)
            src[start : start + 2000] = np.where(
                random.random(size) < 0.9, near, random.integers(n, size=size)
            )
        pattern = Pattern(torch.arange(n + 1) * degree, torch.from_numpy(src.reshape(-1)), n)
        graph, net = ew.Graph(ew.Edges(Matrix(pattern)), torch.from_numpy(x)), ew.nn.GNN("gcn", 100, 64, 10)
        for make in ew.sampling.NeighborLoader, ew.sampling.WalkLoader, ew.sampling.ClusterLoader:
            began = time.process_time()
            batches = iter(make(graph, np.arange(0, n, 10)))
            ready, first = time.process_time() - began, next(batches)
            net(first.x, first.edges)
            began, most, taken = time.process_time(), 0, 0
            for batch in itertools.islice(batches, steps):
                net(batch.x, batch.edges).sum().backward()
                most, taken = max(most, private()), taken + 1
            step = {"ms": 1e3 * (time.process_time() - began) / taken, "gb": most / 1e9}
            times = {"edgewise": step, "edgewise, set-up": {"ms": 1e3 * ready}}
            record("loaders", make.__name__, times, threads=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["accuracy", "loaders"])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--nodes", type=int, default=scaled(2_400_000))
    given = parser.parse_args()
    if given.what == "accuracy":
        table(["Task", "Data", "Model", "Trained on", "Metric", "Test"], accuracy(given.words, given.runs))
    else:
        loaders(given.nodes)
