"""A training step of each layer on graphs of many shapes, in a user's own loop, beside PyG and DGL.

    python benchmarks/shapes.py [WORD ...] [--threads 2 1]    # the rows that hold every word: star gcn,gat
    python benchmarks/shapes.py [WORD ...] --compiled MINUTES

`--compiled` times recorded rows again with `torch.compile` among PyG's modes, the narrowest margin first.
It skips those that have had it, so it can be stopped and resumed.
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

from harness import HERE, RESULTS, gain, matches, record, recorded
from racing import Entrant, Field
from workloads import saved

# Each row's options, and the peers' modes that its layer has. Every layer of PyG takes an edge list.
LAYERS = {
    "gcn": ({}, {"PyG", "CSR", "sparse features", "dense", "DGL", "DGL sparse", "DGL dense"}),
    "sage": ({}, {"PyG", "CSR", "dense", "DGL", "DGL sparse"}),
    "gat": ({}, {"PyG", "CSR", "sparse features", "dense", "DGL", "DGL sparse"}),
    "gatv2": ({}, {"PyG", "CSR", "sparse features", "DGL", "DGL sparse"}),
    "gatv2+edges": ({"edge_dim": 8}, {"PyG", "sparse features"}),
    "transformer": ({}, {"PyG", "sparse features"}),
    "transformer+edges": ({"edge_dim": 8}, {"PyG", "sparse features"}),
    "gin": ({}, {"PyG", "CSR", "dense", "DGL"}),
    "gine": ({"edge_dim": 8}, {"PyG", "DGL"}),
    "rgcn": ({"kinds": 4}, {"PyG", "DGL"}),
    "cheb": ({}, {"PyG", "DGL"}),
    "poly": ({}, {"PyG", "CSR", "DGL"}),
    "appnp": ({"layers": 1}, {"PyG", "CSR", "sparse features", "DGL", "DGL sparse"}),
    "gcnii": ({}, {"PyG", "CSR", "sparse features", "DGL", "DGL sparse"}),
    "mlp": ({}, {"PyG", "sparse features"}),
    "graphnet": ({}, set()),
    "spectral": ({}, set()),
    "recurrent": ({}, set()),
}
FLOORS = {"gcn": 2, "sage": 2, "gat": 4}  # the gain to reach on any graph
TARGETS = {
    "Cora, gcn": 4,
    "Cora, gat": 4,
    "PubMed, gcn": 6,
    "Large, gcn": 3,
    "Large, sage": 3,
    "Large, gat": 6,
}
FURTHER_ON_LARGE = "gatv2", "transformer", "gin", "gine", "rgcn", "cheb", "appnp", "gcnii"


class Shape(NamedTuple):
    hidden: int
    heads: int = 4
    layers: int = 2
    rows: tuple = tuple(LAYERS)


SHAPES = {
    "Cora": Shape(64),
    "PubMed": Shape(64, rows=tuple(FLOORS)),
    "Width 7": Shape(7, heads=1),
    "Width 75": Shape(75, heads=3),
    "Width 300": Shape(300),
    **dict.fromkeys(["Star", "Path", "Dense", "Tiny graphs"], Shape(64)),
    "Large": Shape(128, layers=3, rows=(*FLOORS, *FURTHER_ON_LARGE)),
    "Million nodes": Shape(32, rows=tuple(FLOORS)),
}
CITATIONS, HUGE = ("Cora", "PubMed"), ("Large", "Million nodes")
AS_PUBLISHED = {"gcn": {"hidden": 16}, "sage": {"hidden": 16}, "gat": {"heads": 8}}  # on citations
WORKLOADS = [f"{graph}, {row}" for graph, shape in SHAPES.items() for row in shape.rows]


def job(graph, row):
    shape, layer = SHAPES[graph], row.removesuffix("+edges")
    model = {"layer": layer, "hidden": shape.hidden, "layers": shape.layers} | LAYERS[row][0]
    model |= {"heads": shape.heads} if layer in ("gat", "gatv2", "transformer") else {}
    return {"path": saved(graph)} | model | (AS_PUBLISHED.get(row, {}) if graph in CITATIONS else {})


def pyg_modes(graph, row, compiled):
    has = LAYERS[row][1]
    modes = ["edge list", "CSR"] if "CSR" in has else ["edge list"]
    if graph in HUGE:  # a step takes many seconds there. CSR is fused for sums, and is no help to attention.
        modes = modes[:1] if row.startswith("gat") else modes[-1:]
    if graph in CITATIONS and "sparse features" in has:
        modes += [f"{mode}, sparse features" for mode in modes]
    dense = ["dense adjacency"] * (graph == "Dense" and "dense" in has)
    modes += dense + [f"{mode}, compiled" for mode in ["edge list", *dense] if compiled]
    return modes if "PyG" in has else []


def dgl_modes(graph, row):
    has = LAYERS[row][1]
    suited = {
        "": "DGL" in has,
        "sparse features": "DGL sparse" in has and graph in CITATIONS,
        "dense adjacency": "DGL dense" in has and graph == "Dense",
    }
    return [mode for mode, suits in suited.items() if suits]


def entrants(graph, row, compiled):
    sparse = graph in CITATIONS
    field = {"edgewise": Entrant("edgewise", "sparse features" * sparse)}
    field |= {f"PyG, {mode}": Entrant("pyg", mode) for mode in pyg_modes(graph, row, compiled)}
    for mode in dgl_modes(graph, row):
        name = "DGL" + f", {mode}" * bool(mode)
        field[name] = Entrant("dgl", mode)
        if row in FLOORS:
            field[f"{name}, pages kept"] = Entrant("dgl", mode, keeps_pages=True)
    if row in FLOORS:
        if sparse:
            field["edgewise, dense features"] = Entrant("edgewise")
        if graph not in HUGE:
            field["floor"] = Entrant("edgewise", "free")
    return field


def pace(graph, row):
    """How many rounds, and the seconds of a turn."""
    if graph in HUGE:
        return (3, 0.5) if row in FLOORS and graph == "Large" else (1, 1.5)
    return (7, 0.1) if row in FLOORS else (3, 0.03)


def measure(field, workload, compiled=False):
    graph, row = workload.split(", ")
    weigh = graph in HUGE and field.threads > 1
    times = field.race(entrants(graph, row, compiled), job(graph, row), *pace(graph, row), weigh)
    if compiled:
        times = no_higher(earlier()[workload, field.threads][1], times)
    record("shapes", workload, times, TARGETS.get(workload, FLOORS.get(row)), field.threads)


def no_higher(first, second):
    """Only narrow margins are timed twice, so keeping a second run that came out better would flatter."""
    added = {name: time for name, time in second.items() if "compiled" in name}
    return second if gain(second) <= gain(first) else first | added


def earlier():
    return recorded(Path(RESULTS or HERE / "results", "shapes.csv"))


def not_yet_compiled(workloads, threads):
    margins = {
        workload: gain(times) / (target or 1)
        for (workload, count), (target, times) in earlier().items()
        if count == threads and workload in workloads and gain(times) and "compiled" not in "".join(times)
    }
    return sorted(margins, key=margins.get)


def main(words, threads, compiled):
    workloads, began = [name for name in WORKLOADS if matches(words, name)], time.monotonic()
    if not workloads:
        raise SystemExit(
            f"No row holds those words. Graphs: {', '.join(SHAPES)}. Layers: {', '.join(LAYERS)}."
        )
    for count in threads:
        with Field(count) as field:
            for workload in not_yet_compiled(workloads, count) if compiled else workloads:
                if compiled and time.monotonic() - began > 60 * compiled:
                    return
                measure(field, workload, bool(compiled))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--threads", type=int, nargs="+", default=[2])
    parser.add_argument("--compiled", type=float, metavar="MINUTES")
    main(**vars(parser.parse_args()))
