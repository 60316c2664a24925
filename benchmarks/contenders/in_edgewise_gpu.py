import os

import torch
from torch.nn.functional import cross_entropy

import edgewise as ew
from contenders.gpu_steps import generated, milliseconds, steps
from edgewise.sampling.prefetch import prefetched
from edgewise.sparse import cuda
from edgewise.sparse.attend import Form, Operands
from edgewise.sparse.cuda.replay import Replay
from harness import serve

WIDTH, HEADS = 128, 4


def all_steps(hidden, layers, **arguments):
    def build(data, pairs, layer, heads):
        net = ew.nn.GNN(layer, data.in_dim, hidden, data.classes, layers, heads=heads)
        return net, ew.Edges.from_pairs(*pairs, data.n)

    return steps(build, **arguments)


def kernels(size, device):
    """Each kernel's time, and its bytes a second as a share of a copy's. A row counts at every read."""
    data, pairs = generated(size, device)
    A, ours = ew.Edges.from_pairs(*pairs, data.n).pattern, cuda.assembled(cuda.TRITON)
    x, y, g = torch.randn(3, data.n, WIDTH, device=device)
    w, each = (torch.rand(A.n_edges, *shape, device=device) for shape in ((), (HEADS,)))
    cusparse, row = cuda.assembled(["cusparse"]), 4 * WIDTH
    # The work, and its bytes for each edge and for each node.
    work = {
        "spmm, cuSPARSE": (lambda: cusparse.spmm(A, w, x, None), row + 8, row),
        "spmm": (lambda: ours.spmm(A, w, x, None), row + 8, row),
        "spmm with heads": (lambda: ours.spmm(A, each, x, None), row + 4 + 4 * HEADS, row),
        "sddmm": (lambda: ours.sddmm(A, x, y, HEADS), row + 4 + 4 * HEADS, row),
        "argmax": (lambda: ours.argmax(A, x), row + 4, 2 * row),
    }
    narrow, vector = x[:, :HEADS].contiguous(), torch.randn(HEADS, WIDTH // HEADS, device=device)
    for name, score, z, rows in (  # rows gathered for each edge, forwards and backwards
        ("GAT", "additive", (narrow, narrow, None, x), (1, 2)),
        ("GATv2", "rectified", (x, y, vector, None), (1, 3)),
        ("transformer", "dot", (x, y, None, g), (2, 4)),
    ):
        given = A, Form(score, HEADS, 0.2), Operands(*z, None, None)
        back = *given, *ours.attention(*given), g
        work[f"{name} forward"] = lambda a=given: ours.attention(*a), rows[0] * row + 4, 2 * row
        work[f"{name} backward"] = lambda a=back: ours.attention_gradient(*a), rows[1] * row + 8, 6 * row
    source, target = torch.empty(2, 2**10 if size == "tiny" else 2**28, device=device)
    copied = 2 * source.nbytes / milliseconds(lambda: target.copy_(source), device, 4)
    results = {}
    for name, (call, per_edge, per_node) in work.items():
        ms = milliseconds(call, device, 4)
        results[name] = {"ms": ms, "share": (A.n_edges * per_edge + data.n * per_node) / ms / copied}
    return {"results": results, "copy": copied / 1e9}


def loops(device):
    """What CUDA graphs give a small step, and what prefetching gives a sampled epoch."""
    data, pairs = generated("cora", device)
    net = ew.nn.GNN("gcn", data.in_dim, 16, data.classes).to(device)
    edges, replay, results = ew.Edges.from_pairs(*pairs, data.n), Replay(torch.device(device)), {}

    def losses():
        yield cross_entropy(net(data.x, edges), data.y)

    def replayed():
        return replay.losses(losses, list(net.parameters()))

    for name, source in ("small step", losses), ("small step, replayed", replayed):
        results[name] = milliseconds(lambda source=source: next(source()).backward(), device, 10)

    data, pairs = generated("arxiv", device)
    graph = ew.Graph(ew.Edges.from_pairs(*pairs.cpu(), data.n), data.x.cpu())
    loader = ew.sampling.NeighborLoader(graph, data.train, (10, 10), 1024)
    net = ew.nn.GNN("sage", data.in_dim, WIDTH, data.classes).to(device)

    def epoch(batches):
        for batch in batches:
            cross_entropy(net(batch.x, batch.edges), data.y[batch.seeds]).backward()

    results["sampled epoch"] = milliseconds(lambda: epoch(batch.to(device) for batch in loader), device)
    results["sampled epoch, prefetched"] = milliseconds(lambda: epoch(prefetched(loader, device)), device)
    os.environ["EDGEWISE_CUDA"] += ",overlap"
    results["sampled epoch, overlapped"] = milliseconds(lambda: epoch(prefetched(loader, device)), device)
    return {"results": results}


if __name__ == "__main__":
    serve({"steps": all_steps, "kernels": kernels, "loops": loops})
