"""The whole perturbation study through the command, beside the same trainings in DGL and PyG.

python benchmarks/perturbation.py FOLDER    # a new folder, or the study would go on from it
"""

import subprocess
import sys
import time
from pathlib import Path

from harness import figure, run, table
from workloads import saved

SETS = "cora", "citeseer", "pubmed"
ROUNDS = 21 * 10  # levels × repeats, each a training on every set


def edgewise(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "edgewise", "study", "perturb", *SETS, *arguments], check=True)
    return time.perf_counter() - start


def peer(library, modes):
    """The time of a training on each set, in whichever mode is fastest on it."""
    total = 0
    for name in SETS:
        job = {"path": saved(name), "layer": "gcn", "hidden": 16, "layers": 2}
        results = [run(library, "training", mode=mode, **job) for mode in modes]
        if not any(results):
            return None
        total += min(result["ms"] for result in results if result)
    return total


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    seconds = edgewise("-o", folder)
    ours = 1e3 * seconds / ROUNDS
    peers = {
        "DGL": peer("dgl", ["int32"]),
        "PyG, best mode": peer("pyg", ["CSR", "edge list, sparse features"]),
    }
    print(f"\nThe whole study: {seconds:.0f} s\n")
    rows = [(name, figure(ms), f"{ms / ours:.0f}×") for name, ms in peers.items() if ms]
    table(["Library", "A training on each set", "Gain"], [("edgewise", figure(ours), ""), *rows])
