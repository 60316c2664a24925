import itertools

import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GINConv, global_add_pool
from torch_geometric.utils import to_torch_csr_tensor

from contenders.common import load
from contenders.graph_epochs import epoch_of
from contenders.turns import take_turns


class Stack(nn.Module):
    def __init__(self, data, hidden, layers):
        super().__init__()
        self.layers = nn.ModuleList(
            GINConv(
                nn.Sequential(
                    nn.Linear(i, hidden), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, hidden)
                )
            )
            for i in [data.in_dim] + [hidden] * (layers - 1)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in range(layers))

    def forward(self, x, graph):
        for layer, norm in zip(self.layers, self.norms, strict=True):
            x = norm(layer(x, graph)).relu_()
        return x


class Network(nn.Module):
    def __init__(self, stack, mode):
        super().__init__()
        self.stack, self.csr = (
            torch.compile(stack, dynamic=True) if "compiled" in mode else stack,
            "CSR" in mode,
        )

    def forward(self, batch):
        graph = batch.edge_index
        if self.csr:
            graph = to_torch_csr_tensor(graph.flip(0), size=batch.num_nodes, is_coalesced=True)
        return global_add_pool(self.stack(batch.x, graph), batch.batch, batch.num_graphs)


def epoch(path, mode, hidden, layers, batch_size):
    data = load(path)
    pairs, cuts = torch.stack([data.src, data.dst]), torch.searchsorted(data.dst, data.offsets)
    graphs = [
        Data(data.x[start:stop], pairs[:, cuts[k] : cuts[k + 1]] - start, y=data.y[k : k + 1])
        for k, (start, stop) in enumerate(itertools.pairwise(data.offsets.tolist()))
    ]
    loader = DataLoader(graphs, batch_size, shuffle=True)
    return epoch_of(Network(Stack(data, hidden, layers), mode), loader, hidden, data.classes)


if __name__ == "__main__":
    take_turns(epoch)
