"""Training steps on a GPU beside every mode of PyG, and each kernel's share of the memory bandwidth.

python benchmarks/gpu.py
python benchmarks/gpu.py --rehearse    # a tiny graph on the CPU, which checks the script and measures nothing
"""

import sys

from harness import figure, run, table

MODELS = {"gcn": 1, "sage": 1, "gatv2": 4}  # heads
TARGETS = {"gcn": "2×", "sage": "2×", "gatv2": "4×, 6× in memory"}
# Each mode's process begins no further workload after so many seconds.
OURS = {"triton": 45, "triton,cusparse": 15, "none": 10}
THEIRS = {"edge list": 10, "CSR": 20, "edge list, compiled": 70}


def fastest(results, name):
    timed = [
        found[name] | {"mode": mode} for mode, found in results.items() if isinstance(found.get(name), dict)
    ]
    return min(timed, key=lambda result: result["ms"], default=None)


def cell(result):
    if not isinstance(result, dict):
        return result or "none ran"
    return figure(result["ms"]) + (f", {result['gb']:.2f} GB" if result["gb"] else "")


def steps(sizes, device):
    def results(library, environment, sizes, **arguments):
        workloads = [(size, *model) for size in sizes for model in MODELS.items()]
        job = {"workloads": workloads, "device": device, "hidden": 128, "layers": 3} | arguments
        return (run(library, "steps", environment, **job) or {}).get("results", {})

    # The plain path would take many seconds a step on the larger graph.
    ours = {
        mode: results("edgewise_gpu", {"EDGEWISE_CUDA": mode}, sizes[: 1 if mode == "none" else 2], seconds=s)
        for mode, s in OURS.items()
    }
    modes = {mode: s for mode, s in THEIRS.items() if device != "cpu" or "compiled" not in mode}
    theirs = {mode: results("pyg_gpu", None, sizes, mode=mode, seconds=s) for mode, s in modes.items()}
    for name, layer in ((f"{size} {layer}", layer) for size in sizes for layer in MODELS):
        best, peer = fastest(ours, name), fastest(theirs, name)
        gain = ""
        if best and peer:
            peers = [found[name]["gb"] for found in theirs.values() if isinstance(found.get(name), dict)]
            gain = f"**{peer['ms'] / best['ms']:.1f}×**"
            gain += f", {min(peers) / best['gb']:.1f}× in memory" if best["gb"] else ""
        cells = (
            cell(each.get(mode, {}).get(name)) for each, of in ((ours, OURS), (theirs, THEIRS)) for mode in of
        )
        yield name, *cells, gain, TARGETS[layer]


def main(sizes, device):
    header = *(f"edgewise, {mode}" for mode in OURS), *(f"PyG, {mode}" for mode in THEIRS)
    table(("Step, 3×128", *header, "Gain on PyG's best", "Target"), steps(sizes, device))
    interpreted, worked = {"TRITON_INTERPRET": "1"} if device == "cpu" else {}, True
    for size in sizes:
        if found := run("edgewise_gpu", "kernels", interpreted, size=size, device=device):
            print(f"\nA copy moves {found['copy']:.2f} TB/s.\n")
            rows = ((name, figure(r["ms"]), f"{r['share']:.0%}") for name, r in found["results"].items())
            table((f"Kernel, {size}", "Time", "Share of that"), rows)
        worked &= bool(found)
    if device != "cpu":
        if found := run("edgewise_gpu", "loops", {"EDGEWISE_CUDA": "triton"}, device=device):
            print()
            table(("Loop", "Time"), ((name, figure(ms)) for name, ms in found["results"].items()))
        worked &= bool(found)
    return not worked


if __name__ == "__main__":
    sys.exit(main(["tiny"], "cpu") if "--rehearse" in sys.argv else main(["arxiv", "products"], "cuda"))
