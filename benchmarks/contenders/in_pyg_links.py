"""The same epoch in PyG: encode, score each link once and as many fresh non-links, and update."""

import torch
from torch_geometric.nn import GAE, GCNConv
from torch_geometric.utils import negative_sampling, to_torch_csr_tensor

from contenders.common import load
from contenders.turns import take_turns


class Encoder(torch.nn.Module):
    def __init__(self, in_dim):
        super().__init__()
        self.first, self.second = GCNConv(in_dim, 32, cached=True), GCNConv(32, 16, cached=True)

    def forward(self, x, graph):
        return self.second(self.first(x, graph).relu(), graph)


def epoch(path, mode):
    data = load(path, mode)
    edges, encoder = torch.stack([data.src, data.dst]), Encoder(data.in_dim)
    graph = to_torch_csr_tensor(edges, size=data.n) if "CSR" in mode else edges
    model = GAE(torch.compile(encoder) if "compiled" in mode else encoder)
    links, optimizer = edges[:, data.src < data.dst], torch.optim.Adam(model.parameters(), 0.01, fused=True)

    def step():
        optimizer.zero_grad()
        others = negative_sampling(edges, data.n, links.shape[1])
        model.recon_loss(model.encode(data.x, graph), links, others).backward()
        optimizer.step()

    return step


if __name__ == "__main__":
    take_turns(epoch)
