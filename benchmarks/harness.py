"""Running each contender in a process of its own, on the same arrays, and recording the times.

BENCH_RESULTS names the folder to record in. Without it, a benchmark only prints.
BENCH_SCALE below 1 shrinks the inputs and the time spent on each, to see that a benchmark works.
"""

import csv
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).absolute().parent
DGL_PYTHON = os.environ.get("DGL_PYTHON", str(HERE.parent / ".peers/dgl/bin/python"))
# The other contenders that have an environment of their own.
PYTHONS = {
    "pecanpy": os.environ.get("PECANPY_PYTHON", str(HERE.parent / ".peers/pecanpy/bin/python")),
    "pyg_walks": os.environ.get("PYG_PYTHON", str(HERE.parent / ".peers/pyg/bin/python")),
}
# glibc then keeps freed pages, which spares a library the cost of touching fresh ones.
KEEP_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
RESULTS = (_folder := os.environ.get("BENCH_RESULTS")) and Path(_folder).resolve()  # scripts change folder
SCALE = float(os.environ.get("BENCH_SCALE", "1"))
FEW_EPOCHS = {"epochs": 2} if SCALE < 1 else {}
COLUMNS = "workload", "threads", "target", "contender", "ms", "gb"


def record(name, workload, times, target=None, threads=2):
    """Print a workload's times, and put them in place of its earlier ones in the results file `name`.

    `times` gives the `ms` and perhaps the `gb` of "edgewise" and of each peer's mode, such as "PyG, CSR".
    """
    times = {contender: result for contender, result in times.items() if result}
    each = "; ".join(f"{contender} {cell(result)}" for contender, result in times.items())
    verdict = f" {gain(times):.2f}× (target {target or 1}×):" if gain(times) else ""
    print(f"{workload}, {threads} thread{'s' * (threads > 1)}:{verdict} {each}", flush=True)
    if RESULTS:
        path = Path(RESULTS, f"{name}.csv")
        rows = recorded(path) | {(workload, threads): (target, times)}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(COLUMNS)
            for key, (goal, results) in rows.items():
                for contender, result in results.items():
                    gb = f"{result['gb']:.2f}" if result.get("gb") else ""
                    writer.writerow([*key, goal and f"{goal:g}", contender, f"{result['ms']:.5g}", gb])


def recorded(path):
    """The target and the times for each workload and thread count of a results file."""
    rows = {}
    for line in csv.DictReader(path.read_text("utf-8").splitlines() if path.exists() else ()):
        target, ms, gb = (float(line[name]) if line[name] else None for name in ("target", "ms", "gb"))
        _, times = rows.setdefault((line["workload"], int(line["threads"])), (target, {}))
        times[line["contender"]] = {"ms": ms, "gb": gb}
    return rows


def is_peer(contender):
    """Whether gains are counted against it. Keeping pages changes the whole process, so it is shown apart."""
    return not contender.startswith(("edgewise", "floor")) and "pages kept" not in contender


def gain(times):
    """How many times faster edgewise is than the fastest peer, if both were timed."""
    peers = [result["ms"] for contender, result in times.items() if is_peer(contender)]
    return min(peers) / times["edgewise"]["ms"] if peers and "edgewise" in times else None


def launching(library, environment=None):
    """The command and the variables that start `contenders/in_<library>.py`, if its Python is installed."""
    python = DGL_PYTHON if library.startswith("dgl") else PYTHONS.get(library, sys.executable)
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(HERE)]))
    variables = os.environ | {"DGLBACKEND": "pytorch", "PYTHONPATH": path} | (environment or {})
    command = [python, "-W", "ignore", "-m", f"contenders.in_{library}"]
    return (command, variables) if Path(python).exists() else None


def run(library, job, environment=None, **arguments):
    """What a contender reports for one job, in a fresh process, or None if it cannot run."""
    if not (launch := launching(library, environment)):
        print(f"  {library}: not installed", file=sys.stderr)
        return None
    command, variables = launch
    command += [job, json.dumps(arguments)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        print(
            f"  {library} {arguments.get('mode', '')} failed: {done.stderr.strip()[-300:]}", file=sys.stderr
        )
        return None
    return json.loads(done.stdout.splitlines()[-1])


def serve(jobs):
    """In a contender's process: do the job on the command line, and report it with the peak memory."""
    result = jobs[sys.argv[1]](**json.loads(sys.argv[2]))
    print(json.dumps(result | {"gb": peak_bytes() / 1e9}))


def peak_bytes():
    status = Path("/proc/self/status")
    if status.exists():  # `ru_maxrss` would start from the parent's peak there
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
    if sys.platform == "win32":
        return import_module("psutil").Process().memory_info().peak_wset
    resource = import_module("resource")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def timed(step, seconds=2.0, at_least=2, warm=True):
    """The median time of `step`, over `at_least` so many calls and `seconds`."""

    def repeat(at_least, seconds):
        times = []
        while len(times) < at_least or sum(times) < seconds:
            start = time.perf_counter()
            step()
            times.append(time.perf_counter() - start)
        return times

    if warm and repeat(1, 0)[0] < 5:
        repeat(1, seconds / 4)
    return {"ms": 1e3 * statistics.median(repeat(at_least, seconds))}


def matches(words, name):
    """Whether a row's name holds every word. `gcn,gat` is either of the two."""
    own = name.lower().replace(",", " ").split()
    return all(any(choice in own for choice in word.split(",")) for word in " ".join(words).lower().split())


def scaled(size, least=1):
    return max(round(size * SCALE), least)


def brief(**settings):
    """An estimator's settings, cut to a single short training if BENCH_SCALE is below 1."""
    if SCALE >= 1:
        return settings
    search = {"trials": 1} if settings.get("model", "auto") == "auto" else {}
    kept = {name: value for name, value in settings.items() if name not in ("runs", "folds", "budget")}
    return kept | FEW_EPOCHS | search


def table(header, rows):
    """Print a Markdown table, a row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in itertools.islice(rows, 1 if SCALE < 1 else None):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def cell(result):
    return figure(result["ms"]) + (f", {result['gb']:.1f} GB" if result.get("gb") else "")


def figure(ms):
    if ms >= 999.5:
        return f"{ms / 1000:,.0f} s" if ms >= 1e5 else f"{ms / 1000:.3g} s"
    return f"{ms:.3g} ms"
