"""A generated graph of ogbn-products' size, from tables to predictions: time and private memory of each step.

    python benchmarks/products.py FOLDER --scale 0.1 --steps generate,convert,fit,predict

Each step is a process of its own. Flags that this script does not know go to `edgewise fit`.
Private memory is the peak of anonymous resident memory on Linux, and of unique memory elsewhere,
sampled every 20 ms. Mapped files are not part of it: the system drops their pages when it needs room.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from harness import SCALE, record

NODES, EDGES, FEATURES, CLASSES = 2_449_029, 61_859_140, 100, 47
TRAIN, VALIDATION = 0.08, 0.02
WITHIN = 0.6  # the share of edges drawn within a class
SIGNAL = 0.2  # the spread of the class means in each feature, beside noise of 1
TAIL = 2.0  # the Pareto exponent of the expected degrees
PART = 2**21


def generate(folder, scale, kind):
    """A degree-corrected block model. Neither ids nor row order say anything about the class."""
    random, n, m = np.random.default_rng(0), round(NODES * scale), round(EDGES * scale)
    shares = 1 / np.arange(3, CLASSES + 3)
    label = random.choice(CLASSES, n, p=shares / shares.sum())
    # Each node holds tickets in proportion to its expected degree, and a class's tickets lie together.
    order = np.argsort(label, kind="stable").astype(np.int32)
    tickets = order.repeat(np.minimum(4 * (1 + random.pareto(TAIL, n)), 3000).astype(int))
    starts = np.searchsorted(label[tickets], np.arange(CLASSES + 1))
    with (folder / "edges.csv").open("wb") as file:
        for done in range(0, m, PART):
            src = tickets[random.integers(len(tickets), size=min(PART, m - done))]
            within = random.random(len(src)) < WITHIN
            low, high = (
                np.where(within, starts[label[src]], 0),
                np.where(within, starts[label[src] + 1], starts[-1]),
            )
            dst = tickets[random.integers(low, high)]
            pl.DataFrame({"source": src, "target": dst}).write_csv(file, include_header=not done)
    x = np.lib.format.open_memmap(folder / "features.npy", "w+", np.float32, (n, FEATURES))
    means, step = random.normal(0, SIGNAL, (CLASSES, FEATURES)), PART // FEATURES
    for start in range(0, n, step):
        own = label[start : start + step]
        x[start : start + step] = means[own] + random.standard_normal((len(own), FEATURES), np.float32)
    x.flush()
    part = np.digitize(random.random(n), [TRAIN, TRAIN + VALIDATION])
    nodes = pl.DataFrame(
        {"id": np.arange(n), "label": label, "split": pl.Series(["train", "validation", "test"])[part]}
    )
    if kind == "columns":
        nodes = nodes.hstack(pl.DataFrame({f"f{k}": x[:, k] for k in range(FEATURES)}))
    nodes.write_csv(folder / "nodes.csv", float_precision=4)


def private_bytes(process):
    status = Path(f"/proc/{process.pid}/status")
    if status.exists():
        return int(status.read_text().split("RssAnon:")[1].split()[0]) * 1024
    return process.memory_full_info().uss


def measured(command, output):
    """The time and the peak private memory of a command."""
    start, peak = time.perf_counter(), 0
    with output.open("w") as file, subprocess.Popen(list(map(str, command)), stdout=file) as child:
        process = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):  # it has just ended
                peak = max(peak, private_bytes(process))
            time.sleep(0.02)
    if child.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed with status {child.returncode}.")
    return {"ms": 1e3 * (time.perf_counter() - start), "gb": peak / 1e9}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("folder", type=Path, help="where the tables, the store and the model go")
    parser.add_argument("--scale", type=float, default=SCALE, help="the share of ogbn-products' size")
    parser.add_argument("--steps", default="generate,convert,fit,predict", help="and also: inspect")
    parser.add_argument(
        "--features", choices=["npy", "columns"], default="npy", help="where the features are"
    )
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    arguments, flags = parser.parse_known_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    if arguments.here:
        return generate(folder, arguments.scale, arguments.features)
    edgewise, store, model = [sys.executable, "-m", "edgewise"], folder / "store", folder / "model.ew"
    tables = [folder / "edges.csv", "--nodes", folder / "nodes.csv"]
    tables += ["--features", folder / "features.npy"] * (arguments.features == "npy")
    commands = {
        "generate": [sys.executable, __file__, *sys.argv[1:], "--here"],
        "convert": [*edgewise, "convert", *tables, "--json", "-o", store],
        "inspect": [*edgewise, "inspect", store, "--json"],
        "fit": [
            *edgewise,
            "fit",
            "node",
            store,
            "--split",
            "split",
            "--json",
            "-o",
            model,
            *(flags or ["--model", "sage"]),
        ],
        "predict": [*edgewise, "predict", model, store, "-o", folder / "predictions.parquet"],
    }
    steps = arguments.steps.split(",")
    if unknown := set(steps) - set(commands):
        parser.error(f"there is no step {unknown.pop()}")
    for step in steps:
        result = measured(commands[step], folder / f"{step}.out")
        if step != "generate":
            record("products", f"{step}, {round(NODES * arguments.scale):,} nodes", {"edgewise": result})
    if "fit" in steps:
        report = json.loads((folder / "fit.out").read_text())
        for name, scores in ({report["model"]: report["test"]} | report["baselines"]).items():
            print(f"{name}: test accuracy {scores['accuracy']:.3f}")
    return None


if __name__ == "__main__":
    main()
