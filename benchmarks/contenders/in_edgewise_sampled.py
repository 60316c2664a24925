import edgewise as ew
from contenders.common import load
from contenders.sampled import epoch_of
from contenders.turns import take_turns


def epoch(path, mode, fanout, batch_size, hidden):
    data = load(path)
    graph = ew.Graph(ew.Edges.from_pairs(data.src, data.dst, data.n), x=data.x)
    net = ew.nn.GNN("sage", data.in_dim, hidden, data.classes, len(fanout))
    loader = ew.sampling.NeighborLoader(graph, data.train, fanout, batch_size)
    return epoch_of(net, data, lambda: ((net(batch.x, batch.edges), batch.seeds) for batch in loader))


if __name__ == "__main__":
    take_turns(epoch)
