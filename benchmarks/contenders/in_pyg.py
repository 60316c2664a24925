from functools import partial

import torch
from torch_geometric import nn
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops, to_torch_csr_tensor

from contenders.common import Encoded, Stack, adjacency, edge_inputs, load, mlp, training
from contenders.turns import take_turns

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
    "poly": lambda i, o, heads: nn.TAGConv(i, o, K=2, normalize=False),
    "mlp": lambda i, o, heads: nn.Linear(i, o),
}
DENSE_LAYERS = {
    "gcn": lambda i, o, heads: nn.DenseGCNConv(i, o),
    "sage": lambda i, o, heads: nn.DenseSAGEConv(i, o),
    "gat": lambda i, o, heads: nn.DenseGATConv(i, o // heads, heads),
    "gin": lambda i, o, heads: nn.DenseGINConv(mlp(i, o)),
}
LOOPED = {"gat", "gatv2"}


def network(data, mode, layer, hidden, layers, heads=1, edge_dim=0, kinds=1):
    if "dense adjacency" in mode:
        net = Stack(DENSE_LAYERS[layer], lambda conv, x, A: conv(x, A)[0], data, hidden, layers, heads)
        return net, adjacency(data)
    graph, (features, kind) = torch.stack([data.src, data.dst]), edge_inputs(data, edge_dim, kinds)
    weight = None
    if layer in LOOPED:
        graph, features = add_self_loops(graph, features, 0.0, data.n)
    if layer == "poly":
        graph, weight = gcn_norm(graph, num_nodes=data.n, add_self_loops=False)
    if "CSR" in mode:
        graph, weight = to_torch_csr_tensor(graph.flip(0), weight, size=data.n), None
    per_edge = [values for values in (features, kind, weight) if values is not None]

    def call(conv, x, graph, *x0):
        return conv(x) if layer == "mlp" else conv(x, *x0, graph, *per_edge)

    if layer == "appnp":
        return Encoded(call, data, hidden, spread=nn.APPNP(10, 0.1, cached=True)), graph
    if layer == "gcnii":
        convs = [nn.GCN2Conv(hidden, 0.1, 0.5, k + 1, cached=True) for k in range(layers)]
        return Encoded(call, data, hidden, convs), graph
    options = {"edge_dim": edge_dim} if edge_dim else {"num_relations": kinds} if kinds > 1 else {}
    return Stack(partial(LAYERS[layer], **options), call, data, hidden, layers, heads), graph


def build(path, mode, **model):
    data = load(path, mode)
    net, graph = network(data, mode, **model)
    if "compiled" in mode:
        with torch.no_grad():
            net(data.x, graph)  # fills the layers' caches, which would otherwise cause a second compilation
        torch.compiler.reset()
        net = torch.compile(net)
    return net, data, graph


if __name__ == "__main__":
    take_turns(partial(training, build))
