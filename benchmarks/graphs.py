"""Whole graphs: the time of a GIN epoch on NCI1 beside PyG, and the accuracy of `fit graph`.

python benchmarks/graphs.py speed [MODE ...]     # PyG's modes: "edge list", CSR, "edge list, compiled"
python benchmarks/graphs.py accuracy [WORD ...]  # only the rows whose name holds every word
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import edgewise as ew
from harness import figure, run, table

PYG_MODES = ["edge list", "CSR", "edge list, compiled"]
ESOL = "moleculenet/esol/delaney-processed.csv", "measured log solubility in mols per litre"
# The data, its target, the settings and the score to reach.
ROWS = {
    "NCI1 gin": ("tu/NCI1", None, {"model": "gin", "folds": 10, "baselines": False}, "0.785"),
    "NCI1 wl": ("tu/NCI1", None, {"model": "wl", "folds": 10}, ""),
    "ESOL gine": (*ESOL, {"model": "gine", "runs": 3}, "0.68"),
    "ESOL auto": (*ESOL, {"runs": 2}, "0.68"),
}


def speed(modes):
    graph = ew.read("NCI1")
    x, edges = ew.io.Schema.fit(graph).apply(graph).x, graph.edges
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "NCI1.npz"))
        np.savez(path, src=edges.src, dst=edges.dst, x=x, y=graph.y, offsets=graph.offsets)
        job = {"path": path, "hidden": 64, "layers": 5, "batch_size": 128}
        ours = run("edgewise_graphs", "epoch", **job)["ms"]
        yield "edgewise", figure(ours), ""
        for mode in modes or PYG_MODES:
            if result := run("pyg_graphs", "epoch", mode=mode, **job):
                yield f"PyG, {mode}", figure(result["ms"]), f"{result['ms'] / ours:.1f}×"


def accuracy(words):
    for name, (data, target, settings, goal) in ROWS.items():
        if all(word in name for word in words):
            report = ew.GraphPredictor(target, **settings).fit(Path(os.environ["EDGEWISE_DATA"], data)).report
            scores = [each[report.metric] for each in report.runs]
            score = f"{report.metric} {np.mean(scores):.3f} ± {np.std(scores):.3f}"
            blind = f"{report.baselines['no graph'][report.metric]:.3f}" if report.baselines else ""
            yield name, len(scores), score, blind, goal, f"{report.seconds / len(scores):.0f} s"


if __name__ == "__main__":
    if sys.argv[1:2] != ["accuracy"]:
        table(("GIN 5×64, batch 128", "An epoch", "Gain"), speed(sys.argv[2:]))
    if sys.argv[1:2] != ["speed"]:
        table(("Task", "Runs", "Test", "No graph", "Target", "A run"), accuracy(sys.argv[2:]))
