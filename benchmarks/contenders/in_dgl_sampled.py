import dgl
import torch

from contenders.common import Stack, load, rectified
from contenders.in_dgl import LAYERS
from contenders.sampled import epoch_of
from contenders.turns import take_turns


def epoch(path, mode, fanout, batch_size, hidden):
    data = load(path)
    graph = dgl.graph((data.src, data.dst), num_nodes=data.n).formats("csc")
    net = Stack(LAYERS["sage"], None, data, hidden, len(fanout))
    sampler = dgl.dataloading.NeighborSampler(fanout, fused=mode == "fused")

    def batches():
        for seeds in data.train[torch.randperm(len(data.train))].split(batch_size):
            nodes, seeds, blocks = sampler.sample(graph, seeds)
            x = data.x.index_select(0, nodes)
            for layer, block in zip(net.layers[:-1], blocks, strict=False):
                x = rectified(layer(block, x))
            yield net.layers[-1](blocks[-1], x), seeds

    return epoch_of(net, data, batches)


if __name__ == "__main__":
    take_turns(epoch)
