"""Forecasting: accuracy on Los-loop and the chickenpox series, and an epoch beside the same model in PyG.

python benchmarks/forecasting.py [WORD ...] [--runs N] [--modes MODE ...]    # the rows that hold every word
"""

import argparse
import os
import sys
import time
from pathlib import Path

import edgewise as ew
from harness import KEEP_PAGES, figure, run, table

DATA = Path(os.environ.get("EDGEWISE_DATA", "."), "temporal").absolute()
LOS_LOOP = {"graph": str(DATA / "los_loop/los_adj.csv"), "series": str(DATA / "los_loop/los_speed.csv")}
ACCURACY = {  # the files, the settings and the target
    "los-loop": (LOS_LOOP, {"horizon": 3}, "5.09"),
    "los-loop without seasons": (LOS_LOOP, {"horizon": 3, "season": 1}, "5.09"),
    "chickenpox": (dict.fromkeys(LOS_LOOP, DATA / "chickenpox/chickenpox.json"), {}, ""),
}
PYG_MODES = [f"{layout}{how}" for layout in ("edge list", "CSR", "dense") for how in ("", ", compiled")]


def accuracy(words, runs):
    for name, (files, settings, target) in ACCURACY.items():
        for model in "auto", "tcn", "gru":
            if all(word in f"accuracy {name} {model}" for word in words):
                began = time.process_time()
                forecaster = ew.Forecaster(model, runs=runs, baselines=model == "auto", **settings)
                report = forecaster.fit(**files).report
                print(report, file=sys.stderr)
                each = ", ".join(f"{scores['rmse']:.3f}" for scores in report.runs)
                others = ", ".join(f"{k} {scores['rmse']:.3f}" for k, scores in report.baselines.items())
                seconds = f"{(time.process_time() - began) / runs:.0f} s"
                yield name, model, f"**{report.test['rmse']:.3f}** ({each})", target, others, seconds


def speed(words, modes):
    if all(word in "epoch los-loop" for word in words):
        ours = run("edgewise_forecast", "epoch", **LOS_LOOP)["ms"]
        yield "edgewise", figure(ours), ""
        for mode in modes:
            if theirs := run("pyg_forecast", "epoch", KEEP_PAGES, mode=mode, **LOS_LOOP):
                yield f"PyG, {mode}", figure(theirs["ms"]), f"{theirs['ms'] / ours:.1f}×"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--modes", nargs="*", choices=PYG_MODES, default=PYG_MODES)
    given = parser.parse_args()
    header = "Data", "Model", "Test RMSE", "Target", "Baselines", "CPU time of a run"
    table(header, accuracy(given.words, given.runs))
    table(("An epoch of tcn on Los-loop", "Time", "Gain"), speed(given.words, given.modes))
