"""Every task and study, from generated tables to its output file, through Python and through the command.

    python benchmarks/tasks.py [WORD ...]    # the rows that hold every word, such as: small link

Python's time is that of a second run in this process. The command's is a whole process.
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import edgewise as ew
from edgewise.io.write import write_table
from edgewise.tasks.generate import write_samples
from harness import matches, record, scaled
from racing import Entrant, Field
from workloads import write_tables

SIZES = {"small": scaled(2000, 400), "large": scaled(50_000, 800)}  # nodes


class Files(NamedTuple):
    """Tables, and the options that name further ones."""

    first: str
    others: dict

    def __str__(self):
        return f"{self.first} {flags(self.others)}"

    def read(self):
        return ew.read(self.first, **self.others)


GRAPH, RATED = Files("edges.csv", {"nodes": "nodes.csv"}), Files("rated.csv", {})
COLLECTION = Files("members.csv", {"graphs": "graphs.csv"})
FEW = {"epochs": 10, "baselines": False}
GCN = {"model": "gcn", "hidden": 64, "layers": 2}


def flags(options):
    def flag(name, value):
        if value is False:
            return f"--no-{name}"
        return f"--{name}={','.join(map(str, value)) if isinstance(value, list) else value}"

    return " ".join(flag(name.replace("_", "-"), value) for name, value in options.items())


def fit_and_predict(task, estimator, files, asked=None, **options):
    model, asked = f"{task}.ew", asked or {}
    return {
        f"fit {task}": (
            f"fit {task} {files} {flags(options)} -o {model}",
            lambda: estimator(**options).fit(files.read()).save(model),
        ),
        f"predict {task}": (
            f"predict {model} {files} {flags(asked)} -o out.csv",
            lambda: write_table(ew.load(model).predict(files.read(), **asked), "out.csv"),
        ),
    }


def study(name, files, vary=None, **options):
    varied = " ".join(f"--vary {key}={','.join(map(str, values))}" for key, values in (vary or {}).items())
    return {
        f"study {name}": (
            f"study {name} {files} {flags(options)} {varied} -o study",
            lambda: getattr(ew.studies, name)(
                files.read(), **options, **({"vary": vary} if vary else {}), output="study"
            ),
        )
    }


def embed(**options):
    def python():
        graph = GRAPH.read()
        write_table(ew.Embedder(**options).fit(graph).embed(graph), "out.parquet")

    return {f"embed {options['model']}": (f"embed {GRAPH} {flags(options)} -o out.parquet", python)}


def solve():
    graph = ew.read("edges.csv")
    write_table(ew.Solver("vertex-cover", epochs=2).fit(graph).predict(graph), "out.csv")


FORECAST = {"model": "tcn", "epochs": 2, "baselines": False}
SIMULATE = {"model": "graphnet", "epochs": 1, "baselines": False}
STUDY = {"target": "label", "epochs": 10, "repeats": 2}
# Each row's command, and the same in Python. A row that opens a model comes after the one that saves it.
ROWS = {
    "inspect": (f"inspect {GRAPH}", lambda: str(ew.io.inspect(GRAPH.first, **GRAPH.others))),
    "convert": (f"convert {GRAPH} -o store", lambda: ew.io.convert(GRAPH.first, "store", **GRAPH.others)),
    **fit_and_predict("node", ew.NodePredictor, GRAPH, target="label", **GCN, **FEW),
    "explain node": (
        f"explain node.ew {GRAPH} --node n7 -o out.csv",
        lambda: write_table(ew.explain(ew.load("node.ew"), GRAPH.read(), node="n7").edges, "out.csv"),
    ),
    **fit_and_predict("edge", ew.EdgePredictor, RATED, target="stars", model="sage", **FEW),
    **fit_and_predict("link", ew.LinkPredictor, GRAPH, {"top": 5}, model="gae", **FEW),
    **fit_and_predict("graph", ew.GraphPredictor, COLLECTION, target="label", model="gin", **FEW),
    **fit_and_predict("cluster", ew.Clusterer, GRAPH, model="dmon", clusters=10, **FEW),
    "fit forecast": (
        f"fit forecast roads.csv --series series.csv {flags(FORECAST)} -o forecast.ew",
        lambda: ew.Forecaster(**FORECAST).fit("roads.csv", "series.csv").save("forecast.ew"),
    ),
    "predict forecast": (
        "predict forecast.ew roads.csv --series series.csv -o out.csv",
        lambda: write_table(ew.load("forecast.ew").predict("roads.csv", "series.csv"), "out.csv"),
    ),
    **embed(model="node2vec", epochs=1, walk_length=20, split="100/0/0"),
    **embed(model="gcn", epochs=10, split="100/0/0"),
    "solve": ("solve vertex-cover edges.csv --epochs 2 -o out.csv", solve),
    "generate": (
        "generate members.csv --epochs 1 --count 100 -o new",
        lambda: write_samples(ew.GraphGenerator(epochs=1).fit(ew.read("members.csv")).sample(100), "new"),
    ),
    "simulate": (
        f"simulate tracks.csv --edges bonds.csv {flags(SIMULATE)} -o simulate.ew",
        lambda: ew.Simulator(**SIMULATE).fit("tracks.csv", "bonds.csv").save("simulate.ew"),
    ),
    **study("perturb", GRAPH, percent=[-50, 0, 50], **STUDY),
    **study("depth", GRAPH, depths=[2, 4], stacks=["plain"], **STUDY),
    **study("design", GRAPH, {"hidden": [16, 32]}, model="gcn", **STUDY),
    **study("factors", GRAPH, {"homophily": [0.5, 0.9]}, **STUDY),
    **study("expressivity", COLLECTION, models=["gin"], repeats=1),
}


def timed_once(call):
    for output in "study", "store", "new":  # or a study would go on from its last run
        shutil.rmtree(output, ignore_errors=True)
    start = time.perf_counter()
    call()
    return {"ms": 1e3 * (time.perf_counter() - start)}


def run_command(command):
    done = subprocess.run([sys.executable, "-m", "edgewise", *shlex.split(command)], capture_output=True)
    if done.returncode:
        sys.exit(f"edgewise {command}\n{done.stderr.decode()}")


def peers(folder):
    """The fit of nodes as pandas and each peer do it, with neither a report nor a model file."""
    entrants = {"PyG, CSR": Entrant("pyg", "CSR"), "DGL": Entrant("dgl")}
    job = {"path": str(folder), "layer": "gcn", "hidden": GCN["hidden"], "layers": 2, "epochs": FEW["epochs"]}
    with Field(2) as field:
        return field.race(entrants, job, 1, 0)


def main(words, scratch):
    for size, n in SIZES.items():
        (scratch / size).mkdir()
        write_tables(scratch / size, n)
    for name, (command, python) in ROWS.items():
        verb, _, task = name.partition(" ")
        for size in (size for size in SIZES if matches(words, f"{name} {size}")):
            with chdir(scratch / size):
                if verb in ("predict", "explain") and not Path(f"{task}.ew").exists():
                    ROWS[f"fit {task}"][1]()
                python()  # which may import and compile
                times = {"edgewise": timed_once(python)}
                times["edgewise, command"] = timed_once(partial(run_command, command))
                record("tasks", f"{name}, {size}", times | (peers(Path.cwd()) if name == "fit node" else {}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:], Path(folder))
