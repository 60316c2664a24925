from functools import partial

import torch
from torch.nn.functional import dropout
from torch_geometric import nn
from torch_geometric.utils import add_self_loops, to_torch_csr_tensor

from contenders.common import Stack, edge_inputs, load, time_one_step, time_step, time_steps, time_training
from harness import serve


def mlp(i, o):
    return torch.nn.Sequential(
        torch.nn.Linear(i, max(o, 16)), torch.nn.ReLU(), torch.nn.Linear(max(o, 16), o)
    )


# Whatever can be done once is: the normalisation is cached, and attention's self-loops are added first.
LAYERS = {
    "gcn": lambda i, o, heads: nn.GCNConv(i, o, cached=True),
    "sage": lambda i, o, heads: nn.SAGEConv(i, o),
    "gat": lambda i, o, heads: nn.GATConv(i, o // heads, heads, add_self_loops=False),
    "gin": lambda i, o, heads: nn.GINConv(mlp(i, o)),
    "gatv2": lambda i, o, heads, **edge: nn.GATv2Conv(i, o // heads, heads, add_self_loops=False, **edge),
    "transformer": lambda i, o, heads, **edge: nn.TransformerConv(i, o // heads, heads, **edge),
    "gine": lambda i, o, heads, **edge: nn.GINEConv(mlp(i, o), **edge),
    "rgcn": lambda i, o, heads, **kinds: nn.RGCNConv(i, o, **kinds),
    "cheb": lambda i, o, heads: nn.ChebConv(i, o, K=3),
}
LOOPED = {"gat", "gatv2"}


class Encoded(torch.nn.Module):
    """APPNP or GCNII, between two linear maps."""

    def __init__(self, layer, data, hidden, layers):
        super().__init__()
        self.first, self.last = nn.Linear(data.in_dim, hidden), nn.Linear(hidden, data.classes)
        self.spread = nn.APPNP(10, 0.1, cached=True) if layer == "appnp" else None
        depths = range(1, layers + 1) if layer == "gcnii" else ()
        self.layers = torch.nn.ModuleList(nn.GCN2Conv(hidden, 0.1, 0.5, k, cached=True) for k in depths)

    def forward(self, x, graph):
        x = x0 = self.first(x).relu()
        for layer in self.layers:
            x = layer(dropout(x, 0.5, self.training), x0, graph).relu()
        x = self.last(dropout(x, 0.5, self.training))
        return x if self.spread is None else self.spread(x, graph)


def build(path, mode, layer, hidden, layers, heads=1, edge_dim=0, kinds=1, encoder=0):
    data = load(path, mode)
    graph, (features, kind) = torch.stack([data.src, data.dst]), edge_inputs(data, edge_dim, kinds)
    if layer in LOOPED:
        graph, features = add_self_loops(graph, features, 0.0, data.n)
    per_edge = [values for values in (features, kind) if values is not None]
    options = {"edge_dim": edge_dim} if edge_dim else {"num_relations": kinds} if kinds > 1 else {}
    if "CSR" in mode:
        graph = to_torch_csr_tensor(graph.flip(0), size=data.n)
    if encoder:
        net = Encoded(layer, data, hidden, layers)
    else:
        make = partial(LAYERS[layer], **options)
        net = Stack(make, lambda layer, x, graph: layer(x, graph, *per_edge), data, hidden, layers, heads)
    return torch.compile(net) if "compiled" in mode else net, data, graph


def step(once=False, **arguments):
    return (time_one_step if once else time_step)(*build(**arguments))


if __name__ == "__main__":
    serve(
        {
            "step": step,
            "training": lambda **a: time_training(*build(**a)),
            "steps": partial(time_steps, build),
        }
    )
