"""Running each contender in a process of its own, on the same arrays, and showing the ratios."""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
DGL_PYTHON = os.environ.get("DGL_PYTHON", str(HERE.parent / ".peers/dgl/bin/python"))
# The other contenders that have an environment of their own.
PYTHONS = {
    "pecanpy": os.environ.get("PECANPY_PYTHON", str(HERE.parent / ".peers/pecanpy/bin/python")),
    "pyg_walks": os.environ.get("PYG_PYTHON", str(HERE.parent / ".peers/pyg/bin/python")),
}
# glibc then keeps freed pages, which spares a library the cost of touching fresh ones.
KEEP_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}


def run(library, job, environment=None, **arguments):
    """What `contenders/in_<library>.py` reports for one job, or None if it cannot run."""
    python = DGL_PYTHON if library.startswith("dgl") else PYTHONS.get(library, sys.executable)
    if not Path(python).exists():
        print(f"  {library}: not installed", file=sys.stderr)
        return None
    command = [python, "-W", "ignore", "-m", f"contenders.in_{library}", job, json.dumps(arguments)]
    variables = os.environ | {"DGLBACKEND": "pytorch"} | (environment or {})
    done = subprocess.run(command, cwd=HERE, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        print(
            f"  {library} {arguments.get('mode', '')} failed: {done.stderr.strip()[-300:]}", file=sys.stderr
        )
        return None
    return json.loads(done.stdout.splitlines()[-1])


def serve(jobs):
    """In a contender's process: do the job on the command line, and report it with the peak memory."""
    result = jobs[sys.argv[1]](**json.loads(sys.argv[2]))
    print(json.dumps(result | {"gb": _peak_bytes() / 1e9}))


def _peak_bytes():
    status = Path("/proc/self/status")
    if status.exists():  # `ru_maxrss` would start from the parent's peak there
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def timed(step, seconds=2.0):
    """The median time of `step`, over at least two calls and `seconds`, after warming up."""

    def repeat(at_least, seconds):
        times = []
        while len(times) < at_least or sum(times) < seconds:
            start = time.perf_counter()
            step()
            times.append(time.perf_counter() - start)
        return times

    if repeat(1, 0)[0] < 5:
        repeat(1, seconds / 4)
    return {"ms": 1e3 * statistics.median(repeat(2, seconds))}


def table(header, rows):
    """Print a Markdown table, a row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def figure(ms):
    return f"{ms:,.0f} ms" if ms >= 100 else f"{ms:.3g} ms"
