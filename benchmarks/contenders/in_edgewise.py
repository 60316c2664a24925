import torch

import edgewise as ew
from contenders.common import edge_inputs, load, stepper
from contenders.turns import take_turns
from edgewise.sparse import release_memory

OPTIONS = {"appnp": {"encoder": 1}, "poly": {"basis": "monomial"}}  # which make the models those of the peers


class Free(torch.nn.Module):
    """A network with the parameters of another, whose outputs and gradients are ready made."""

    def __init__(self, net, data):
        super().__init__()
        self.net, self.outputs = net, torch.randn(data.n, data.classes, requires_grad=True)
        self.gradients = [(parameter, torch.randn_like(parameter)) for parameter in net.parameters()]

    def forward(self, x, edges):
        self.outputs.grad = None
        for parameter, gradient in self.gradients:
            parameter.grad = gradient
        return self.outputs


def step(path, mode, layer, hidden, layers, heads=1, edge_dim=0, kinds=1):
    release_memory()
    data = load(path, mode)
    features, kind = edge_inputs(data, edge_dim, kinds)
    options = {"heads": heads, "edge_dim": edge_dim, "kinds": kinds} | OPTIONS.get(layer, {})
    net = ew.nn.GNN(layer, data.in_dim, hidden, data.classes, layers, **options)
    edges = ew.Edges.from_pairs(data.src, data.dst, data.n, features=features, kind=kind)
    return stepper(Free(net, data) if mode == "free" else net, data, edges)


if __name__ == "__main__":
    take_turns(step)
