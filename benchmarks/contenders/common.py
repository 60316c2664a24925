"""The loops that every library is timed in. Only the network differs."""

import itertools
import time
from types import SimpleNamespace

import numpy as np
import torch
from torch.nn.functional import cross_entropy, dropout

from harness import timed


def load(path, mode=""):
    data = SimpleNamespace(**{name: torch.from_numpy(array) for name, array in np.load(path).items()})
    data.n, data.in_dim, data.classes = *data.x.shape, int(data.y.max()) + 1
    if "sparse features" in mode:
        data.x = data.x.to_sparse_csr()
    return data


def edge_inputs(data, edge_dim, kinds):
    """Random features and kinds for the edges, the same in every library, or None where there are none."""
    random, m = torch.Generator().manual_seed(0), len(data.src)
    features = torch.randn(m, edge_dim, generator=random) if edge_dim else None
    return features, torch.randint(kinds, (m,), generator=random) if kinds > 1 else None


class Stack(torch.nn.Module):
    """Layer, ReLU, dropout, ..., and a last layer with one head, as `edgewise.nn.GNN` is."""

    def __init__(self, make, call, data, hidden, layers, heads=1):
        super().__init__()
        widths = itertools.pairwise([data.in_dim, *[hidden] * (layers - 1), data.classes])
        self.layers = torch.nn.ModuleList(
            make(*w, heads if k < layers - 1 else 1) for k, w in enumerate(widths)
        )
        self.call = call

    def forward(self, x, graph):
        for layer in self.layers[:-1]:
            x = dropout(self.call(layer, x, graph).relu(), 0.5, self.training)
        return self.call(self.layers[-1], x, graph)


def stepper(net, data, graph):
    """Forward, backward and Adam, as a user's own loop has them."""
    optimizer = adam(net)
    labels = data.y[data.train]

    def step():
        optimizer.zero_grad()
        cross_entropy(net(data.x, graph)[data.train], labels).backward()
        optimizer.step()

    return step


def time_step(net, data, graph):
    return timed(stepper(net, data, graph))


def time_steps(build, jobs, seconds):
    """A step of each of many networks, for which one process is enough."""
    return {"ms": [timed(stepper(*build(**job)), seconds)["ms"] for job in jobs]}


def time_one_step(net, data, graph):
    """The second step alone, for steps that take many seconds."""
    step = stepper(net, data, graph)
    step()
    start = time.perf_counter()
    step()
    return {"ms": 1e3 * (time.perf_counter() - start)}


def time_training(net, data, graph, epochs=200):
    """A training validated after each epoch, with its test accuracy at the best one."""
    step, best = stepper(net, data, graph), (0.0, 0.0)
    step()
    start = time.perf_counter()
    for _ in range(epochs):
        net.train()
        step()
        net.eval()
        with torch.no_grad():
            right = (net(data.x, graph).argmax(1) == data.y).float()
        if (score := right[data.validation].mean().item()) > best[0]:
            best = score, right[data.test].mean().item()
    return {"ms": 1e3 * (time.perf_counter() - start), "accuracy": best[1]}


def adam(net):
    return torch.optim.Adam(net.parameters(), 0.01, weight_decay=5e-4, fused=torch.__version__ >= "2.4")
