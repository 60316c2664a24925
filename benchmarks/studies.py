"""The runs behind docs/studies.md, and its figures. Run again, it goes on from FOLDER.

python benchmarks/studies.py FOLDER [NAME ...]
"""

import os
import shlex
import shutil
import sys
import time
from pathlib import Path

import polars as pl

from edgewise.cli import main
from edgewise.drawing.figures import canvas, save
from edgewise.studies import figures
from edgewise.studies.intervals import Metric
from edgewise.studies.lab import grid

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SETS = "cora citeseer"
ATTENTION = "perturb cora --percent 0,100 --repeats 5 --epochs 200 --detail --model"
RUNS = {
    "detail": f"perturb {SETS} pubmed --percent=-80,-40,-20,-10,-5,0,5,10,20,40,80 --repeats 8 --detail",
    "test-only": f"perturb {SETS} --percent=-80,-40,-20,0,20,40,80 --repeats 8 --test-only",
    "rewire": f"perturb {SETS} --percent 0,20,40,100 --repeats 5 --change rewire",
    "features": f"perturb {SETS} --percent 0,20,40,100 --repeats 5 --change features",
    **{model: f"{ATTENTION} {model}" for model in ("gat", "gatv2", "transformer")},
    "factors": "factors --repeats 5 --epochs 100",
    "depth": "depth cora",
    "design": "design esol --target 'measured log solubility in mols per litre' --repeats 1 "
    "--epochs 15 --batch-size 64 --weight-decay 0",
    "optimizers": "design cora --model gcn --vary optimizer=adam,adamw,rmsprop,sgd "
    "--vary lr=0.003,0.01,0.03,0.1,0.3,1 --repeats 5 --epochs 200 --patience 200",
    "expressivity": "expressivity {data}/expressivity/graph8c {data}/expressivity/sr25",
}
DRAWN = "detail", "factors", "depth", "design", "expressivity"
CHANGES = {
    "test-only": "Edges removed (−) or added (+) at test time",
    "rewire": "Edges rewired",
    "features": "Nodes with another's features",
}


def draw_changes(folder):
    with canvas(10.5, 3.4) as figure:
        for axes, (name, title) in zip(figure.subplots(1, 3, sharey=True), CHANGES.items(), strict=True):
            results = pl.read_csv(folder / name / "results.csv")
            sets, levels = (
                results[key].unique(maintain_order=True).to_list() for key in ("dataset", "percent")
            )
            scores = grid(results, "accuracy", len(sets), len(levels))
            figures.ranges(axes, levels, dict(zip(sets, scores, strict=True)))
            figures.percent_axis(axes, levels, name == "test-only", 5)
            figures.dress(axes, title, up="test accuracy" * (name == "test-only"), metric=Metric("accuracy"))
            axes.get_legend().set_visible(name == "test-only")
    save(figure, IMAGES / "study-changes.png")


if __name__ == "__main__":
    folder, data = Path(sys.argv[1]), shlex.quote(os.environ["EDGEWISE_DATA"])
    for name in sys.argv[2:] or RUNS:
        start, arguments = time.process_time(), shlex.split(RUNS[name].format(data=data))
        if main(["study", *arguments, "--workers", "1", "-o", str(folder / name)]):
            sys.exit(1)
        print(f"{name}: {time.process_time() - start:.0f} s of CPU\n", flush=True)
        if name in DRAWN:
            shutil.copy(folder / name / "figure.png", IMAGES / f"study-{name}.png")
    if all((folder / name / "results.csv").exists() for name in CHANGES):
        draw_changes(folder)
