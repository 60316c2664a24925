import edgewise as ew
from contenders.common import load
from contenders.sampled import time_epoch
from harness import serve


def epoch(path, mode, fanout, batch_size, hidden):
    data = load(path)
    graph = ew.Graph(ew.Edges.from_pairs(data.src, data.dst, data.n), x=data.x)
    net = ew.nn.GNN("sage", data.in_dim, hidden, data.classes, len(fanout))
    loader = ew.sampling.NeighborLoader(graph, data.train, fanout, batch_size)
    return time_epoch(net, data, lambda: ((net(batch.x, batch.edges), batch.seeds) for batch in loader))


if __name__ == "__main__":
    serve({"epoch": epoch})
