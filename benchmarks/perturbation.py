"""The whole perturbation study through the command, beside the same trainings in DGL and PyG.

python benchmarks/perturbation.py
"""

import math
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
# Each row's library and modes. The target is against the experiment as it was published, which is in DGL.
ROWS = {
    "DGL": ("DGL", ["as published"], 25),
    "DGL at its best": ("DGL", ["dense features", "sparse features"], None),
    "PyG": ("PyG", ["edge list", "CSR", "edge list, sparse features", "CSR, sparse features"], None),
}


def ours():
    """The milliseconds of a training on each set, with its share of start-up and of the figure."""
    with tempfile.TemporaryDirectory() as folder:
        flags = "--repeats", str(REPEATS), "--epochs", str(EPOCHS), "-o", folder
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "edgewise", "study", "perturb", *SETS, *flags], check=True)
        return 1e3 * (time.perf_counter() - start) / (LEVELS * REPEATS)


def peers():
    """The same for each row, in whichever of its modes is fastest on a set."""
    totals = Counter()
    with Field(2) as field:
        for name in SETS:
            job = {"path": saved(name), "layer": "gcn", "hidden": 16, "layers": 2, "validated": True}
            for row, (library, modes, _) in ROWS.items():
                entrants = {f"{library}, {mode}": Entrant(library.lower(), mode) for mode in modes}
                times = field.race(entrants, job, 3, 0.3)
                totals[row] += min((result["ms"] for result in times.values()), default=math.nan)
    return {row: {"ms": EPOCHS * ms} for row, ms in totals.items() if not math.isnan(ms)}


if __name__ == "__main__":
    edgewise = {"edgewise": {"ms": ours()}}
    for row, result in peers().items():
        library, _, target = ROWS[row]
        record("perturbation", f"Perturbation study, against {row}", edgewise | {library: result}, target)
