"""Every reader, from a generated file to a message graph with features, against what a PyG user would write.

    python benchmarks/reading.py [CASE ...] [--inputs FOLDER]

edgewise has one process for all cases, and the peers another. After one reading of a case's smallest input,
each time is the median of three or more readings, or of fewer that took 0.7 s. Both must find as many edges.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from harness import SCALE, record, scaled
from readers.inputs import CASES

LEAST_SECONDS, ENOUGH_SECONDS = 0.1 * SCALE, 0.7 * SCALE
TARGETS = {("csv", 10_000_000): 2}


def sizes(case):
    """A smoke run shrinks the large inputs, to no less than the small one."""
    small, *large = CASES[case].sizes
    return list(dict.fromkeys([small, *(scaled(size, small) for size in large)]))


def written(root, case, size):
    """The path of an input, which is generated unless an earlier run left it there."""
    folder, mark = root / f"{case}-{size}", root / f"{case}-{size}.path"
    if not mark.exists():
        folder.mkdir(parents=True, exist_ok=True)
        mark.write_text(str(CASES[case].write(folder, size)))
    return mark.read_text()


def timed(read, path):
    times = []
    while sum(times) < (ENOUGH_SECONDS if len(times) < 3 else LEAST_SECONDS):
        start = time.perf_counter()
        edges = read(Path(path))
        times.append(time.perf_counter() - start)
    return {"ms": 1e3 * statistics.median(times), "edges": edges}


def serve(side):
    """In one side's process: answer each line, which lists a case and its inputs, with their times."""
    readers = import_module(f"readers.{side}").readers
    for case, *paths in map(json.loads, sys.stdin):
        for read in readers(case).values():
            read(Path(paths[0]))
        times = [{name: timed(read, path) for name, read in readers(case).items()} for path in paths]
        print(json.dumps(times), flush=True)


def ask(process, *question):
    print(json.dumps(question), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def main(cases, root):
    paths = {case: [written(root, case, size) for size in sizes(case)] for case in cases}
    command, pipes = [sys.executable, "-W", "ignore", __file__, "--side"], {"stdin": -1, "stdout": -1}
    with (
        subprocess.Popen([*command, "ours"], text=True, **pipes) as ours,
        subprocess.Popen([*command, "peers"], text=True, **pipes) as peers,
    ):
        for side in ours, peers:  # so that neither is timed while the other imports
            ask(side, cases[0], paths[cases[0]][0])
        for case in cases:
            title, _, _, unit = CASES[case]
            answers = [ask(side, case, *paths[case]) for side in (ours, peers)]
            for size, own, others in zip(sizes(case), *answers, strict=True):
                times = own | others
                if len({result["edges"] for result in times.values()}) > 1:
                    raise SystemExit(f"{title}: the graphs differ. {times}")
                record("reading", f"{title}, {size:,} {unit}", times, TARGETS.get((case, size)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--inputs", type=Path, help="keep the generated inputs in this folder")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.side:
        serve(given.side)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(given.cases or list(CASES), (given.inputs or Path(scratch)).resolve())
