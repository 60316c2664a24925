"""One training step of each further layer that PyG also has, beside PyG's fastest mode.

python benchmarks/layers.py [WORD ...] [--modes MODE ...]    # only the rows that have every word: large gin
"""

import argparse

from harness import table
from step import cell, fastest
from workloads import saved

# The layer, then width and depth on Cora and on the large graph, then its other options.
MODELS = {
    "gin": ("gin", (64, 2), (128, 3), {}),
    "gine": ("gine", (64, 2), (128, 3), {"edge_dim": 8}),
    "gatv2": ("gatv2", (64, 2), (128, 3), {"heads": 4}),
    "gatv2+edges": ("gatv2", (64, 2), (128, 3), {"heads": 4, "edge_dim": 8}),
    "transformer": ("transformer", (64, 2), (128, 3), {"heads": 4}),
    "transformer+edges": ("transformer", (64, 2), (128, 3), {"heads": 4, "edge_dim": 8}),
    "rgcn": ("rgcn", (16, 2), (128, 3), {"kinds": 4}),
    "cheb": ("cheb", (16, 2), (128, 3), {}),
    "appnp": ("appnp", (64, 1), (128, 1), {"encoder": 1}),
    "gcnii": ("gcnii", (64, 64), (128, 3), {"encoder": 1}),
}
TAKE_CSR = {"gin", "gatv2", "appnp", "gcnii"}
TAKE_SPARSE_FEATURES = {"gatv2", "transformer", "appnp", "gcnii"}


def pyg_modes(name, layer, large):
    formats = ["edge list", *["CSR"] * (name in TAKE_CSR)]
    sparse = [f"{each}, sparse features" for each in formats if layer in TAKE_SPARSE_FEATURES and not large]
    return [*formats, *sparse, "edge list, compiled"]


def rows(words, modes):
    for graph in "cora", "large":
        large = graph == "large"
        for name, (layer, *shapes, options) in MODELS.items():
            if not all(word in (graph, name) for word in words):
                continue
            hidden, layers = shapes[large]
            job = {"path": saved(graph), "layer": layer, "hidden": hidden, "layers": layers, **options}
            ours = fastest("edgewise", ["dense" if large else "sparse features"], **job)
            tried = [mode for mode in pyg_modes(name, layer, large) if not modes or mode in modes]
            pyg = fastest("pyg", tried, once=large, **job)
            theirs = (
                (f"{cell(pyg, large)} ({pyg['mode']})", f"**{pyg['ms'] / ours['ms']:.1f}×**")
                if pyg
                else ("", "")
            )
            yield f"{graph}, {name} {layers}×{hidden}", cell(ours, large), *theirs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--modes", nargs="*", help="PyG's modes to try, such as 'edge list' or CSR")
    table(("Workload", "edgewise", "PyG, best mode", "Gain"), rows(**vars(parser.parse_args())))
