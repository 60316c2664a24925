"""node2vec on BlogCatalog beside PecanPy and PyG: the time to embed, and micro-F1 with half the labels.

python benchmarks/embeddings.py [edgewise] [pecanpy] [pyg]    # by default all three

The peers have environments of their own:

    python -m venv .peers/pecanpy && .peers/pecanpy/bin/pip install pecanpy "numpy<2"
    micromamba create -p .peers/pyg -c conda-forge python=3.11 pytorch-cpu \\
        pyg-lib pytorch_cluster pytorch_geometric
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from threadpoolctl import threadpool_limits

import edgewise as ew
from harness import record, run, scaled, table
from workloads import DATA

JOB = {"p": 1.0, "q": 1.0, "dimensions": 128, "walks": scaled(10), "length": scaled(80, 12), "window": 10}
SPLITS = scaled(3)
# Each library's contender and modes. With p = q = 1, PecanPy's first-order mode is its fastest.
LIBRARIES = {
    "edgewise": ("edgewise_walks", ["0", "1", "2"]),
    "pecanpy": ("pecanpy", ["FirstOrderUnweighted"]),
    "pyg": ("pyg_walks", ["sparse", "dense"]),
}
NAMES = {"edgewise": "edgewise", "pecanpy": "PecanPy", "pyg": "PyG, projected"}


def micro_f1(rows, labels, splits=SPLITS):
    """The papers' protocol: one-vs-rest logistic regression, told how many labels each node has."""
    scores = []
    for seed in range(splits):
        train, test = np.array_split(np.random.default_rng(seed).permutation(len(rows)), 2)
        with threadpool_limits(1):
            model = OneVsRestClassifier(LogisticRegression(max_iter=300)).fit(rows[train], labels[train])
        rank = np.argsort(np.argsort(-model.decision_function(rows[test]), 1), 1)
        scores.append(labels[test][rank < labels[test].sum(1, keepdims=True)].mean())
    return np.mean(scores)


def rows(names, folder):
    graph = ew.read(Path(DATA, "asu/BlogCatalog3"))
    labels, pattern = (
        MultiLabelBinarizer().fit_transform(graph.columns["groups"].to_list()),
        graph.edges.pattern,
    )
    path, out = folder / "graph.npz", folder / "rows.npy"
    ids = np.arange(graph.n_nodes).astype(str)
    np.savez(path, indptr=pattern.indptr, indices=pattern.src, data=np.ones(pattern.n_edges), IDs=ids)
    times = {}
    for name in names:
        contender, modes = LIBRARIES[name]
        for mode in modes:
            out.unlink(missing_ok=True)
            if result := run(contender, "node2vec", path=str(path), out=str(out), mode=mode, **JOB):
                quality = f"{micro_f1(np.load(out), labels):.1%}" if out.exists() else "(time projected)"
                yield name, mode, f"{result['seconds']:.1f} s", f"{result['gb']:.1f} GB", quality
                times.setdefault(name, []).append(1e3 * result["seconds"])
    if "edgewise" in times and len(times) > 1:
        best = {
            NAMES[name]: {"ms": (np.mean if name == "edgewise" else min)(ms)} for name, ms in times.items()
        }
        record("embeddings", "BlogCatalog, node2vec", best)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        header = "Library", "Mode or seed", "Time", "Memory", "Micro-F1"
        table(header, list(rows(sys.argv[1:] or LIBRARIES, Path(scratch))))
