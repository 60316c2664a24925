"""An epoch of SAGE 2×128 on sampled neighbours of the large graph, beside DGL.

python benchmarks/sampled.py
"""

from harness import KEEP_PAGES, figure, run, table
from workloads import saved

if __name__ == "__main__":
    job = {"path": saved("large"), "fanout": [10, 10], "batch_size": 1024, "hidden": 128}
    ours = run("edgewise_sampled", "epoch", mode="", **job)["ms"]
    rows = [("edgewise", figure(ours), "")]
    for name, variables in ("DGL", None), ("DGL, pages kept", KEEP_PAGES):
        results = [run("dgl_sampled", "epoch", variables, mode=mode, **job) for mode in ("fused", "plain")]
        if times := [result["ms"] for result in results if result]:
            rows.append((name, figure(min(times)), f"{min(times) / ours:.1f}×"))
    table(["Library", "An epoch", "Gain"], rows)
