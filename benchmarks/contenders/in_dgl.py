import dgl
from dgl import nn

from contenders.common import Stack, load, time_step, time_steps, time_training
from harness import serve

LAYERS = {
    "gcn": lambda i, o, heads: nn.GraphConv(i, o),
    "sage": lambda i, o, heads: nn.SAGEConv(i, o, "mean"),
    "gat": lambda i, o, heads: nn.GATConv(i, o // heads, heads),
}


def build(path, mode, layer, hidden, layers, heads=1):
    data = load(path, mode)
    graph = dgl.graph((data.src, data.dst), num_nodes=data.n).int()
    graph = graph if layer == "sage" else graph.add_self_loop()
    net = Stack(
        LAYERS[layer], lambda layer, x, graph: layer(graph, x).flatten(1), data, hidden, layers, heads
    )
    return net, data, graph


if __name__ == "__main__":
    serve(
        {
            "step": lambda **a: time_step(*build(**a)),
            "training": lambda **a: time_training(*build(**a)),
            "steps": lambda **a: time_steps(build, **a),
        }
    )
