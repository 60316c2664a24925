"""Whole graphs: the accuracy of `fit graph`.

python benchmarks/graphs.py [WORD ...]    # only the rows whose name holds every word
"""

import sys

import numpy as np

import edgewise as ew
from harness import brief, table
from workloads import DATA

ESOL = "moleculenet/esol/delaney-processed.csv", "measured log solubility in mols per litre"
# The data, its target, the settings and the score to reach.
ROWS = {
    "NCI1 gin": ("tu/NCI1", None, {"model": "gin", "folds": 10, "baselines": False}, "0.785"),
    "NCI1 wl": ("tu/NCI1", None, {"model": "wl", "folds": 10}, ""),
    "ESOL gine": (*ESOL, {"model": "gine", "runs": 3}, "0.68"),
    "ESOL auto": (*ESOL, {"runs": 2}, "0.68"),
}


def accuracy(words):
    for name, (data, target, settings, goal) in ROWS.items():
        if all(word in name for word in words):
            report = ew.GraphPredictor(target, **brief(**settings)).fit(DATA / data).report
            scores = [each[report.metric] for each in report.runs]
            score = f"{report.metric} {np.mean(scores):.3f} ± {np.std(scores):.3f}"
            blind = f"{report.baselines['no graph'][report.metric]:.3f}" if report.baselines else ""
            yield name, len(scores), score, blind, goal, f"{report.seconds / len(scores):.0f} s"


if __name__ == "__main__":
    table(("Task", "Runs", "Test", "No graph", "Target", "A run"), accuracy(sys.argv[1:]))
