"""The loops that every library is timed in. Only the network differs."""

import itertools
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torch.nn.functional import cross_entropy, dropout


def load(path, mode=""):
    arrays = _from_tables(Path(path)) if Path(path).is_dir() else np.load(path)
    data = SimpleNamespace(**{name: torch.from_numpy(array) for name, array in arrays.items()})
    data.n, data.in_dim, data.classes = *data.x.shape, int(data.y.max()) + 1
    if "sparse features" in mode:
        data.x = data.x.to_sparse_csr()
    return data


def _from_tables(folder):
    """What a user of another library writes, for the tables of `workloads.write_tables`."""
    import pandas as pd

    nodes, edges = pd.read_csv(folder / "nodes.csv", index_col="id"), pd.read_csv(folder / "edges.csv")
    a, b = (nodes.index.get_indexer(edges[end]) for end in ("source", "target"))
    y, x = pd.factorize(nodes.pop("label"))[0], nodes.to_numpy("float32")
    arrays = {"src": np.r_[a, b], "dst": np.r_[b, a], "x": (x - x.mean(0)) / x.std(0), "y": y}
    parts = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) * 6 // 10, len(y) * 8 // 10])
    return arrays | dict(zip(("train", "validation", "test"), parts, strict=True))


def edge_inputs(data, edge_dim, kinds):
    """Random features and kinds for the edges, the same in every library, or None where there are none."""
    random, m = torch.Generator().manual_seed(0), len(data.src)
    features = torch.randn(m, edge_dim, generator=random) if edge_dim else None
    return features, torch.randint(kinds, (m,), generator=random) if kinds > 1 else None


def rectified(x, training=True):
    """ReLU and dropout without a copy. In this order both can work in place, and the result is the same."""
    return dropout(x, 0.5, training, inplace=x.is_cpu).relu_()  # a GPU's fused dropout is never in place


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
            x = rectified(self.call(layer, x, graph), self.training)
        return self.call(self.layers[-1], x, graph)


class Encoded(torch.nn.Module):
    """GCNII's `layers` between two linear maps, or APPNP's `spread` after them."""

    def __init__(self, call, data, hidden, layers=(), spread=None):
        super().__init__()
        self.first, self.last = torch.nn.Linear(data.in_dim, hidden), torch.nn.Linear(hidden, data.classes)
        self.call, self.layers, self.spread = call, torch.nn.ModuleList(layers), spread

    def forward(self, x, graph):
        x = x0 = self.first(x).relu()
        for layer in self.layers:
            x = self.call(layer, dropout(x, 0.5, self.training), graph, x0).relu()
        x = self.last(dropout(x, 0.5, self.training))
        return x if self.spread is None else self.call(self.spread, x, graph)


def mlp(i, o):
    """The one inside `edgewise.nn.GIN`."""
    hidden = max(o, 16)
    return torch.nn.Sequential(torch.nn.Linear(i, hidden), torch.nn.ReLU(), torch.nn.Linear(hidden, o))


def adjacency(data):
    return torch.zeros(data.n, data.n).index_put_((data.dst, data.src), torch.ones(()))


def stepper(net, data, graph):
    """Forward, backward and Adam, as a user's own loop has them."""
    optimizer = adam(net)
    labels = data.y[data.train]

    def step():
        optimizer.zero_grad()
        cross_entropy(net(data.x, graph)[data.train], labels).backward()
        optimizer.step()

    return step


def validating(net, data, graph):
    """A step, and then the accuracies on the validation and the test nodes."""
    step = stepper(net, data, graph)

    def epoch():
        net.train()
        step()
        net.eval()
        with torch.no_grad():
            right = (net(data.x, graph).argmax(1) == data.y).float()
        return right[data.validation].mean().item(), right[data.test].mean().item()

    return epoch


def training(build, validated=False, epochs=0, **job):
    """A step, a `validated` one, or with `epochs` everything from the files to the best score."""

    def fit():
        epoch = validating(*build(**job))
        return max(epoch() for _ in range(epochs))

    return fit if epochs else (validating if validated else stepper)(*build(**job))


def adam(net):
    return torch.optim.Adam(net.parameters(), 0.01, weight_decay=5e-4, fused=torch.__version__ >= "2.4")
