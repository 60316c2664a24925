import edgewise as ew
from contenders.common import load, time_step
from harness import serve


def step(path, mode, layer, hidden, layers, heads=1):
    data = load(path, mode)
    net = ew.nn.GNN(layer, data.in_dim, hidden, data.classes, layers, heads=heads)
    return time_step(net, data, ew.Edges.from_pairs(data.src, data.dst, data.n))


if __name__ == "__main__":
    serve({"step": step})
