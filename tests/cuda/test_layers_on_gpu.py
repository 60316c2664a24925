"""Layers and loaders on `cuda`: the CPU's numbers, and no waiting for the device in a step."""

import copy
from contextlib import contextmanager

import pytest
import torch
from torch.testing import assert_close

import edgewise as ew
from edgewise.sampling.prefetch import prefetched
from edgewise.sparse.checks import as_features
from graphs import normal, random_edges

F32 = torch.float32
pytestmark = pytest.mark.filterwarnings("ignore:Synchronization debug mode")
STACKS = [
    *((name, {}) for name in ew.nn.LAYERS),
    *((name, {"edge_dim": 2}) for name in ("gatv2", "transformer", "gine", "graphnet")),
    ("sage", {"aggregation": "max", "norm": "layer", "jumping": "max"}),
    ("rgcn", {"kinds": 9}),
    ("gat", {"heads": 2, "kinds": 2, "residual": True, "norm": "batch", "virtual_node": True}),
]


@contextmanager
def never_waiting(gpu):
    if gpu:
        gpu.waits.clear()
        yield
        assert not gpu.waits
        return
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def step(net, x, edges):
    out = net(x, edges)
    return out, *torch.autograd.grad(out.square().mean(), list(net.parameters()), materialize_grads=True)


def on_cpu(tensors):
    return [tensor.cpu() for tensor in tensors]


def test_the_device_keeps_the_rules_that_these_tests_rely_on(gpu):
    x = torch.ones(3, device="cuda")
    for wrong in lambda: x + torch.ones(3), lambda: torch.ones(3)[x.long()], lambda: (2 * x)[1:].numpy():
        with pytest.raises((RuntimeError, TypeError), match=r"device"):
            wrong()
    for waiting in x.cpu, x.nonzero, lambda: float(x.sum()), lambda: x[x > 0], lambda: torch.ones(3).cuda():
        with pytest.raises((AssertionError, RuntimeError)), never_waiting(gpu):
            waiting()


@pytest.mark.parametrize(("name", "options"), STACKS)
def test_a_step_gives_the_cpus_numbers_and_never_waits(gpu, switches, name, options):
    torch.manual_seed(0)
    base, x = random_edges(30, weighted=True), normal(30, 4, dtype=F32).relu()
    weight, kind = None if "aggregation" in options else base.weight, base.src % options.get("kinds", 1)
    features = normal(len(base), 2, dtype=F32)
    edges = ew.Edges.from_pairs(base.src, base.dst, 30, weight, features=features, kind=kind)
    net = ew.nn.GNN(name, 4, 16, 2, dropout=0, **options)
    x = as_features(x.to_sparse()) if name in ("gcn", "sage") else x
    there = copy.deepcopy(net).to("cuda"), x.to("cuda"), edges.to("cuda")
    with ew.sparse.use_reference():
        expected = step(net, x, edges)
    assert_close(on_cpu(step(*there)), list(expected), rtol=1e-3, atol=1e-3)
    if name not in ("recurrent", "spectral"):  # which ask whether they have converged, or know the graph
        there[0].input_dropout = 0.5
        with never_waiting(gpu):
            step(*there)


def test_a_direction_takes_its_opposite_along(gpu):
    base = random_edges(30)
    src, dst = torch.cat([base.src, base.dst]), torch.cat([base.dst, base.src])
    part = ew.Edges.from_pairs(src, dst, 30, kind=torch.arange(len(src)) // len(base)).by_direction(2)[0]
    ((fetched,),) = prefetched([(part,)], "cuda")
    for there in part.to("cuda"), fetched:
        assert_close(there.normalized().weight.cpu(), part.normalized().weight)


@pytest.mark.parametrize(
    ("name", "sparse", "more"), [("gcn", True, ""), ("sage", False, "overlap"), ("gat", False, "")]
)
def test_prefetched_batches_are_the_loaders_and_only_the_first_waits(
    gpu, monkeypatch, switches, name, sparse, more
):
    monkeypatch.setenv("EDGEWISE_CUDA", f"{switches} {more}")
    x = normal(60, 4, dtype=F32).relu()
    graph = ew.Graph(random_edges(60, m=400), as_features(x.to_sparse()) if sparse else x)
    net = ew.nn.GNN(name, 4, 4, 2, dropout=0)

    def loader():
        return ew.sampling.NeighborLoader(graph, range(60), (3, 3), 20, seed=0)

    with ew.sparse.use_reference():
        expected = [step(net, batch.x, batch.edges) for batch in loader()]
    net.to("cuda")
    steps = (step(net, b.x, b.edges) for _ in range(2) for b in prefetched(loader(), "cuda", net))
    found = [next(steps)]
    with never_waiting(gpu):
        found += steps
    assert_close(list(map(on_cpu, found)), 2 * expected, rtol=1e-3, atol=1e-4)
