import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import edgewise as ew
from edgewise import memory
from edgewise.tasks import layerwise

N = 60
STACKS = [
    *({"layer": name} for name in ("mlp", "gcn", "sage", "gat", "gatv2", "transformer", "gin", "gcnii")),
    {"layer": "gine", "edge_dim": 2, "encoder": 1, "decoder": 2},
    {"layer": "rgcn", "kinds": 2},
    {"layer": "gcn", "kinds": 2, "layers": 3, "norm": "batch", "residual": "linear", "edge_dropout": 0.3},
    {"layer": "sage", "aggregation": "max", "layers": 3, "jumping": "concatenate", "residual": "identity"},
    {"layer": "mlp", "layers": 3, "residual": "identity"},
]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(layerwise, "_SMALLEST_PIECE", 4096)
    monkeypatch.setattr(memory, "_IN_MEMORY", 1024)


def case(stack, seed, sparse=False):
    torch.manual_seed(seed)
    src, dst = torch.randint(N - 5, (2, 150))
    dst[:40] = 3
    extras = {"features": torch.randn(150, 2)} if "edge_dim" in stack else {}
    extras |= {"kind": torch.randint(2, (150,))} if "kinds" in stack else {}
    weight = torch.rand(150) if seed % 2 and "aggregation" not in stack else None
    x = torch.randn(N, 5).relu()
    net = ew.nn.GNN(in_dim=5, hidden=8, out_dim=3, **stack).eval()
    return net, x.to_sparse_csr() if sparse else x, ew.Edges.from_pairs(src, dst, N, weight, **extras)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("stack", STACKS, ids=lambda stack: "-".join(map(str, stack.values())))
def test_pieces_give_the_whole_graphs_outputs_and_embedding(stack, seed):
    net, x, edges = case(stack, seed)
    torch.testing.assert_close(layerwise.outputs(net, x, edges, 0), net(x, edges))
    torch.testing.assert_close(layerwise.outputs(net, x, edges, 0, embed=True), net.embed(x, edges))


@pytest.mark.filterwarnings("ignore:Sparse")
@settings(max_examples=25, deadline=None)
@given(st.sampled_from(STACKS), st.lists(st.integers(0, N - 1), min_size=1, max_size=6), st.booleans())
def test_any_rows_come_in_the_order_asked(stack, rows, sparse):
    net, x, edges = case(stack, len(rows), sparse)
    torch.testing.assert_close(layerwise.outputs(net, x, edges, 0, np.array(rows)), net(x, edges)[rows])


def test_a_few_rows_touch_only_their_neighbourhood():
    path = torch.arange(N - 1)
    edges = ew.Edges.from_pairs(torch.cat([path, path + 1]), torch.cat([path + 1, path]), N)
    net, seen = ew.nn.GNN("sage", 5, 8, 3), []
    for stage in net.stages:
        stage.register_forward_pre_hook(lambda _, given: seen.append(len(given[0].nodes)))
    layerwise.outputs(net, torch.randn(N, 5), edges, 1e9, np.array([30]))
    assert seen == [5, 3]
