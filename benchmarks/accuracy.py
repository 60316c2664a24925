"""Each model's test score on a published split, beside its paper's and the one that it must reach.

python benchmarks/accuracy.py [WORD ...] [--runs N]    # only the rows whose name holds every word
"""

import argparse
import statistics

import edgewise as ew
from harness import HERE, brief, table

# Model, data set, runs, the published score and the target. A file `recipes/MODEL-DATA.toml` holds a paper's
# settings for that data set. Without one, the model's own recipe is used.
ROWS = [
    ("gat", "cora", 10, 83.0, 82.0),
    ("gat", "citeseer", 10, 72.5, 71.0),
    ("gat", "pubmed", 10, 79.0, 77.5),
    ("cheb", "cora", 10, 81.2, 79.5),
    ("cheb", "citeseer", 10, 69.8, 68.5),
    ("cheb", "pubmed", 10, 74.4, 73.0),
    ("gcnii", "cora", 3, 85.5, 84.5),
    ("gcnii", "citeseer", 3, 73.4, 72.5),
    ("gcnii", "pubmed", 3, 80.3, 79.5),
    ("recurrent", "cora", 3, None, 80.0),
    ("spectral", "cora", 10, None, 75.0),
    ("gcn", "minesweeper", 3, 97.9, 97.0),
]


def measure(model, name, runs):
    """The metric, and each run's test score in percent."""
    recipe = HERE / "recipes" / f"{model}-{name}.toml"
    settings = ew.Settings.from_toml(recipe) if recipe.exists() else ew.Settings(model=model)
    report = (
        ew.NodePredictor(**brief(**settings.to_dict(), runs=runs, baselines=False)).fit(ew.read(name)).report
    )
    metric = "roc_auc" if "roc_auc" in report.test else "accuracy"
    return metric, [100 * run[metric] for run in report.runs]


def rows(words, runs):
    for model, name, usual_runs, published, target in ROWS:
        if all(word in (model, name) for word in words):
            metric, scores = measure(model, name, runs or usual_runs)
            mean = statistics.mean(scores)
            spread = f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else ""
            verdict = "met" if mean >= target else "missed"
            yield (
                model,
                name,
                metric,
                len(scores),
                f"{mean:.1f}{spread}",
                published or "",
                f"{target} {verdict}",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int)
    table(
        ("Model", "Data", "Metric", "Runs", "edgewise", "Published", "Target"),
        rows(**vars(parser.parse_args())),
    )
