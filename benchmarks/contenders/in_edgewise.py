import edgewise as ew
from contenders.common import edge_inputs, load, time_step, time_steps
from harness import serve


def build(path, mode, layer, hidden, layers, heads=1, edge_dim=0, kinds=1, encoder=0):
    data = load(path, mode)
    features, kind = edge_inputs(data, edge_dim, kinds)
    options = {"heads": heads, "edge_dim": edge_dim, "kinds": kinds, "encoder": encoder}
    net = ew.nn.GNN(layer, data.in_dim, hidden, data.classes, layers, **options)
    return net, data, ew.Edges.from_pairs(data.src, data.dst, data.n, features=features, kind=kind)


if __name__ == "__main__":
    serve({"step": lambda **a: time_step(*build(**a)), "steps": lambda **a: time_steps(build, **a)})
