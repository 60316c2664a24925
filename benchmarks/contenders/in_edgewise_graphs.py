import torch

import edgewise as ew
from contenders.common import load
from contenders.graph_epochs import epoch_of
from contenders.turns import take_turns


class Network(torch.nn.Module):
    def __init__(self, data, hidden, layers):
        super().__init__()
        self.stack = ew.nn.GNN("gin", data.in_dim, hidden, hidden, layers, 0.0, norm="batch", decoder=1)
        self.readout = ew.nn.Readout("sum")

    def forward(self, batch):
        return self.readout(self.stack.embed(batch.x, batch.edges), batch.edges)


def epoch(path, mode, hidden, layers, batch_size):
    data = load(path)
    edges = ew.Edges.from_pairs(data.src, data.dst, data.n)
    fields = {"graph_columns": {"y": data.y}, "target": "y", "level": "graph"}
    collection = ew.Graph(edges, data.x, offsets=data.offsets, **fields)
    loader = ew.sampling.GraphLoader(collection, batch_size=batch_size, shuffle=True)
    return epoch_of(Network(data, hidden, layers), loader, hidden, data.classes)


if __name__ == "__main__":
    take_turns(epoch)
