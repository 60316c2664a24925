"""`auto` on real node tasks, through the same call as a user's, beside what it must reach.

python benchmarks/auto.py [NAME ...]    # needs EDGEWISE_DATA
"""

import sys
from pathlib import Path

import edgewise as ew
from harness import brief, table
from workloads import DATA

# The folder, the target, the settings, and the score to reach.
ROWS = {
    "cora": ("planetoid/cora", None, {"budget": 120, "runs": 3}, 83.5),
    "citeseer": ("planetoid/citeseer", None, {"budget": 120, "runs": 3}, 72.0),
    "pubmed": ("planetoid/pubmed", None, {"budget": 120, "runs": 2}, 79.5),
    "minesweeper": ("heterophilous/minesweeper", None, {"runs": 2}, 95.0),
    "chameleon": ("heterophilous/chameleon_filtered", None, {"runs": 10}, 42.0),
    "lastfm": ("musae/lastfm_asia", "target", {"runs": 3}, 87.0),
}


def row(name):
    folder, target, settings, goal = ROWS[name]
    report = ew.NodePredictor(target, **brief(**settings)).fit(Path(DATA, folder)).report
    lines = report.test, *(report.baselines.get(each, {}) for each in ("no graph", "label propagation"))
    scores = [f"{100 * line[report.metric]:.1f}" if line else "" for line in lines]
    runs = len(report.runs)
    return name, report.metric, runs, scores[0], goal, *scores[1:], f"{report.seconds / runs:.0f} s"


if __name__ == "__main__":
    header = "Data", "Metric", "Runs", "auto", "Goal", "No graph", "Propagation", "A run"
    table(header, map(row, sys.argv[1:] or ROWS))
