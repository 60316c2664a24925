from functools import partial

import dgl
import torch
from dgl import nn

from contenders.common import Encoded, Stack, adjacency, edge_inputs, load, mlp, training
from contenders.turns import take_turns


class GCN(torch.nn.Module):
    """`GraphConv` with its degrees counted once, and with a narrowing map before it scales any row."""

    def __init__(self, i, o, heads):
        super().__init__()
        self.map, self.narrows = torch.nn.Linear(i, o), i > o
        self.sum = nn.GraphConv(i, o, "none", weight=False, bias=False, allow_zero_in_degree=True)
        self.scale = None

    def forward(self, graph, x):
        if self.scale is None:
            self.scale = graph.in_degrees().float().rsqrt()[:, None]
        if self.narrows:
            return self.map.bias.addcmul(self.sum(graph, (x @ self.map.weight.T) * self.scale), self.scale)
        return self.map(self.sum(graph, x * self.scale) * self.scale)


class GINE(nn.GINEConv):
    """DGL leaves the map of the edge features to its user."""

    def __init__(self, i, o, heads, edge_dim):
        super().__init__(mlp(i, o))
        self.edge = torch.nn.Linear(edge_dim, i)

    def forward(self, graph, x, features):
        return super().forward(graph, x, self.edge(features))


class RGCN(torch.nn.Module):
    """A fused mean for each kind, as in `HeteroGraphConv`. `RelGraphConv` would map a row for each edge."""

    def __init__(self, i, o, heads, kinds):
        super().__init__()
        self.own = torch.nn.Linear(i, o)
        self.means = torch.nn.ModuleList(
            nn.GraphConv(i, o, "right", bias=False, allow_zero_in_degree=True) for _ in range(kinds)
        )

    def forward(self, graphs, x):
        return sum((mean(graph, x) for mean, graph in zip(self.means, graphs, strict=True)), self.own(x))


LAYERS = {
    "gcn": GCN,
    "sage": lambda i, o, heads: nn.SAGEConv(i, o, "mean"),
    "gat": lambda i, o, heads: nn.GATConv(i, o // heads, heads),
    "gatv2": lambda i, o, heads: nn.GATv2Conv(i, o // heads, heads),
    "gin": lambda i, o, heads: nn.GINConv(mlp(i, o)),
    "gine": GINE,
    "rgcn": RGCN,
    "cheb": lambda i, o, heads: nn.ChebConv(i, o, 3, activation=None),
    "poly": lambda i, o, heads: nn.TAGConv(i, o, 2),
}
OTHER_GCNS = {
    "dense adjacency": lambda i, o, heads: nn.DenseGraphConv(i, o),
    "as published": lambda i, o, heads: nn.GraphConv(i, o),
}
LOOPED = {"gcn", "gat", "gatv2", "appnp", "gcnii"}


def graph_of(data, mode, layer, kind):
    def made(keep=slice(None)):
        return dgl.graph((data.src[keep], data.dst[keep]), num_nodes=data.n).int()

    if "dense adjacency" in mode:
        return adjacency(data) + torch.eye(data.n)
    if kind is not None:
        return [made(kind == k) for k in kind.unique()]
    return made().add_self_loop() if layer in LOOPED else made()


def build(path, mode, layer, hidden, layers, heads=1, edge_dim=0, kinds=1):
    data = load(path, mode)
    features, kind = edge_inputs(data, edge_dim, kinds)
    last = [features] if edge_dim else [[2.0]] if layer == "cheb" else []  # Cheb takes λ_max

    def call(conv, x, graph, *x0):
        return conv(graph, x, *x0, *last).flatten(1)

    if layer == "appnp":
        net = Encoded(call, data, hidden, spread=nn.APPNPConv(10, 0.1))
    elif layer == "gcnii":
        net = Encoded(
            call, data, hidden, [nn.GCN2Conv(hidden, k + 1, 0.1, 0.5, bias=False) for k in range(layers)]
        )
    else:
        options = {"edge_dim": edge_dim} if edge_dim else {"kinds": kinds} if kinds > 1 else {}
        make = partial(OTHER_GCNS.get(mode, LAYERS[layer]), **options)
        net = Stack(make, call, data, hidden, layers, heads)
    return net, data, graph_of(data, mode, layer, kind)


if __name__ == "__main__":
    take_turns(partial(training, build))
