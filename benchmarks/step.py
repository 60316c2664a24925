"""One training step in a user's own loop, beside every mode of PyG and DGL.

python benchmarks/step.py [WORD ...]    # only the rows whose name holds every word, such as: large gat
python benchmarks/step.py --quick       # without torch.compile, and one PyG mode on the large graph
"""

import sys

from harness import KEEP_PAGES, figure, run, table
from workloads import saved

SMALL = {"gcn": (16, 2, 1), "sage": (16, 2, 1), "gat": (64, 2, 8)}  # width, layers, heads
LARGE = {"gcn": (128, 3, 1), "sage": (128, 3, 1), "gat": (128, 3, 4)}
PYG_MODES = ["edge list", "CSR", "edge list, compiled"]
PYG_SPARSE_MODES = ["edge list, sparse features", "CSR, sparse features"]  # its SAGE refuses them


def fastest(library, modes, environment=None, **arguments):
    results = {mode: run(library, "step", environment, mode=mode, **arguments) for mode in modes}
    results = [result | {"mode": mode} for mode, result in results.items() if result]
    print(f"  {library}:", {r["mode"]: figure(r["ms"]) for r in results}, file=sys.stderr)
    return min(results, key=lambda result: result["ms"], default=None)


def cell(result, large):
    return "" if result is None else figure(result["ms"]) + f", {result['gb']:.1f} GB" * large


def pyg_modes(layer, large, quick):
    if quick and large:
        return ["edge list" if layer == "gat" else "CSR"]
    return PYG_MODES[: 2 if quick else 3] + PYG_SPARSE_MODES * (not large and layer != "sage")


def rows(words, quick):
    for graph in "cora", "pubmed", "large":
        large = graph == "large"
        for layer, (hidden, layers, heads) in (LARGE if large else SMALL).items():
            name = f"{graph}, {layer} {layers}×{hidden}" + f", {heads} heads" * (heads > 1)
            if not all(word in name for word in words):
                continue
            job = {"path": saved(graph), "layer": layer, "hidden": hidden, "layers": layers, "heads": heads}
            if large:  # the compiler's memory would count towards the peak
                run("edgewise", "step", mode="dense", **job)
            ours = fastest("edgewise", ["dense"] + ["sparse features"] * (not large), **job)
            pyg = fastest("pyg", pyg_modes(layer, large, quick), **job)
            dgl, kept = (fastest("dgl", ["int32"], variables, **job) for variables in (None, KEEP_PAGES))
            best = min(peer["ms"] for peer in (pyg, dgl) if peer)
            cells = cell(ours, large), f"{cell(pyg, large)} ({pyg['mode']})", cell(dgl, large)
            yield name, *cells, f"**{best / ours['ms']:.1f}×**", cell(kept, False)


if __name__ == "__main__":
    header = "Workload", "edgewise", "PyG, best mode", "DGL", "Gain", "DGL, pages kept"
    table(header, rows([word for word in sys.argv[1:] if word != "--quick"], "--quick" in sys.argv))
