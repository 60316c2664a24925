"""Every CUDA test and benchmark, from a bare checkout, stopping within 8 minutes.

python benchmarks/on_gpu.py [tests] [benchmarks]

It needs torch, Triton, Numba, SciPy, PyG, psutil, pytest with xdist and hypothesis. It installs nothing and
uses no network. Without Polars, the tests of whole tasks are skipped.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
TESTS = ["tests/cuda", "tests/sparse", "tests/nn/test_layers.py", "tests/sampling/test_neighbors.py"]
SECONDS = 465
# The command of each stage, and the most that it may take of those seconds.
STAGES = {
    "tests": (
        ["-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "12", "--dist", "worksteal", *TESTS],
        150,
    ),
    "benchmarks": (["benchmarks/gpu.py"], SECONDS),
}


def stage(arguments, seconds, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src"), "PYTHONUNBUFFERED": "1"} | variables
    with psutil.Popen([sys.executable, *arguments], cwd=ROOT, env=environment) as process:
        try:
            return "failed" if process.wait(max(seconds, 0)) else "passed"
        except psutil.TimeoutExpired:
            for each in *process.children(recursive=True), process:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            return "ran out of time"


def main(names):
    start, outcomes = time.monotonic(), {}
    facts = "import torch, triton; print(torch.cuda.get_device_name(), torch.__version__, triton.__version__)"
    if subprocess.run([sys.executable, "-c", facts], stderr=subprocess.DEVNULL, check=False).returncode:
        return "This needs a CUDA GPU that torch can use, and Triton."
    for name in names:
        arguments, most = STAGES[name]
        threads = {"OMP_NUM_THREADS": "1"} if name == "tests" else {}
        outcomes[name] = stage(arguments, min(most, start + SECONDS - time.monotonic()), **threads)
    print(
        *(f"The {name} {outcome}." for name, outcome in outcomes.items()), f"{time.monotonic() - start:.0f} s"
    )
    return set(outcomes.values()) != {"passed"}


if __name__ == "__main__":
    sys.exit(__doc__ if set(sys.argv[1:]) - set(STAGES) else main(sys.argv[1:] or STAGES))
