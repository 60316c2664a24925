import torch
from torch_geometric.utils import add_self_loops, to_torch_csr_tensor

from contenders.common import Stack
from contenders.gpu_steps import steps
from contenders.in_pyg import LAYERS, LOOPED
from harness import serve


def all_steps(mode, hidden, layers, **arguments):
    def build(data, pairs, layer, heads):
        graph = add_self_loops(pairs, num_nodes=data.n)[0] if layer in LOOPED else pairs
        graph = to_torch_csr_tensor(graph.flip(0), size=data.n) if "CSR" in mode else graph
        net = Stack(LAYERS[layer], lambda layer, x, graph: layer(x, graph), data, hidden, layers, heads)
        if "compiled" in mode:
            torch.compiler.reset()  # or it would compile for any shape, or stop compiling
            net = torch.compile(net, dynamic=False)
        return net, graph

    return steps(build, **arguments)


if __name__ == "__main__":
    serve({"steps": all_steps})
