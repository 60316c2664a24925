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
from pathlib import Path

from edgewise.io.named import locate
from harness import HERE, table

EDGEWISE = shutil.which("edgewise", path=sysconfig.get_path("scripts"))
FIT = [EDGEWISE, "fit", "node", "cora", "--model", "gcn"]
USUAL, SPARSE = "PyG, as its example is written", "PyG, with sparse features and adjacency"


def seconds(command, kernels):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(kernels)}
    start = time.perf_counter()
    subprocess.run(command, env=variables, capture_output=True, check=True)
    return time.perf_counter() - start


def measure(scratch, rounds):
    shutil.copytree(locate("cora"), scratch / "Cora" / "raw")
    process = "import sys, torch_geometric.datasets as sets; sets.Planetoid(sys.argv[1], 'Cora')"
    subprocess.run([sys.executable, "-c", process, scratch], capture_output=True, check=True)
    pyg = [sys.executable, HERE / "contenders" / "pyg_script.py", scratch]
    commands = {
        "`edgewise --help`": [EDGEWISE, "--help"],
        "`edgewise fit node --help`": [EDGEWISE, "fit", "node", "--help"],
        '`python -c "import torch"`': [sys.executable, "-c", "import torch"],
        "The fit, with `--no-baselines`": [*FIT, "--no-baselines"],
        "The fit": FIT,
        USUAL: pyg,
        SPARSE: [*pyg, "sparse"],
    }
    first = seconds(FIT, scratch / "kernels")
    turns = [[seconds(command, scratch / "kernels") for command in commands.values()] for _ in range(rounds)]
    medians = map(statistics.median, zip(*turns, strict=True))
    return dict(zip(commands, medians, strict=True)) | {"The fit, the first time ever": first}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        times = measure(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 3)
    table(
        ["Process", "Seconds", "Share of PyG's example", "Share of sparse PyG"],
        (
            [name, f"{t:.2f}", f"{t / times[USUAL]:.0%}", f"{t / times[SPARSE]:.0%}"]
            for name, t in times.items()
        ),
    )
