"""This machine's memory bandwidth and dense float32 rate, and how far `spmm` and a GCN step are from them.

python benchmarks/limits.py
"""

import os

import numpy as np

from harness import record, scaled
from racing import Entrant, Field
from workloads import saved

WIDTH, SQUARE, STREAMED = 128, scaled(2048, 256), scaled(2**27)
BAGS, BAG = scaled(2000, 20), 1000
PRODUCTS = "torch", "oneDNN", "OpenBLAS", "edgewise"


def main():
    os.environ.pop("OPENBLAS_CORETYPE", None)  # it can hold OpenBLAS to older instructions
    path = saved("Large")
    with np.load(path) as graph:
        n, classes = len(graph["y"]), int(graph["y"].max()) + 1
        m = len(graph["src"]) + n  # with the self-loops
    sizes = {
        "streaming": {"floats": STREAMED},
        "random rows": {"n": n, "width": WIDTH, "bags": BAGS, "size": BAG},
        "square product": {"rows": SQUARE, "width": SQUARE},
        "tall product": {"rows": n, "width": WIDTH},
        "spmm": {"path": path},
        "step": {"path": path, "layer": "gcn", "hidden": WIDTH, "layers": 3},
    }
    # Each loop's bytes or operations, and the ways to run it.
    loops = {
        "streaming": (4 * STREAMED, ("read", "copy")),
        "random rows": (4 * WIDTH * BAGS * BAG, ("torch", "edgewise")),
        "square product": (2 * SQUARE**3, PRODUCTS),
        "tall product": (2 * n * WIDTH**2, PRODUCTS),
    }
    modes = [f"{loop}, {way}" for loop, (_, ways) in loops.items() for way in ways] + ["spmm", "step"]
    with Field(2) as field:
        times = field.race({f"floor, {mode}": Entrant("limits", mode) for mode in modes}, sizes, 5, 0.15)

    rates = {}  # for each millisecond
    for loop, (work, ways) in loops.items():
        each = {way: times[f"floor, {loop}, {way}"]["ms"] for way in ways}
        rates[loop] = work / min(each.values())
        record(
            "rates",
            f"{loop}, a billion",
            {f"floor, {way}": {"ms": ms * 1e9 / work} for way, ms in each.items()},
        )

    def sums(width):
        """Each edge fetches a row. Its source and weight are streamed, and so are the outputs."""
        return 4 * m * width / rates["random rows"] + (8 * m + 4 * n * width) / rates["streaming"]

    # A layer has three products, but the first needs no gradient of its input, and its sums never change.
    operations = 2 * n * WIDTH * (2 * WIDTH + 3 * WIDTH + 3 * classes)
    products = operations / max(rates["square product"], rates["tall product"])
    limits = {
        "spmm": (sums(WIDTH), (8 * m + 8 * n * WIDTH) / rates["streaming"]),
        "step": (products + 2 * sums(WIDTH) + 2 * sums(classes), products),
    }
    for name, (limit, ideal) in limits.items():
        floors = {"floor": {"ms": limit}, "floor, ideal": {"ms": ideal}}
        record("limits", name, {"edgewise": times[f"floor, {name}"]} | floors)


if __name__ == "__main__":
    main()
