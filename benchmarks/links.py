"""Link prediction: accuracy on Cora and MovieLens.

python benchmarks/links.py [WORD ...] [--runs N] [--trials N]    # only the rows whose name holds every word
"""

import argparse

import numpy as np

import edgewise as ew
from harness import brief, table
from workloads import DATA

RATINGS = DATA / "movielens/ml-latest-small/ratings.csv"
ACCURACY = {  # the data, the split, the metric, and each model's target
    "cora 85/5/10": ("cora", None, "roc_auc", {"gae": "90", "vgae": "90", "auto": "94"}),
    "cora 70/10/20": ("cora", "70/10/20", "hits@100", {"auto": "87"}),
    "movielens by time": (RATINGS, None, "recall@20", {"auto": "both baselines"}),
}


def accuracy(words, runs, trials):
    for protocol, (data, split, metric, targets) in ACCURACY.items():
        for model, target in targets.items():
            if all(word in f"accuracy {protocol} {model}" for word in words):
                search = {"trials": trials} if model == "auto" else {"baselines": False}
                report = (
                    ew.LinkPredictor(**brief(model=model, split=split, runs=runs, **search)).fit(data).report
                )
                scores = 100 * np.array([each[metric] for each in report.runs])
                others = ", ".join(f"{k} {100 * each[metric]:.1f}" for k, each in report.baselines.items())
                score = f"**{scores.mean():.1f}** ± {scores.std():.1f}"
                yield protocol, model, metric, score, target, others, f"{report.seconds / runs:.0f} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--trials", type=int, help="a limit for auto, in place of its 60 seconds")
    given = parser.parse_args()
    header = "Protocol", "Model", "Metric", "Score", "Target", "Baselines", "A run"
    table(header, accuracy(given.words, given.runs, given.trials))
