"""An epoch of sampled, batched, link and forecast training, beside the same epoch in a peer.

    python benchmarks/epochs.py [WORD ...] [--compiled]    # the rows that hold every word, such as: nci1

`--compiled` adds `torch.compile` to PyG's modes. The forecast needs Los-loop, in EDGEWISE_DATA.
"""

import argparse
from functools import partial

from harness import matches, record
from racing import Entrant, Field
from workloads import LOS_LOOP, saved


def pyg(contender, *modes, keeps_pages=False):
    return {f"PyG, {mode}": Entrant(contender, mode, keeps_pages) for mode in modes}


def sampled():
    peers = {
        f"DGL, {mode} sampler" + ", pages kept" * keeps: Entrant("dgl_sampled", mode, keeps)
        for mode, keeps in (("fused", False), ("plain", False), ("fused", True))
    }
    job = {"path": saved("Large"), "fanout": [10, 10], "batch_size": 1024, "hidden": 128}
    return {"edgewise": Entrant("edgewise_sampled")} | peers, job


def batched():
    peers = pyg("pyg_graphs", "edge list", "CSR", "edge list, compiled")
    job = {"path": saved("NCI1"), "hidden": 64, "layers": 5, "batch_size": 128}
    return {"edgewise": Entrant("edgewise_graphs")} | peers, job


def links(graph):
    modes = "edge list", "CSR", "edge list, sparse features", "CSR, sparse features", "edge list, compiled"
    ours = Entrant("edgewise_links", "sparse features")
    return {"edgewise": ours} | pyg("pyg_links", *modes), {"path": saved(graph)}


def forecast():
    peers = pyg(
        "pyg_forecast", "edge list", "CSR", "dense adjacency", "dense adjacency, compiled", keeps_pages=True
    )
    return {"edgewise": Entrant("edgewise_forecast")} | peers, LOS_LOOP


# What gives the entrants and the job, and the gain to reach.
ROWS = {
    "Large, sampled sage": (sampled, 2),
    "NCI1, batched gin": (batched, 3),
    "Cora, links": (partial(links, "Cora"), None),
    "PubMed, links": (partial(links, "PubMed"), None),
    "Los-loop, forecast": (forecast, 3),
}


def main(words, threads, compiled):
    for workload, (make, target) in ROWS.items():
        if matches(words, workload):
            entrants, job = make()
            entrants = {name: each for name, each in entrants.items() if compiled or "compiled" not in name}
            with Field(threads) as field:
                record("epochs", workload, field.race(entrants, job, 5, 0.2), target, threads)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--compiled", action="store_true")
    main(**vars(parser.parse_args()))
