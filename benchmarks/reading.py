"""From an edge CSV with string ids to a message graph: edgewise against pandas with PyG.

    python benchmarks/reading.py [ROWS ...]

Each run is a fresh process. Times leave out the imports, and peak memory includes them.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

ROWS_PER_NODE = 10


def write(path, rows):
    import numpy as np
    import polars as pl

    ends = np.random.default_rng(0).integers(rows // ROWS_PER_NODE, size=(rows, 2))
    frame = pl.DataFrame(ends, ["source", "target"])
    frame.select(("user_" + pl.all().cast(pl.String).str.zfill(9)).name.keep()).write_csv(path)


def edgewise():
    import edgewise.io.tables  # noqa: F401
    from edgewise import read

    return lambda path: len(read(path).edges)


def pandas_and_pyg():
    import pandas as pd
    import torch
    from torch_geometric.utils import to_undirected

    def run(path):
        frame = pd.read_csv(path)
        codes, ids = pd.factorize(pd.concat([frame["source"], frame["target"]]))
        return to_undirected(torch.from_numpy(codes).view(2, -1), num_nodes=len(ids)).shape[1]

    return run


def measure(reader, path):
    import psutil

    run, process, peak = READERS[reader](), psutil.Process(), [0]

    def watch():
        while True:
            peak[0] = max(peak[0], process.memory_info().rss)
            time.sleep(0.01)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    edges = run(path)
    print(json.dumps([time.perf_counter() - start, peak[0] / 1e9, edges]))


def main(sizes):
    print("| Rows | Reader | Seconds | Peak GB | Directed edges |\n|--:|---|--:|--:|--:|")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "edges.csv"), rows)
            for reader in READERS:
                printed = subprocess.check_output([sys.executable, __file__, reader, path])
                seconds, peak, edges = json.loads(printed)
                print(f"| {rows:,} | {reader} | {seconds:.2f} | {peak:.2f} | {edges:,} |", flush=True)


READERS = {"edgewise": edgewise, "pandas + PyG": pandas_and_pyg}

if __name__ == "__main__":
    if sys.argv[1:2] and sys.argv[1] in READERS:
        measure(*sys.argv[1:])
    else:
        main([int(rows) for rows in sys.argv[1:]] or [1_000_000, 10_000_000])
