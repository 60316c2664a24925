"""Every CUDA test and benchmark, from a bare checkout, stopping within 8 minutes.

python benchmarks/on_gpu.py [tests] [benchmarks]

It needs torch, Triton, Numba, SciPy, PyG, psutil, pytest with xdist and hypothesis. It installs nothing and
uses no network. Without Polars, the tests of whole tasks are skipped.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
SECONDS, FOR_TESTS, TO_REPORT = 460, 150, 10
PYTEST = (
    *("-m", "pytest", "-q", "--tb=short", "tests/cuda", "tests/sparse", "-k", "cuda or triton"),
    *("-p", "xdist", "-n", "logical", "--maxprocesses", "12", "--dist", "worksteal"),
    # The machine's libraries are not the pinned ones, so their notices are listed and fail nothing.
    *("-W", "default::DeprecationWarning", "-W", "default::FutureWarning"),
)
FACTS = "import torch, triton; print(torch.cuda.get_device_name(), torch.__version__, triton.__version__)"


def tests(seconds):
    return python(PYTEST, min(seconds, FOR_TESTS), OMP_NUM_THREADS="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def benchmarks(seconds):
    return python(["benchmarks/gpu.py", "--seconds", str(seconds)], seconds)


def python(arguments, seconds, **variables):
    path = os.pathsep.join(filter(None, [str(ROOT / "src"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1"} | variables
    with psutil.Popen([sys.executable, *arguments], cwd=ROOT, env=environment) as process:
        try:
            return "failed" if process.wait(max(seconds, 0)) else "ran without a failure"
        except psutil.TimeoutExpired:
            family = [process, *process.children(recursive=True)]
        with suppress(psutil.Error, ValueError):
            process.send_signal(signal.SIGINT)  # on which pytest reports the failures so far
            process.wait(TO_REPORT)
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        return "ran out of time"


def main(stages):
    start = time.monotonic()
    if subprocess.run([sys.executable, "-c", FACTS], check=False).returncode:
        return "This needs a CUDA GPU that torch can use, and Triton."
    outcomes = {stage.__name__: stage(start + SECONDS - time.monotonic()) for stage in stages}
    print(
        *(f"The {name} {outcome}." for name, outcome in outcomes.items()), f"{time.monotonic() - start:.0f} s"
    )
    return set(outcomes.values()) != {"ran without a failure"}


if __name__ == "__main__":
    known = {"tests": tests, "benchmarks": benchmarks}
    names = sys.argv[1:] or known
    sys.exit(__doc__ if set(names) - set(known) else main([known[name] for name in names]))
