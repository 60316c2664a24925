"""Whole processes, from start to exit: the help, a fit on Cora against a PyG script, and a first run.

    python benchmarks/startup.py [ROUNDS]

The commands take turns, and each figure is a median. Both libraries read Cora's published files, and PyG is
timed only once it has kept its own processed copy.
"""

import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from edgewise.io.named import locate
from harness import HERE, record, scaled

EDGEWISE = shutil.which("edgewise", path=sysconfig.get_path("scripts"))
FIT = [EDGEWISE, "fit", "node", "cora", "--model", "gcn"]
COMMAND = "A whole process, fit node cora"


def milliseconds(command, kernels):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(kernels)}
    start = time.perf_counter()
    subprocess.run(command, env=variables, capture_output=True, check=True)
    return 1e3 * (time.perf_counter() - start)


def measure(scratch, rounds):
    shutil.copytree(locate("cora"), scratch / "Cora" / "raw")
    process = "import sys, torch_geometric.datasets as sets; sets.Planetoid(sys.argv[1], 'Cora')"
    subprocess.run([sys.executable, "-c", process, scratch], capture_output=True, check=True)
    pyg = [sys.executable, HERE / "contenders" / "pyg_script.py", scratch]
    commands = {
        ("`edgewise --help`", "edgewise"): [EDGEWISE, "--help"],
        ("`edgewise fit node --help`", "edgewise"): [EDGEWISE, "fit", "node", "--help"],
        (COMMAND, "edgewise"): FIT,
        (COMMAND, "edgewise, with `--no-baselines`"): [*FIT, "--no-baselines"],
        (COMMAND, "PyG, as its example is written"): pyg,
        (COMMAND, "PyG, with sparse features and adjacency"): [*pyg, "sparse"],
        (COMMAND, "floor, importing torch"): [sys.executable, "-c", "import torch"],
    }
    kernels, rows = scratch / "kernels", defaultdict(dict)
    first = milliseconds(FIT, kernels)
    turns = [[milliseconds(command, kernels) for command in commands.values()] for _ in range(rounds)]
    for (workload, contender), times in zip(commands, zip(*turns, strict=True), strict=True):
        rows[workload][contender] = {"ms": statistics.median(times)}
    rows[COMMAND]["edgewise, the first time ever"] = {"ms": first}
    for workload, times in rows.items():
        record("startup", workload, times, 3 if workload == COMMAND else None)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), int(sys.argv[1]) if sys.argv[1:] else scaled(3))
