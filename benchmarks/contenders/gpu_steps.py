"""The graphs and the clock that every library's GPU steps share. One process times all the workloads."""

import gc
import time
from types import SimpleNamespace

import numpy as np
import torch

from contenders.common import stepper
from harness import timed

# Nodes, undirected edges, features and classes.
SIZES = {
    "tiny": (8, 10, 16, 4),
    "cora": (2708, 5278, 128, 7),
    "arxiv": (169_343, 1_157_799, 128, 40),
    "products": (2_449_029, 61_859_140, 100, 47),
}


def generated(size, device):
    """Heavy-tailed degrees and no locality, as in `workloads`, but drawn on the device, where it is quick."""
    n, pairs, in_dim, classes = SIZES[size]
    pull = torch.from_numpy((np.random.default_rng(0).pareto(1.8, n) + 1).cumsum()).to(device)
    torch.manual_seed(0)
    a, b = torch.searchsorted(
        pull, pull[-1] * torch.rand(2, pairs * 21 // 20, device=device, dtype=pull.dtype)
    )
    keys = (a.minimum(b) * n + a.maximum(b))[a != b].unique()
    keys = keys[torch.randperm(len(keys), device=device)[:pairs]]
    ends = torch.stack([keys // n, keys % n])
    x, y = torch.randn(n, in_dim, device=device), torch.randint(classes, (n,), device=device)
    train = torch.arange(0, n, 2, device=device)
    data = SimpleNamespace(x=x, y=y, train=train, n=n, in_dim=in_dim, classes=classes)
    return data, torch.cat([ends, ends.flip(0)], 1)


def milliseconds(work, device, calls=1):
    if device == "cpu":  # a rehearsal, in which one interpreted call is slow enough
        start = time.perf_counter()
        work()
        return 1e3 * (time.perf_counter() - start)

    def finished():
        for _ in range(calls):
            work()
        torch.cuda.synchronize()

    finished()  # compiles, which `timed` would take for a step too slow to warm up
    return timed(finished, 0.4)["ms"] / calls


def steps(build, workloads, device, seconds):
    """Time and peak memory for each (size, layer, heads), from `build(data, pairs, layer, heads)`."""
    results, deadline = {}, time.monotonic() + seconds
    for size, layer, heads in workloads:
        try:
            late = time.monotonic() > deadline
            result = "out of time" if late else _step(build, size, layer, heads, device)
        except torch.OutOfMemoryError:
            result = "out of memory"
        except (RuntimeError, ValueError) as error:  # a mode that this layer does not have
            result = f"failed: {str(error)[:200]}"
        results[f"{size} {layer}"] = result
        gc.collect()
        torch.cuda.empty_cache()
    return {"results": results}


def _step(build, size, layer, heads, device):
    data, pairs = generated(size, device)
    net, graph = build(data, pairs, layer, heads)
    step, on_gpu = stepper(net.to(device), data, graph), device != "cpu"
    del pairs
    ms = milliseconds(step, device)
    if on_gpu:  # of a step with its data, and not of making them
        torch.cuda.reset_peak_memory_stats()
        step()
    return {"ms": ms, "gb": torch.cuda.max_memory_allocated() / 1e9 if on_gpu else None}
