import torch
from torch_geometric import nn
from torch_geometric.utils import add_self_loops, to_torch_csr_tensor

from contenders.common import Stack, load, time_step, time_training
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
}
LOOPED = {"gat"}


def build(path, mode, layer, hidden, layers, heads=1):
    data = load(path, mode)
    graph = torch.stack([data.src, data.dst])
    if layer in LOOPED:
        graph, _ = add_self_loops(graph, num_nodes=data.n)
    if "CSR" in mode:
        graph = to_torch_csr_tensor(graph.flip(0), size=data.n)
    net = Stack(LAYERS[layer], lambda layer, x, graph: layer(x, graph), data, hidden, layers, heads)
    return torch.compile(net) if "compiled" in mode else net, data, graph


if __name__ == "__main__":
    serve({"step": lambda **a: time_step(*build(**a)), "training": lambda **a: time_training(*build(**a))})
