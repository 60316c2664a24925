"""Clustering: NMI and modularity over three seeds. The labels give the number of clusters and nothing else.

python benchmarks/clusters.py [WORD ...]    # only the rows whose name holds every word, such as: cora dmon
"""

import sys

import numpy as np

import edgewise as ew
from harness import scaled, table

RUNS = scaled(3)
TARGETS = {"cora auto": "51%", "citeseer auto": "42%", "cora dmon": "43%", "citeseer dmon": "30%"}
MODELS = [("auto", True), ("auto", False), ("kmeans", True), ("dmon", True), ("leiden", False)]


def rows(words):
    for data in "cora", "citeseer":
        graph = ew.read(data)
        for model, told in MODELS:
            name = f"{data} {model}" + ", number not given" * (not told)
            if all(word in name for word in words):
                clusters = int(graph.y.max()) + 1 if told else None
                report = ew.Clusterer(model, clusters=clusters, runs=RUNS, baselines=False).fit(graph).report
                nmi = f"{report.test['nmi']:.1%} ± {100 * np.std([run['nmi'] for run in report.runs]):.1f}"
                modularity = f"{report.test['modularity']:.3f}"
                yield name, nmi, TARGETS.get(name, ""), modularity, f"{report.seconds / RUNS:.1f} s"


if __name__ == "__main__":
    table(("Task", "NMI", "Target", "Modularity", "A run"), rows(sys.argv[1:]))
