"""A training step on shapes that nothing is tuned to, beside PyG and DGL, with the smallest margin first.

python benchmarks/shapes.py [WORD ...]    # only the rows whose name holds every word, such as: star gat
"""

import sys

import numpy as np

from harness import figure, run, table
from workloads import heavy_tailed, saved

N, CLASSES, SECONDS = 10_000, 10, 0.15
FLOORS = {"gcn": 2, "sage": 2, "gat": 4}
CONTENDERS = ("edgewise", "dense"), ("pyg", "edge list"), ("pyg", "CSR"), ("dgl", "int32")


def graph(width, a=None, b=None):
    """The pairs `a`, `b` in both directions, or else heavy-tailed ones, with `width` features."""
    n = N if a is None else int(b.max()) + 1
    arrays = heavy_tailed(n, 5 * n, width, CLASSES)
    return arrays if a is None else arrays | {"src": np.r_[a, b], "dst": np.r_[b, a]}


def shapes():
    """Each shape's name, its graph and GAT's heads. The hidden layer is as wide as the features."""
    for width, heads in (7, 1), (75, 3), (300, 4):
        yield f"width {width}", graph(width), heads
    nodes = np.arange(1, N)
    yield "star", graph(64, 0 * nodes, nodes), 4
    yield "path", graph(64, nodes - 1, nodes), 4
    yield "dense", graph(64, *np.triu_indices(400, 1)), 4
    corners = np.arange(0, N, 4)[:, None]
    yield "tiny graphs", graph(64, *((corners + ends).ravel() for ends in np.triu_indices(4, 1))), 4


def rows(words):
    jobs = {}
    for shape, arrays, heads in shapes():
        sizes = {"path": saved(shape, arrays), "hidden": arrays["x"].shape[1], "layers": 2}
        for layer in FLOORS:
            if all(word in f"{shape}, {layer}" for word in words):
                jobs[f"{shape}, {layer}"] = sizes | {"layer": layer, "heads": heads if layer == "gat" else 1}
    times = {}
    for library, mode in CONTENDERS:
        if result := run(
            library, "steps", jobs=[job | {"mode": mode} for job in jobs.values()], seconds=SECONDS
        ):
            times[library] = np.minimum(times.get(library, np.inf), result["ms"])
    gains = np.min([times[peer] for peer in times if peer != "edgewise"], 0) / times["edgewise"]
    floors = [FLOORS[job["layer"]] for job in jobs.values()]
    for k in np.argsort(gains / floors):
        cells = (
            figure(times[library][k]) if library in times else "" for library in ("edgewise", "pyg", "dgl")
        )
        yield list(jobs)[k], *cells, f"**{gains[k]:.1f}×**", f"{floors[k]}×"


if __name__ == "__main__":
    table(("Shape", "edgewise", "PyG, best mode", "DGL", "Gain", "Floor"), rows(sys.argv[1:]))
