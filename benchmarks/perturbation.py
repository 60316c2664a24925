"""The whole perturbation study through the command, beside the same trainings in DGL and PyG.

python benchmarks/perturbation.py
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter

from harness import record, scaled
from racing import Entrant, Field
from workloads import saved

SETS = "cora", "citeseer", "pubmed"
LEVELS, REPEATS, EPOCHS = 21, scaled(10), scaled(200)
PYG = {
    f"PyG, {mode}": Entrant("pyg", mode)
    for mode in ("CSR", "edge list, sparse features", "CSR, sparse features")
}


def ours():
    """The milliseconds of a training on each set, with its share of start-up and of the figure."""
    with tempfile.TemporaryDirectory() as folder:
        flags = "--repeats", str(REPEATS), "--epochs", str(EPOCHS), "-o", folder
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "edgewise", "study", "perturb", *SETS, *flags], check=True)
        return 1e3 * (time.perf_counter() - start) / (LEVELS * REPEATS)


def peers():
    """The same for each library, in whichever of its modes is fastest on a set."""
    totals = Counter()
    with Field(2) as field:
        for name in SETS:
            job = {"path": saved(name), "layer": "gcn", "hidden": 16, "layers": 2, "validated": True}
            times = field.race({"DGL": Entrant("dgl")} | PYG, job, 3, 0.3)
            totals["DGL"] += times.pop("DGL", {"ms": 0})["ms"]
            totals["PyG"] += min(result["ms"] for result in times.values())
    return {library: {"ms": EPOCHS * ms} for library, ms in totals.items() if ms}


if __name__ == "__main__":
    edgewise, times = {"edgewise": {"ms": ours()}}, peers()
    # The target is against the experiment as it was published, which is in DGL.
    for library, target in ("DGL", 25), ("PyG", None):
        if library in times:
            record(
                "perturbation",
                f"Perturbation study, against {library}",
                edgewise | {library: times[library]},
                target,
            )
