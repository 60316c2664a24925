"""The same weights give the same output as PyG's layer, on a simple undirected graph."""

import warnings

import pytest
import torch
from torch.testing import assert_close

import edgewise as ew
from graphs import normal, undirected

with warnings.catch_warnings(action="ignore"):
    pyg = pytest.importorskip("torch_geometric.nn")

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch_geometric"
)  # its own, on Python 3.14

BASE = undirected([(0, 1), (0, 2), (0, 3), (1, 2), (3, 4), (4, 5), (2, 5)], 7)
INDEX, X, E, KIND = torch.stack([BASE.src, BASE.dst]), normal(7, 4), normal(14, 2, seed=2), BASE.src % 3
EDGES = ew.Edges.from_pairs(*INDEX, 7, features=E, kind=KIND)


def mlp():
    return torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.ReLU(), torch.nn.Linear(16, 4))


def linear(name, ours):
    return {f"{name}.weight": ours.weight.T} | ({} if ours.bias is None else {f"{name}.bias": ours.bias})


# Our layer, theirs, what theirs takes after `x`, and their parameters from ours. Any others are zero.
PAIRS = {
    "gcn": lambda: (
        ours := ew.nn.GCN(4, 4),
        pyg.GCNConv(4, 4),
        [INDEX],
        {"lin.weight": ours.linear.weight.T},
    ),
    "sage": lambda: (
        ours := ew.nn.SAGE(4, 4),
        pyg.SAGEConv(4, 4),
        [INDEX],
        linear("lin_l", ours.neighbors) | {"lin_r.weight": ours.own.weight.T},
    ),
    "gat": lambda: (
        ours := ew.nn.GAT(4, 4, 2),
        pyg.GATConv(4, 2, 2),
        [INDEX],
        linear("lin", ours.linear) | {"att_src": ours.a[0], "att_dst": ours.a[1]},
    ),
    "gatv2": lambda: (
        ours := ew.nn.GATv2(4, 4, 2, edge_dim=2),
        pyg.GATv2Conv(4, 2, 2, edge_dim=2, fill_value=0.0),
        [INDEX, E],
        linear("lin_l", ours.src)
        | linear("lin_r", ours.dst)
        | {"att": ours.a, "lin_edge.weight": ours.edge.T},
    ),
    "transformer": lambda: (
        ours := ew.nn.Transformer(4, 4, 2, edge_dim=2),
        pyg.TransformerConv(4, 2, 2, edge_dim=2),
        [INDEX, E],
        linear("lin_query", ours.query)
        | linear("lin_key", ours.key)
        | linear("lin_value", ours.value)
        | linear("lin_skip", ours.own)
        | {"lin_edge.weight": ours.edge.T},
    ),
    "gin": lambda: (
        ours := ew.nn.GIN(4, 4, 0.25),
        pyg.GINConv(mlp(), 0.25),
        [INDEX],
        linear("nn.0", ours.first) | linear("nn.2", ours.second),
    ),
    "gine": lambda: (
        ours := ew.nn.GINE(4, 4, 2),
        pyg.GINEConv(mlp(), edge_dim=2),
        [INDEX, E],
        linear("nn.0", ours.first) | linear("nn.2", ours.second) | {"lin.weight": ours.edge.T},
    ),
    "rgcn": lambda: (
        ours := ew.nn.RGCN(4, 4, 3),
        pyg.RGCNConv(4, 4, 3),
        [INDEX, KIND],
        {"root": ours.own.weight, "weight": torch.stack([W.weight for W in ours.relations])},
    ),
    "cheb": lambda: (
        ours := ew.nn.Cheb(4, 4, 3),
        pyg.ChebConv(4, 4, 4),
        [INDEX],
        {f"lins.{k}.weight": W.T for k, W in enumerate(ours.weight)},
    ),
    "gcnii": lambda: (
        ours := ew.nn.GCNII(4, 4, 0.2, 0.5, 2),
        pyg.GCN2Conv(4, 0.2, 0.5, 2),
        [X, INDEX],
        {"weight1": ours.weight},
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_layer_matches_pygs(name):
    ours, theirs, inputs, values = PAIRS[name]()
    for key, parameter in theirs.double().named_parameters():
        parameter.data = values.pop(key, torch.zeros_like(parameter)).double().reshape(parameter.shape)
    assert not values
    assert_close(ours.double()(X, EDGES), theirs(X, *inputs), rtol=1e-6, atol=1e-6)


def test_appnp_matches_pygs():
    ours = ew.nn.APPNP(4, 4).double()
    assert_close(ours(X, EDGES), pyg.APPNP(10, 0.1)(ours.linear(X), INDEX))


def test_readouts_and_jumping_match_pygs():
    batch, edges = torch.tensor([0, 0, 0, 0, 0, 0, 2]), EDGES.with_offsets([0, 6, 6, 7])
    attention = ew.nn.Readout("attention", 4).double()
    assert_close(attention(X, edges), pyg.AttentionalAggregation(attention.gate)(X, batch))
    for how in "sum", "mean", "max", "min":
        assert_close(ew.nn.Readout(how)(X, edges), pyg.resolver.aggregation_resolver(how)(X, batch))
    for how, mode in ("concatenate", "cat"), ("max", "max"):
        assert_close(ew.nn.Jumping(how, 4, 2)([X, -X]), pyg.JumpingKnowledge(mode)([X, -X]))
