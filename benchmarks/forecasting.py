"""Forecasting: accuracy on Los-loop and the chickenpox series.

python benchmarks/forecasting.py [WORD ...] [--runs N]    # the rows that hold every word
"""

import argparse
import sys
import time

import edgewise as ew
from harness import brief, table
from workloads import DATA, LOS_LOOP

ACCURACY = {  # the files, the settings and the target
    "los-loop": (LOS_LOOP, {"horizon": 3}, "5.09"),
    "los-loop without seasons": (LOS_LOOP, {"horizon": 3, "season": 1}, "5.09"),
    "chickenpox": (dict.fromkeys(LOS_LOOP, DATA / "temporal/chickenpox/chickenpox.json"), {}, ""),
}


def accuracy(words, runs):
    for name, (files, settings, target) in ACCURACY.items():
        for model in "auto", "tcn", "gru":
            if all(word in f"accuracy {name} {model}" for word in words):
                began = time.process_time()
                forecaster = ew.Forecaster(
                    **brief(model=model, runs=runs, baselines=model == "auto", **settings)
                )
                report = forecaster.fit(**files).report
                print(report, file=sys.stderr)
                each = ", ".join(f"{scores['rmse']:.3f}" for scores in report.runs)
                others = ", ".join(f"{k} {scores['rmse']:.3f}" for k, scores in report.baselines.items())
                seconds = f"{(time.process_time() - began) / runs:.0f} s"
                yield name, model, f"**{report.test['rmse']:.3f}** ({each})", target, others, seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    header = "Data", "Model", "Test RMSE", "Target", "Baselines", "CPU time of a run"
    table(header, accuracy(given.words, given.runs))
