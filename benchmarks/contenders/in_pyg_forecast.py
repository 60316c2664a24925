"""The same model, weights, batches and loop in PyG. Only the network differs.

PyG takes a batch of windows on one graph as windows × nodes × width with an edge list, which is how PyTorch
Geometric Temporal does it. The other modes put the nodes first as edgewise does, for one wide product.
"""

import torch
from torch.nn.functional import dropout
from torch_geometric import EdgeIndex
from torch_geometric.nn import SimpleConv
from torch_geometric.utils import softmax

from contenders.in_edgewise_forecast import training_of
from contenders.turns import take_turns
from edgewise.tasks.forecast.run import Lesson
from edgewise.tasks.loop import Randomness, Training


def linear(ours):
    theirs = torch.nn.Linear(*ours.weight.shape, bias=ours.bias is not None)
    theirs.load_state_dict({name: w.T if w.ndim == 2 else w for name, w in ours.state_dict().items()})
    return theirs


class Forecast(torch.nn.Module):
    def __init__(self, ours, edges, mode):
        super().__init__()
        self.mode, self.rule, self.inputs, self.p, n = mode, ours.rule, ours.inputs, ours.body.p, edges.n_dst
        self.index, self.log_weight = torch.stack([edges.src, edges.dst]), edges.weight.log()[:, None]
        self.csr = EdgeIndex(self.index, sparse_size=(n, n), sort_order="col").fill_cache_()
        self.identity = torch.nn.Parameter(ours.identity.detach().clone())
        self.affinity = torch.nn.Parameter(ours.affinity.forms[0].detach().clone())
        self.maps = torch.nn.ModuleList(linear(each.maps[0]) for each in ours.body.exchanges)
        self.convolutions = torch.nn.ModuleList(map(linear, ours.body.convolutions))
        for name in "window", "context", "node", "hidden", "out":
            setattr(self, name, linear(getattr(ours, name)))
        self.conv = SimpleConv()

    def neighbors(self, h, alpha):
        if "edge list" in self.mode:
            return (
                self.conv(h.flatten(1, 2).transpose(0, 1), self.index, alpha).transpose(0, 1).reshape(h.shape)
            )
        if "CSR" in self.mode:
            return self.sparse_product(h.flatten(1), alpha).view(h.shape)
        matrix = h.new_zeros(len(h), len(h)).index_put((self.index[1], self.index[0]), alpha)
        return (matrix @ h.flatten(1)).view(h.shape)

    @torch.compiler.disable
    def sparse_product(self, x, alpha):
        return self.csr.matmul(x, alpha, transpose=True)

    def forward(self, batch, _):
        z, (src, dst), (*of_steps, context) = self.identity, self.index, self.inputs(batch)
        patches = torch.cat(of_steps, 1)
        scores = ((z @ self.affinity).view(len(z), -1, z.shape[1])[src] * z[dst, None]).sum(2)
        alphas = softmax(scores + self.log_weight, dst, num_nodes=len(z)).T.contiguous()
        context = self.context(context).view(*batch.last.shape[:2], -1) + self.node(z)[:, None]
        h = (self.window(patches).view(*context.shape[:2], -1, context.shape[2]) + context[:, :, None]).relu()
        for convolution, map, alpha in zip(self.convolutions, self.maps, alphas, strict=True):
            h = dropout(
                convolution(h.reshape(*h.shape[:2], -1, 2 * h.shape[3])).relu(), self.p, self.training
            )
            h = h + map(self.neighbors(h, alpha))
        return self.rule(batch) + self.out((self.hidden(h.squeeze(2)) + context).relu())


class Compiled(torch.nn.Module):
    """The last batch of an epoch has a size of its own, which is not worth compiling for."""

    def __init__(self, net):
        super().__init__()
        self.net, self.fast, self.sizes = net, torch.compile(net.forward, dynamic=False), {}

    def forward(self, batch, _):
        size = batch.last.shape[1]
        return (self.fast if self.sizes.setdefault(self.training, size) == size else self.net)(batch, None)


def epoch(graph, series, mode):
    problem, ours = training_of(graph, series)
    net = Forecast(ours.net, problem.neighbors.edges[0], mode).eval()
    batch = problem.windows.batch(problem.origins.test[:8])
    torch.testing.assert_close(net(batch, None), ours.net(batch, problem.neighbors), atol=1e-4, rtol=1e-4)
    settings = ours.settings.replace(epochs=1000)
    net = Compiled(net) if "compiled" in mode else net
    training = Training(net, Lesson(problem, net, settings), settings, Randomness(0))
    return training.step


if __name__ == "__main__":
    take_turns(epoch)
