"""Each kernel's share of a GPU's memory bandwidth, and training steps beside PyG's."""

import argparse
import math
import sys
import time

from harness import figure, run, table

MODELS = {"gcn": 1, "sage": 1, "gatv2": 4}  # heads
TARGETS = {"gcn": "2×", "sage": "2×", "gatv2": "4×, 6× in memory"}
OURS = "triton", "triton,cusparse", "none"
THEIRS = "edge list", "CSR", "edge list, compiled"  # the slowest to start comes last
SPARE = 45  # seconds, in which a process starts and its last workload compiles and ends


def cell(result):
    if not isinstance(result, dict):
        return result
    return figure(result["ms"]) + (f", {result['gb']:.2f} GB" if result["gb"] else "")


def gain(ours, theirs):
    """From each mode's result for one workload. A mode of PyG that did not run might have been its best."""
    timed = {mode: result for mode, result in ours.items() if isinstance(result, dict)}
    peers = [result for result in theirs.values() if isinstance(result, dict)]
    if not timed or not peers:
        return "unknown"
    mode, best = min(timed.items(), key=lambda item: item[1]["ms"])
    text = f"{min(peer['ms'] for peer in peers) / best['ms']:.1f}×"
    text += f", {min(peer['gb'] for peer in peers) / best['gb']:.1f}× in memory" if best["gb"] else ""
    all_ran = all(isinstance(result, dict) or result == "out of memory" for result in theirs.values())
    return f"**{text}** ({mode})" if all_ran else f"at most {text} ({mode})"


def steps(sizes, device, deadline):
    """Print a row as each mode ends, so that a stop loses one at most. Gives whether all of ours ran."""
    workloads = {f"{size} {layer}": (size, layer, heads) for size in sizes for layer, heads in MODELS.items()}
    ours, theirs = ({name: {} for name in workloads} for _ in range(2))

    def row(results, mode, library, environment, sizes, /, **arguments):
        seconds = deadline - SPARE - time.monotonic()
        found = {name: "not run" for name, (size, *_) in workloads.items() if size not in sizes}
        if wanted := [workload for name, workload in workloads.items() if name not in found]:
            job = {"workloads": wanted, "device": device, "hidden": 128, "layers": 3, "seconds": seconds}
            done = seconds > 0 and run(library, "steps", environment, **job | arguments)
            found |= done["results"] if done else {}
        for name in workloads:
            results[name][mode] = found.get(name, "failed" if seconds > 0 else "out of time")
        return (cell(results[name][mode]) for name in workloads)

    def rows():
        for mode in OURS:  # the plain path would take many seconds a step on the larger graph
            some = sizes[:1] if mode == "none" else sizes
            yield f"edgewise, {mode}", *row(ours, mode, "edgewise_gpu", {"EDGEWISE_CUDA": mode}, some)
        for mode in THEIRS:
            some = [] if device == "cpu" and "compiled" in mode else sizes
            yield f"PyG, {mode}", *row(theirs, mode, "pyg_gpu", None, some, mode=mode)
        yield "Gain on PyG's best", *(gain(ours[name], theirs[name]) for name in workloads)
        yield "Target", *(TARGETS[layer] for _, layer, _ in workloads.values())

    table(("Step, 3×128", *workloads), rows())
    return all(isinstance(r, dict) or r == "not run" for modes in ours.values() for r in modes.values())


def main(sizes, device, seconds):
    deadline, worked = time.monotonic() + seconds, True
    interpreted = {"TRITON_INTERPRET": "1"} if device == "cpu" else {}
    for size in sizes:
        if found := run("edgewise_gpu", "kernels", interpreted, size=size, device=device):
            rows = ((name, figure(r["ms"]), f"{r['share']:.0%}") for name, r in found["results"].items())
            table((f"Kernel, {size}", "Time", f"Share of a copy's {found['copy']:.2f} TB/s"), rows)
            print()
        worked &= bool(found)
    if device != "cpu":
        if found := run("edgewise_gpu", "loops", {"EDGEWISE_CUDA": "triton"}, device=device):
            table(("Loop", "Time"), ((name, figure(ms)) for name, ms in found["results"].items()))
            print()
        worked &= bool(found)
    return not (steps(sizes, device, deadline) and worked)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seconds", type=float, default=math.inf, help="leave out steps that would end later"
    )
    parser.add_argument(
        "--rehearse", action="store_true", help="check the script on the CPU, measuring nothing"
    )
    options = parser.parse_args()
    setting = (["tiny"], "cpu") if options.rehearse else (["arxiv", "products"], "cuda")
    sys.exit(main(*setting, options.seconds))
